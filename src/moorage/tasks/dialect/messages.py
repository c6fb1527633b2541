"""What Moorage and the process that renders a template say to each other."""

from enum import Enum, auto
from typing import Any, NamedTuple

from moorage.views.language.scope import LinkError
from moorage.views.site_filters.model import FilterCode
from moorage.views.translating.messages import Path

PROGRAM: Path = ()
"""Asks for the `Program`. Any other path is a variable's name, and then keys."""
KEYS = None
"""Ends a path that asks for a mapping's keys."""


class File(NamedTuple):
    path: str
    text: str
    secret: bool = False


class Program(NamedTuple):
    """A template, with all that it can include or call."""

    main: File
    included: dict[str, File]
    code: FilterCode
    is_content: bool
    """Whether it stands in the site's files, where `self` means the component."""


class Is(Enum):
    PLAIN = auto()
    SECRET = auto()
    PENDING = auto()
    MAPPING = auto()
    """Its values are asked for one by one."""
    ABSENT = auto()
    REFUSED = auto()


class Answer(NamedTuple):
    kind: Is
    content: Any = None
    """A value in MessagePack, from which each reader makes a copy of its own; or a `Pending`; or a `LinkError`."""


class Failure(NamedTuple):
    error: LinkError
    file: str
    line: int
    undefined: Path = ()
    """The variable that has no value, if that is the cause."""
    refused: bool = False
    """Whether it read what is never given."""


class Result(NamedTuple):
    text: str = ""
    shown: str = ""
    """The text with a mask for whatever is secret or pending, if anything is."""
    secret: bool = False
    pending: Any = None
    failures: tuple[Failure, ...] = ()
