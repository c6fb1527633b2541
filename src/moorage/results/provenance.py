"""Where values came from, and who uses them."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.results import Value


class GivenValue(Result, schema_name="Given"):
    """A value as it was given: in which layer, for whom and where."""

    layer: str
    key: str = ""
    scope: str = ""
    priority: int = 0
    value: Value = UNSET
    link: Any = UNSET
    file: str | UnsetType = UNSET
    line: int | UnsetType = UNSET


class Override(GivenValue):
    """An override, with the values of the files that it hides."""

    hides: list[GivenValue]


class Provenance(Result):
    """A setting's value and its origin. The weaker values are `hidden`, or under `merge: deep` they are `merged`."""

    key: str
    host: str | None
    value: Value
    version: int
    has_value: bool = True
    origin: GivenValue
    hidden: Sequence[GivenValue] = ()
    merged: Sequence[GivenValue] = ()
    links: Sequence["Provenance"] = ()


class UsingView(Result):
    key: str
    hosts: list[str]


class UsingTask(Result):
    task: str
    hosts: list[str]
    file: str
    line: int


class Users(Result):
    views: list[UsingView]
    tasks: list[UsingTask]


class Explanation(Provenance):
    revision: int
    used_by: Users
