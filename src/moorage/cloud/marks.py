"""The mark on what we create: `moorage:OWNER:TOKEN`, with `:part` added on what is made for a server."""

import os
import re

from moorage.base.errors import refusal

KEY = "moorage_mark"
PRIVATE_PREFIX = "moorage_"
_IN_DESCRIPTION = re.compile(r" ?\[(moorage:[^\s\]]+)\]$")


def check_owner(owner: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,40}", owner):
        raise refusal(f"'{owner}' cannot be an owner", "use up to 40 letters, digits, dots, dashes and underscores")
    return owner


def new(owner: str) -> str:
    return f"moorage:{owner}:{os.urandom(8).hex()}"


def for_parts(owner: str, server_mark: str, server_id: str = "") -> str:
    """The mark of a server's parts.

    It is the same each time, so that a later run finds what an interrupted one made.
    """
    return f"{server_mark or f'moorage:{owner}:{server_id}'}:part"


def kept(mark: str) -> str:
    """The mark of a resource that its user has put to another use, which nothing then deletes unasked."""
    return mark and f"{mark.removesuffix(':part').removesuffix(':kept')}:kept"


def standalone(mark: str) -> str:
    """The mark of a part that its user has detached, so that it is no longer deleted with its server."""
    return kept(mark) if is_part(mark) else mark


def is_kept(mark: str) -> bool:
    return mark.endswith(":kept")


def is_part(mark: str) -> bool:
    return mark.endswith(":part")


def owner_of(mark: str) -> str:
    return mark.split(":")[1] if mark.startswith("moorage:") else ""


def belongs_to(mark: str, owner: str) -> bool:
    return mark.startswith(f"moorage:{owner}:")


def into_description(description: str, mark: str) -> str:
    if not mark:
        return description
    return f"{description} [{mark}]" if description else f"[{mark}]"


def from_description(stored: str) -> tuple[str, str]:
    """The description as its author wrote it, and the mark."""
    match = _IN_DESCRIPTION.search(stored)
    return (stored[: match.start()], match[1]) if match else (stored, "")
