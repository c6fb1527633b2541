"""Files that appear whole or not at all, and whose writer leaves nothing behind when it is killed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_DESCRIPTORS = "/proc/self/fd"


@contextmanager
def drafting(path: Path, prefix: str, *, replace: bool) -> Iterator[IO[bytes]]:
    """A private file that becomes `path` when the block ends. Without `replace`, that may be `FileExistsError`.

    Where the system can, the draft has no name until it is whole. Elsewhere the next writer removes one that is left.
    """
    _remove_abandoned(path.parent, prefix)
    draft = path.with_name(prefix + os.urandom(8).hex())
    unnamed = _open_unnamed(path.parent)
    try:
        with open(_open_named(draft) if unnamed is None else unnamed, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed is not None:
                # A folder's descriptor makes Python call linkat, which alone follows the link. The path is absolute.
                os.link(f"{_DESCRIPTORS}/{unnamed}", draft, src_dir_fd=unnamed)
            if replace:
                draft.replace(path)
            else:
                os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _open_unnamed(folder: Path) -> int | None:
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir(_DESCRIPTORS):
        return None
    try:
        return _locked(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600))
    except OSError:
        return None


def _open_named(draft: Path) -> int:
    return _locked(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _locked(descriptor: int) -> int:
    """The lock tells other writers that the draft is in use. A file system without locks has no drafts removed."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return descriptor


def _remove_abandoned(folder: Path, prefix: str) -> None:
    for found in folder.glob(f"{prefix}*"):
        with suppress(OSError):
            if found.is_symlink():
                continue
            if found.is_dir():
                # The first release kept each draft in a folder of its own.
                (found / "draft").unlink(missing_ok=True)
                found.rmdir()
            elif found.is_file() and _is_draft(found.name.removeprefix(prefix)):
                with found.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    found.unlink()


def _is_draft(suffix: str) -> bool:
    return len(suffix) == 16 and set(suffix) <= set("0123456789abcdef")


def _sync_folder(path: Path) -> None:
    """Make the names in a folder survive a loss of power."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
