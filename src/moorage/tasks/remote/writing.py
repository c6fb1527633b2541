"""Putting content at a path so that whoever could use the file still can."""

from __future__ import annotations

import os
import re
from typing import Callable, Iterable, NamedTuple

from moorage.hosts.remote.attributes import attributes_of, give_attributes
from moorage.hosts.remote.files import draft_of, read_file, remove_file, replace_file, write_draft
from moorage.tasks.remote.file_state import chunks_of


class Access(NamedTuple):
    """In `owner`, -1 leaves the user or the group to the system."""

    mode: int
    owner: tuple[int, int] = (-1, -1)
    attributes: dict[str, bytes] | None = None


def is_irreplaceable(path: str) -> bool:
    """Whether a file can only be written in place: it is a mount point, or we could not give a new one its owner."""
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    status = os.stat(path)
    return not can_give((status.st_uid, status.st_gid)) or _is_mount_point(path)


def can_give(owner: tuple[int, int]) -> bool:
    user = os.geteuid()
    return user == 0 or (owner[0] == user and owner[1] in (os.getegid(), *os.getgroups()))


def _is_mount_point(path: str) -> bool:
    escaped = re.sub(rb"[ \t\n\\]", lambda match: b"\\%03o" % ord(match[0]), os.fsencode(os.path.realpath(path)))
    lines = (read_file("/proc/self/mountinfo") or b"").split(b"\n")
    return any(line.split(b" ")[4:5] == [escaped] for line in lines)


def put(path: str, chunks: Iterable[bytes], access: Access, accept: Callable[[str], None], spare: str = "") -> None:
    """`accept` sees the draft first. With a `spare` path for that draft, the file is written in place."""
    if not spare:
        replace_file(path, chunks, access.mode, access.owner, accept, access.attributes)
        return
    # Beside the file, the draft's relative references mean the same to a program that checks it.
    draft = draft_of(path) if os.access(os.path.dirname(path), os.W_OK) else spare
    try:
        write_draft(draft, chunks, 0o600)
        accept(draft)
        _overwrite(path, draft, access)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        remove_file(draft)


def _overwrite(path: str, draft: str, access: Access) -> None:
    """The old content is written over and then cut, so that a reader never finds the file empty."""
    size = os.path.getsize(draft)
    with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        # New content may be a secret, which the old mode must not expose.
        set_access(file.fileno(), access)
        _reserve(file.fileno(), size)
        file.writelines(chunks_of(draft))
        file.truncate(size)
        # Writing drops the setuid bit and capabilities.
        set_access(file.fileno(), access)
        os.fsync(file.fileno())


def _reserve(descriptor: int, size: int) -> None:
    """A disk that is too full fails here, while the old content is whole."""
    before = os.fstat(descriptor).st_size
    if size > before and hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(descriptor, before, size - before)
        except OSError:
            os.ftruncate(descriptor, before)
            raise


def set_access(descriptor: int, access: Access) -> None:
    """Only what differs is set, since only a file's owner may set anything."""
    status = os.fstat(descriptor)
    if access.owner[0] not in (-1, status.st_uid) or access.owner[1] not in (-1, status.st_gid):
        os.fchown(descriptor, *access.owner)
    if access.attributes:
        give_attributes(descriptor, access.attributes)
    if os.fstat(descriptor).st_mode & 0o7777 != access.mode:
        os.fchmod(descriptor, access.mode)


def access_of(path: str) -> Access:
    """Of the file that a path leads to."""
    status = os.stat(path)
    return Access(status.st_mode & 0o7777, (status.st_uid, status.st_gid), attributes_of(os.path.realpath(path)))


def put_link(path: str, target: str) -> None:
    remove_file(draft_of(path))
    os.symlink(target, draft_of(path))
    os.replace(draft_of(path), path)
