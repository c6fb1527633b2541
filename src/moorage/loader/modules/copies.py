"""A site's copies of modules, under `.moorage/`. Being in the site, they have the same paths on every machine."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from moorage.base.errors import refusal
from moorage.base.site_state import STATE, state_folder
from moorage.loader.modules.git import Entry


def entries_in(folder: Path) -> list[Entry]:
    """The files and symbolic links under a folder. One that is missing or cannot be read has none."""
    found = []
    try:
        for parent, folders, files in os.walk(folder):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for path in (Path(parent, name) for name in (*files, *folders)):
                name = path.relative_to(folder).as_posix()
                if path.is_symlink():
                    found.append(Entry(name, os.fsencode(os.readlink(path)), False, True))
                elif path.is_file():
                    found.append(Entry(name, path.read_bytes(), bool(path.stat().st_mode & 0o100), False))
    except OSError:
        return []
    return found


def digest_of(entries: Iterable[Entry]) -> str:
    """Modes are left out, as some file systems do not keep them."""
    digest = hashlib.sha256()
    for path, is_link, content in sorted((os.fsencode(it.path), it.is_link, it.content) for it in entries):
        digest.update(b"%s %d %s\0" % (b"link" if is_link else b"file", len(content), path))
        digest.update(content)
    return digest.hexdigest()


@contextmanager
def unpacked(site: Path, entries: list[Entry]) -> Iterator[Path]:
    """A temporary folder with these entries, to be given to `put_in_place`. A link that leads out is left out."""
    try:
        with tempfile.TemporaryDirectory(prefix="new-", dir=state_folder(site)) as scratch:
            folder = Path(os.path.realpath(scratch), "files")
            folder.mkdir()
            _write(folder, entries)
            yield folder
    except OSError as error:
        cure = "Moorage keeps a site's modules there, so check its permissions and free space"
        raise refusal(f"cannot write to {site / STATE}: {error.strerror}", cure) from None


def _write(folder: Path, entries: list[Entry]) -> None:
    for entry in entries:
        if {"", ".", "..", ".git"} & set(entry.path.lower().split("/")):
            raise refusal(f"the repository has a file with the unsafe path {entry.path!r}", "remove it there")
        (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
    # A copy of a directory is no more open than its source, which the umask must not decide.
    for directory in (folder, *folder.rglob("*")):
        directory.chmod(0o755)
    # Links come last, so that nothing is written through one.
    for entry in (it for it in entries if not it.is_link):
        (folder / entry.path).write_bytes(entry.content)
        # Whatever the umask is: a file that only its owner can read would count as a secret.
        (folder / entry.path).chmod(0o755 if entry.is_executable else 0o644)
    links = [it for it in entries if it.is_link and b"\0" not in it.content]
    for entry in links:
        (folder / entry.path).symlink_to(os.fsdecode(entry.content))
    for path in [folder / it.path for it in links if not _stays_in(folder, folder / it.path)]:
        path.unlink()


def _stays_in(folder: Path, link: Path) -> bool:
    return not os.path.isabs(os.readlink(link)) and Path(os.path.realpath(link)).is_relative_to(folder)


def put_in_place(folder: Path, target: Path) -> None:
    """Another process may be putting the same files there."""
    wanted = digest_of(entries_in(folder))
    target.parent.mkdir(parents=True, exist_ok=True)
    if digest_of(entries_in(target)) != wanted:
        with suppress(FileNotFoundError):
            target.rename(folder.with_name("old"))
    try:
        folder.rename(target)
    except OSError:
        if digest_of(entries_in(target)) != wanted:
            raise
