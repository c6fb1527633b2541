"""The pages that kinds give the console. They are data, which the console draws without knowing the kind."""

from collections.abc import Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.results import Time

Tone = Literal["good", "warn", "bad", "info", "busy", "plain"]


class Cell(Result):
    """One thing to show. With a `tone` the text is a badge, unless a `share` of a whole is drawn in that tone."""

    text: str = ""
    tone: Tone | UnsetType = UNSET
    share: float | UnsetType = UNSET
    bytes: int | UnsetType = UNSET
    time: Time | UnsetType = UNSET
    hosts: Sequence[str] = ()
    """The first few of `total_hosts`."""
    total_hosts: int = 0
    detail: str = ""
    diff: str = ""


class PanelRow(Result):
    """A cell for each of a panel's columns."""

    cells: list[Cell]


class Control(Result):
    """A button for operators. `POST /v1/ACTION` does it."""

    label: str
    title: str
    about: str
    action: str


class Panel(Result):
    """A table, whose rows are fetched apart. `empty` is said if it has none."""

    name: str
    title: str
    columns: list[str]
    empty: str


class PageOutline(Result):
    """`attention` counts what on the page needs a person."""

    name: str
    title: str
    attention: int


class KindPage(PageOutline):
    """It also shows what fails in its `components`."""

    about: str
    facts: dict[str, Cell]
    panels: list[Panel]
    controls: Sequence[Control] = ()
    components: Sequence[str] = ()
