"""The directory that an archive is unpacked in. No symbolic link below its top is ever followed."""

from __future__ import annotations

import hashlib
import os
import stat
from contextlib import contextmanager, suppress
from typing import Iterable, Iterator

from moorage.hosts.remote.files import draft_of
from moorage.tasks.remote.archive_members import DIRECTORY, FILE, LINK, Entry

_CHUNK = 1 << 20


class Tree:
    """Each name is reached through open directories, so that their owner cannot swap one for a link meanwhile."""

    def __init__(self, top: str, owner: tuple[int, int] = (-1, -1)) -> None:
        self.top = top
        self._owner = owner

    @contextmanager
    def _parent_of(self, name: str) -> Iterator[tuple[int, str]]:
        *parents, last = name.split("/")
        directory = os.open(self.top, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for parent in parents:
                inner = os.open(parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)
                os.close(directory)
                directory = inner
            yield directory, last
        finally:
            os.close(directory)

    def status(self, name: str) -> os.stat_result | None:
        with suppress(FileNotFoundError, NotADirectoryError), self._parent_of(name) as (directory, last):
            return os.stat(last, dir_fd=directory, follow_symlinks=False)
        return None

    def entry(self, name: str) -> Entry | None:
        if not (status := self.status(name)):
            return None
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return Entry(DIRECTORY, "", mode)
        if stat.S_ISLNK(status.st_mode):
            return Entry(LINK, os.readlink(os.path.join(self.top, name)))
        if not stat.S_ISREG(status.st_mode):
            return Entry("device")
        digest = hashlib.sha256()
        for chunk in self.chunks(name):
            digest.update(chunk)
        return Entry(FILE, digest.hexdigest(), mode)

    def has_owner(self, name: str) -> bool:
        status = self.status(name)
        return status is not None and self._owner[0] in (-1, status.st_uid) and self._owner[1] in (-1, status.st_gid)

    def chunks(self, name: str) -> Iterator[bytes]:
        with self._parent_of(name) as (directory, last):
            descriptor = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
        with open(descriptor, "rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")

    def put(self, name: str, entry: Entry, chunks: Iterable[bytes] = ()) -> None:
        """A file or a link takes its place all at once."""
        with self._parent_of(name) as (directory, last):
            if entry.kind == DIRECTORY:
                with suppress(FileExistsError):
                    os.mkdir(last, 0o700, dir_fd=directory)
                descriptor = os.open(last, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)
                try:
                    self._give_access(descriptor, entry.mode)
                finally:
                    os.close(descriptor)
                return
            draft = draft_of(last)
            self.discard_draft(name)
            if entry.kind == LINK:
                os.symlink(entry.value, draft, dir_fd=directory)
                os.chown(draft, *self._owner, dir_fd=directory, follow_symlinks=False)
            else:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory), "wb") as file:
                    file.writelines(chunks)
                    file.flush()
                    self._give_access(file.fileno(), entry.mode)
                    os.fsync(file.fileno())
            os.replace(draft, last, src_dir_fd=directory, dst_dir_fd=directory)

    def _give_access(self, descriptor: int, mode: int) -> None:
        if self._owner != (-1, -1):
            os.fchown(descriptor, *self._owner)
        os.fchmod(descriptor, mode)

    def discard_draft(self, name: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError), self._parent_of(name) as (directory, last):
            os.unlink(draft_of(last), dir_fd=directory)

    def delete(self, name: str, kind: str) -> None:
        """A directory that holds anything stays."""
        with self._parent_of(name) as (directory, last):
            if kind != DIRECTORY:
                os.unlink(last, dir_fd=directory)
            elif not os.listdir(os.path.join(self.top, name)):
                os.rmdir(last, dir_fd=directory)
