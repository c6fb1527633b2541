"""What a component declares about its tasks."""

from typing import Any

from msgspec import Struct

from moorage.base.errors import Position

KIND = "tasks"


class Attachment(Struct, frozen=True):
    """A file that is taken to the host as it is. `content` is a `Ref` to its bytes."""

    sha256: str
    content: Any


class Task(Struct, frozen=True, omit_defaults=True):
    at: Position
    name: str
    driver: str
    args: dict[str, Any]
    """As written, with links."""
    places: dict[str, Position]
    """Of `when`, `each` and each of the arguments."""
    folder: str
    """Where it was written, from the site's directory."""
    when: str = ""
    each: Any = None
    once: bool = False
    watches: tuple[tuple[str, str, str], ...] = ()
    """What to do, and the component and task whose change asks for it."""
    input: str = ""
    attachments: dict[str, Attachment] = {}
    verbatim: tuple[str, ...] = ()
    """The arguments whose lines are a file's own, from their place on."""


class Work(Struct, frozen=True, omit_defaults=True):
    """One component's tasks, and when they run."""

    at: Position
    tasks: tuple[Task, ...] = ()
    after: dict[str, Position] = {}
    serial: int = 0
    serial_percent: bool = False
    keep: bool = False
