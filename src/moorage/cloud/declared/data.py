"""The questions and the answers, as plain data. This module needs no extra."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Wish(Struct, frozen=True):
    """One resource as it should be."""

    collection: str
    fields: dict[str, Any]
    """As `ensure` takes them, with the name."""
    targets: dict[str, dict[str, str]] = {}
    """By collection and name, what the fields name: another wish's label in a comparison, and an id in a change."""
    secret: tuple[str, ...] = ()
    """The fields that must not be shown."""
    partial: bool = False
    """Whether it has further fields, whose values are not known yet."""
    id: str = ""
    """The resource that was last taken for it."""

    def __repr__(self) -> str:
        return f"Wish({self.collection})"


class Unwanted(Struct, frozen=True):
    """A resource to be deleted. One whose create was cut off has no id, and is looked for by its key."""

    collection: str
    id: str
    key: dict[str, Any] = {}


class Verdict(StrEnum):
    SAME = "same"
    ABSENT = "absent"
    DIFFERS = "differs"
    NEEDS_NEW = "needs new"
    """It must be deleted and made anew."""
    RENEWS = "renews"
    """An update makes a new one, and then deletes it."""
    UNDECIDED = "undecided"
    """It cannot be compared until more is known."""
    REFUSED = "refused"


class Found(Struct, frozen=True, omit_defaults=True):
    """A resource that exists."""

    id: str
    name: str = ""
    marked: bool = False
    """Whether it bears this owner's mark."""
    busy: str = ""
    """Its status, while the cloud is at work on it."""
    uses: dict[str, int] = {}
    """How much of each quota it takes."""
    takes_along: dict[str, tuple[str, ...]] = {}
    """The names of what its delete would delete or unplug. This is looked at only for one that may have to go."""
    owner: str = ""
    """The owner in its mark, whoever that is."""


class Finding(Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    found: Found | None = None
    record: dict[str, Any] = {}
    twins: tuple[Found, ...] = ()
    """Others that the wish could mean, all with this owner's mark."""
    key: dict[str, Any] = {}
    diff: str = ""
    field: str = ""
    """The field to blame for a difference or a refusal."""
    cause: str = ""
    """Why it is refused, or why it takes a new one."""
    cure: str = ""
    shuts_out: bool = False
    unreadable: bool = False
    """Whether all that differs are secrets, which a cloud may hide and so never show as equal."""
    needs: dict[str, int] = {}
    """How much more of each quota it would take."""
