"""Giving a variable's definitions the order in a site that they have in the other tool."""

from moorage.base.values import same
from moorage.importing.model import Definition, Source, Variable
from moorage.views.precedence import BREADTHS


def hidden(variable: Variable, source: Source) -> dict[Definition, Definition]:
    """The definitions that a stronger one for the same hosts or for more replaces, each with that one.

    In a site, the narrower of the two would win.
    """
    found = {}
    strongest = {definition.scope: definition for definition in variable.definitions}
    broad = [it for it in variable.definitions if it.scope.breadth != "host"]
    order = {definition: index for index, definition in enumerate(variable.definitions)}
    for definition in () if variable.merge else variable.definitions:
        for other in (strongest[definition.scope], *broad):
            if order[other] > order[definition] and _covers(other, definition, source):
                found[definition] = other
    return found


def _covers(stronger: Definition, weaker: Definition, source: Source) -> bool:
    if stronger.scope == weaker.scope:
        return True
    is_broader = BREADTHS[stronger.scope.breadth] < BREADTHS[weaker.scope.breadth]
    return is_broader and source.reach(weaker.scope) <= source.reach(stronger.scope)


def priorities(variable: Variable, source: Source) -> dict[Definition, int]:
    """The lowest priorities with which each definition beats the weaker ones that it meets on some host."""
    found: dict[Definition, int] = {}
    earlier: dict[str, list[Definition]] = {}
    for definition in variable.definitions:
        breadth, target = definition.scope
        rivals = earlier.setdefault(breadth if breadth == "label" else f"{breadth} {target}", [])
        found[definition] = 0
        for rival in rivals:
            if _contend(definition, rival, variable, source):
                refines = breadth == "label" and rival.scope.target in source.implications.implied_by(target)
                found[definition] = max(found[definition], found[rival] if refines else found[rival] + 1)
        rivals.append(definition)
    return found


def _contend(a: Definition, b: Definition, variable: Variable, source: Source) -> bool:
    if not variable.merge and a.linked == b.linked and same(a.value, b.value):
        return False
    implied = source.implications.implied_by
    if a.scope == b.scope or a.scope.target in implied(b.scope.target) or b.scope.target in implied(a.scope.target):
        return True
    return not source.reach(a.scope).isdisjoint(source.reach(b.scope))
