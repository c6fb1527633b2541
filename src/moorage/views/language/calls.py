"""The filters and tests that an expression calls, also through `map` and `select`."""

from collections.abc import Iterator

from jinja2 import nodes

from moorage.views.ansible_filters.tables import short_name

_NAMING_ANOTHER = {
    "map": ("filter", 0),
    "select": ("test", 0),
    "reject": ("test", 0),
    "selectattr": ("test", 1),
    "rejectattr": ("test", 1),
}


def names_called(node: nodes.Filter | nodes.Test) -> Iterator[tuple[str, str]]:
    """Each is "filter" or "test", and a name as it is written."""
    if isinstance(node, nodes.Test):
        yield "test", node.name
        return
    yield "filter", node.name
    kind, place = _NAMING_ANOTHER.get(short_name(node.name), ("", len(node.args)))
    if place < len(node.args) and isinstance(named := node.args[place], nodes.Const):
        yield kind, str(named.value)
