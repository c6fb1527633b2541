"""What another tool holds, in the terms of a site."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from moorage.base.errors import Position
from moorage.base.results import Result
from moorage.views.labels import Label, Labels

COMPONENT = "vars"
SEALED = "it is encrypted"
"""The obstacle of a secret that only the tool can open. To write its results loses nothing."""

Breadth = Literal["site", "label", "host"]
NoteKind = Literal["left out", "frozen", "no value", "unchecked", "changed"]


class Note(Result):
    """Something that was not carried over as it was written."""

    file: str
    line: int
    kind: NoteKind
    name: str
    """The variable, the group or the host. It is empty for a whole file."""
    message: str


def note(at: Position, kind: NoteKind, name: str, message: str) -> Note:
    return Note(file=at.file, line=at.line, kind=kind, name=name, message=message)


class Scope(NamedTuple):
    breadth: Breadth
    target: str = ""


EVERYWHERE = Scope("site")


@dataclass(frozen=True, eq=False)
class Definition:
    """One place's value for a variable."""

    scope: Scope
    at: Position
    value: Any = None
    linked: bool = False
    """Whether the value is a link."""
    secret: bool = False
    """Whether the value must not be written in clear."""
    reads: frozenset[str] = frozenset()
    """The variables that it names."""
    reads_any: bool = False
    """Whether it may read variables that it does not name."""
    obstacle: str = ""
    """Why it cannot be written as it is, so that only the tool's results can stand in for it."""
    alternatives: tuple[Any, ...] = ()
    """Links that are harder to read but closer to the tool's rules, to be tried if this one gives other values."""


class Failure(NamedTuple):
    """Why the tool gave a host no value for a variable that is defined for it."""

    reason: str
    undefined: bool = False
    """Whether it reads something undefined, which means that it rightly has no value."""


@dataclass
class Variable:
    name: str
    setting: str
    definitions: list[Definition] = field(default_factory=list)
    """The weakest first."""
    merge: tuple[str, ...] = ()
    masked: bool = False
    """Whether the tool hides it in output, though its files hold it in clear."""
    values: dict[str, Any] = field(default_factory=dict)
    """By host, what the tool resolves."""
    failures: dict[str, Failure] = field(default_factory=dict)
    description: str = ""
    integer_keys: bool | None = None
    """Whether its keys in digits are numbers in the tool. None if it has none, or both kinds."""
    typed_keys: tuple[str, ...] = ()
    """The other kinds of key that it has in the tool: `boolean` and `float`."""
    supplied: bool = False
    """Whether it stands for something that the tool supplies, such as a fact, and so is not counted."""


@dataclass
class Source:
    """All that was read from one tool."""

    tool: str
    hosts: dict[str, dict[str, Any]]
    """Each host's keys, as a site file has them."""
    labels: dict[str, Label]
    variables: dict[str, Variable]
    notes: list[Note] = field(default_factory=list)
    lists_labels: bool = False
    """Whether every label is declared, since their order counts."""
    files: dict[str, str] = field(default_factory=dict)
    """Further files of the site."""

    @cached_property
    def implications(self) -> Labels:
        return Labels(self.labels)

    @cached_property
    def _labelled(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name, keys in self.hosts.items():
            for label in self.implications.completed(tuple(keys.get("labels", ()))):
                found.setdefault(label, set()).add(name)
        return found

    def reach(self, scope: Scope) -> set[str]:
        """The hosts in a scope."""
        if scope.breadth == "label":
            return self._labelled.get(scope.target, set())
        return {scope.target} if scope.breadth == "host" else set(self.hosts)

    def winners(self, definitions: list[Definition]) -> dict[str, Definition]:
        """By host, the strongest definition that applies."""
        return {host: definition for definition in definitions for host in self.reach(definition.scope)}
