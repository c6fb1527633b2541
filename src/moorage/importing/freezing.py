"""Putting the tool's results in the place of definitions that a site cannot compute alike."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from moorage.base.errors import Position
from moorage.importing.model import EVERYWHERE, Definition, Scope, Source, Variable
from moorage.importing.texts import texts

_SHORTEST_SECRET = 4


def frozen(variable: Variable, chosen: Collection[Definition], source: Source, secret: bool) -> list[Definition]:
    """A variable's definitions, with data in place of the chosen ones.

    Each keeps its scope, with the value that most of its hosts have, and any other host gets a value of its own.
    No value can say that a host has none, so whatever would give it one is narrowed to the other hosts.
    """
    winners = source.winners(variable.definitions)
    bare = {host for host, winner in winners.items() if winner in chosen and host not in variable.values}
    won: dict[Definition, dict[str, Any]] = {}
    for host, winner in winners.items():
        if host in variable.values:
            won.setdefault(winner, {})[host] = variable.values[host]
    kept: list[Definition] = []
    exceptions: list[Definition] = []
    for definition in variable.definitions:
        narrowed = not bare.isdisjoint(source.reach(definition.scope))
        if definition not in chosen and not narrowed:
            kept.append(definition)
            continue
        groups = alike(won.get(definition, {}))
        hidden = secret or definition.secret
        if groups and not narrowed and (len(groups) == 1 or len(groups[0][1]) > 1):
            kept.append(Definition(definition.scope, definition.at, groups.pop(0)[0], secret=hidden))
        for value, hosts in groups:
            exceptions += [Definition(Scope("host", host), definition.at, value, secret=hidden) for host in hosts]
    return kept + exceptions


def supplied(variable: Variable, at: Position, source: Source) -> list[Definition]:
    """Definitions that give each host the value that the tool supplies, as it does a fact."""
    template = replace(variable, definitions=[Definition(EVERYWHERE, at)])
    return frozen(template, template.definitions, source, secret=False)


def alike(values: Mapping[str, Any]) -> list[tuple[Any, list[str]]]:
    """Each distinct value with its hosts, the most common first."""
    groups: dict[bytes, tuple[Any, list[str]]] = {}
    for host, value in sorted(values.items()):
        groups.setdefault(msgspec.json.encode(value), (value, []))[1].append(host)
    return sorted(groups.values(), key=lambda group: -len(group[1]))


def tainted(variables: Mapping[str, Variable]) -> set[str]:
    """The variables whose values may be made from a secret, however indirectly."""
    found = {name for name, it in variables.items() if any(definition.secret for definition in it.definitions)}
    while found:
        more = {
            name
            for name, variable in variables.items()
            if name not in found and any(it.reads_any or not found.isdisjoint(it.reads) for it in variable.definitions)
        }
        if not more:
            break
        found |= more
    return found


def holds_a_secret(variable: Variable, variables: Mapping[str, Variable]) -> bool:
    """Whether the text of a secret is in its values, by a route that no name shows."""
    secret = (it for it in variables.values() if any(definition.secret for definition in it.definitions))
    secrets = {text for it in secret for text in texts(it.values) if len(text) >= _SHORTEST_SECRET}
    return any(part in text for text in set(texts(variable.values)) for part in secrets)
