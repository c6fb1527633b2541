"""Keeping aside the file or link that a task takes the place of, and putting it back."""

from __future__ import annotations

import os
from typing import Any, Dict

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, replace_file, sync_folder
from moorage.tasks.remote.file_state import chunks_of, sha256_of
from moorage.tasks.remote.writing import Access, access_of, is_irreplaceable, put, put_link

Original = Dict[str, Any]
"""A link's `target`; or a file's `sha256`, `mode`, `owner` and `attributes`, and the `copy` of its content."""


def original_at(path: str) -> Original:
    """The file's mark is written before the copy is made, so that no copy is ever unknown."""
    if os.path.islink(path):
        return {"target": os.readlink(path)}
    access, sha256 = access_of(path), sha256_of(path)
    name = os.fsdecode(os.fsencode(os.path.basename(path))[:100])
    return {
        "sha256": sha256,
        "mode": access.mode,
        "owner": list(access.owner),
        "attributes": access.attributes and {name: value.hex() for name, value in access.attributes.items()},
        "copy": f"original.{name}.{os.urandom(8).hex()}",
    }


def copy_of(context: Context, original: Original) -> str:
    return os.path.join(context.folder, original["copy"])


def is_kept(context: Context, original: Original) -> bool:
    return "target" in original or os.path.exists(copy_of(context, original))


def keep_aside(context: Context, path: str, original: Original) -> None:
    if not is_kept(context, original):
        replace_file(copy_of(context, original), chunks_of(path), 0o600)


def is_in_place(path: str, original: Original) -> bool:
    if os.path.islink(path):
        return os.readlink(path) == original.get("target")
    return os.path.isfile(path) and sha256_of(path) == original.get("sha256")


def put_back(context: Context, path: str, original: Original, in_place: bool) -> None:
    if "target" in original:
        put_link(path, original["target"])
        sync_folder(os.path.dirname(path))
        return
    written = original["attributes"]
    attributes = written and {name: bytes.fromhex(value) for name, value in written.items()}
    access = Access(original["mode"], tuple(original["owner"]), attributes)
    copy = copy_of(context, original)
    in_place = (in_place and not os.path.islink(path)) or is_irreplaceable(path)
    put(path, chunks_of(copy), access, lambda draft: None, f"{copy}.draft" if in_place else "")


def let_go(context: Context, path: str, original: Original) -> None:
    """A copy that was not put back stays, under a mark of its own, which keeps the host's folder from being removed."""
    if "copy" not in original:
        return
    if is_in_place(path, original) or not is_kept(context, original):
        discard(copy_of(context, original))
    else:
        context.marks.set(original["copy"], dict(original, path=path))
