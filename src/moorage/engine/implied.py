"""Ordinary components that a kind's declarations imply, as a Ceph spec implies one of the library."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from moorage.base.errors import Faults, Position


class Definition(Struct, frozen=True, kw_only=True):
    """A component, in the terms of a site file. `values` and `links` take the place of its settings' defaults."""

    use: str = ""
    values: Mapping[str, Any] = {}
    """Data, by setting. A `Secret` makes its setting secret."""
    links: Mapping[str, Any] = {}
    """By setting. All text in them is computed, so they must hold none of a user's that is unchecked."""
    keys: Mapping[str, Any] = {}
    """Any further keys of a component, such as `after` or `tasks`."""
    at: Position | None = None
    """The place that its faults name, if that is one key of the declaration."""


class Implied(NamedTuple):
    name: str
    at: Position
    """The declaration that implies it, which all its faults name."""
    hosts: Sequence[str]
    definition: Definition


ImpliedReader = Callable[[Sequence[Implied], Faults], dict[str, dict[str, Any]]]
"""Gives what the components declare, by the kind of declaration and then by name."""
