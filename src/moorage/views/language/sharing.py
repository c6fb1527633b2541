"""Evaluating a part of a template once, for all the hosts on which it reads the same values."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from jinja2 import nodes

from moorage.base.values import identity_of
from moorage.views.language.scope import VARIES, Expression, LinkError, Overrun, Scope, Withheld

_MOST_KEPT = 64
"""Of one part's results. A part that differs on every host would otherwise keep them all."""
_SCALARS = (str, int, float, bool)
_ASSIGNING = (nodes.Assign, nodes.AssignBlock, nodes.Macro)

Name = tuple[str, str | None]
"""A name, with the attribute that is written after it."""


class _Outcome(NamedTuple):
    text: str
    error: LinkError | Withheld | None
    secret: bool
    steps: float
    inputs: list[Any]
    """Kept alive, since their identities are in the key."""


def is_worth_sharing(node: nodes.Node) -> bool:
    """Whether it costs more than looking its result up, and leaves no variable behind."""
    if isinstance(node, nodes.For):
        return True
    parts = [node, *node.find_all(nodes.Node)]
    if any(isinstance(part, _ASSIGNING) for part in parts):
        return False
    return any(isinstance(part, nodes.Filter | nodes.Call) for part in parts)


def shared(expression: Expression, node: nodes.Node) -> Expression:
    """An expression that gives text, which is evaluated once for equal inputs where the scope allows that."""
    names = list(dict.fromkeys(_free_names(node, frozenset())))

    def run(scope: Scope) -> Any:
        if scope.shared is None or (inputs := _inputs(scope, names)) is None:
            return expression(scope)
        known: dict[Hashable, _Outcome] = scope.shared.setdefault(run, {})
        key = (scope.preview, scope.secret, *map(identity_of, inputs))
        if outcome := known.get(key):
            scope.secret = outcome.secret
            scope.spend(outcome.steps)
        else:
            if len(known) == _MOST_KEPT:
                del known[next(iter(known))]
            outcome = known[key] = _evaluated(expression, scope, inputs)
        if outcome.error:
            raise outcome.error.with_traceback(None)
        return outcome.text

    return run


def _evaluated(expression: Expression, scope: Scope, inputs: list[Any]) -> _Outcome:
    before = scope.steps
    try:
        return _Outcome(expression(scope), None, scope.secret, scope.steps - before, inputs)
    except Overrun:
        raise
    except (LinkError, Withheld) as error:
        return _Outcome("", error, scope.secret, scope.steps - before, inputs)


def _inputs(scope: Scope, names: list[Name]) -> list[Any] | None:
    """None if the part cannot be shared. A variable other than a scalar may be a macro or a namespace."""
    inputs: list[Any] = []
    for name, attribute in names:
        if name in scope.variables:
            value = scope.variables[name]
            if type(value) not in _SCALARS:
                return None
            inputs += name, value
        elif (value := scope.source_of(name, attribute)) is VARIES:
            return None
        else:
            inputs.append(value)
    return inputs


def _free_names(node: nodes.Node, bound: frozenset[str]) -> Iterator[Name]:
    """The names that it may read from outside. Only a loop's variables are known to hide one."""
    match node:
        case nodes.Name(name=name) | nodes.NSRef(name=name):
            found: list[Name] = [(name, None)]
        case nodes.Getattr(node=nodes.Name(name=name), attr=attribute):
            found = [(name, attribute)]
        case nodes.Call(node=nodes.Getattr(node=subject)):
            found = _among([subject, *node.iter_child_nodes(exclude=("node",))], bound)
        case nodes.For():
            targets = [node.target] if isinstance(node.target, nodes.Name) else node.target.find_all(nodes.Name)
            inner = bound.union(["loop"], (target.name for target in targets))
            found = _among([node.iter, *node.else_], bound) + _among([*node.body, *filter(None, [node.test])], inner)
        case _:
            found = _among(list(node.iter_child_nodes()), bound)
    return (each for each in found if each[0] not in bound)


def _among(children: list[nodes.Node], bound: frozenset[str]) -> list[Name]:
    return [name for child in children for name in _free_names(child, bound)]
