"""Revisions, and the changes that they make to views."""

from collections.abc import Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.results import Time, Value
from moorage.results.provenance import GivenValue

Cause = Literal["link", "own", "overrides", "files", "outside"]


class ShownChange(Result, schema_name="Change"):
    component: str
    host: str | None
    setting: str
    old: Value
    new: Value
    hosts: list[str] | UnsetType = UNSET


class Changes(Result):
    """Changes to views. With a `limit`, the API cuts a page from them, and counts the `hosts` that they all reach."""

    changes: list[ShownChange]
    total: int | UnsetType = UNSET
    next: int | UnsetType | None = UNSET
    hosts: int | UnsetType = UNSET


class CommitReport(Changes, schema_name="Committed"):
    """What a write changed or would change, and the narrower values that it `hides`."""

    revision: int
    hides: Sequence[GivenValue] = ()


class Diff(Changes):
    from_: int
    to: int


class ShownRevision(Result, schema_name="Revision"):
    revision: int
    time: Time
    author: str
    message: str
    held: bool


class ChangedView(Result):
    host: str | None
    version: int
    removed: bool
    settings: dict[str, Cause]
    hosts: list[str] | UnsetType = UNSET


class Watched(Result):
    revision: int
    views: list[ChangedView]


class Pruned(Result):
    """How many blobs were deleted, and the oldest revision that is left."""

    blobs: int
    first: int


class Transferred(Result):
    """The newest revision that was backed up, restored or copied."""

    revision: int
