"""Changing files on a host, all at once and durably."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Callable, Iterable

from moorage.hosts.remote.attributes import attributes_of, give_attributes


def draft_of(path: str) -> str:
    """Where a file is written before it takes its place. The name is fixed, so that the next run finds a leftover."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{os.fsdecode(os.fsencode(name)[:200])}.moorage-tmp")


def replace_file(
    path: str,
    content: bytes | Iterable[bytes],
    mode: int = 0o644,
    owner: tuple[int, int] = (-1, -1),
    validate: Callable[[str], object] | None = None,
    attributes: dict[str, bytes] | None = None,
) -> None:
    """Give a file its new content, mode and owner all at once and durably, or leave it as it was.

    It keeps its ACL and other extended attributes, unless `attributes` gives others.
    """
    draft = draft_of(path)
    try:
        chunks = [content] if isinstance(content, bytes) else content
        write_draft(draft, chunks, mode, owner, attributes_of(path) if attributes is None else attributes)
        if validate:
            validate(draft)
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        remove_file(draft)
    sync_folder(os.path.dirname(path))


def write_draft(
    draft: str,
    chunks: Iterable[bytes],
    mode: int,
    owner: tuple[int, int] = (-1, -1),
    attributes: dict[str, bytes] | None = None,
) -> None:
    remove_file(draft)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.writelines(chunks)
        file.flush()
        if owner != (-1, -1):
            os.fchown(file.fileno(), *owner)
        if attributes is not None:
            give_attributes(file.fileno(), attributes)
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())


def make_folder(path: str, mode: int = 0o755) -> None:
    """With its mode from the first moment, whatever the login's umask. Missing parents are made too."""
    umask = os.umask(0)
    try:
        if not os.path.isdir(parent := os.path.dirname(path.rstrip("/"))):
            make_folder(parent)
        os.makedirs(path, mode, exist_ok=True)
    finally:
        os.umask(umask)


def sync_folder(path: str) -> None:
    with suppress(PermissionError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_file(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def discard(path: str) -> None:
    """Remove a file that `replace_file` writes, with the draft that an interrupted one may have left."""
    remove_file(draft_of(path))
    remove_file(path)


def read_file(path: str) -> bytes | None:
    try:
        with open(path, "rb", 0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
