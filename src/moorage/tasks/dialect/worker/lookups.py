"""The functions that a template can call, among them the lookups that read nothing from outside."""

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import jinja2
from jinja2.utils import Cycler, Joiner, Namespace

from moorage.tasks.dialect import names
from moorage.tasks.dialect.worker.reads import Reads
from moorage.tasks.dialect.worker.values import OMIT, Undefined
from moorage.views.ansible_filters.structures import dict2items, flatten
from moorage.views.ansible_filters.tables import short_name
from moorage.views.language.scope import LinkError


class Rendering(Protocol):
    reads: Reads

    def looked_up(self, name: str, variables: dict[str, Any]) -> Any: ...


def _flat(terms: Any) -> list[Any]:
    return flatten(terms, levels=1, skip_nulls=False)


def _as_lists(terms: tuple[Any, ...]) -> list[list[Any]]:
    return [_flat([term]) for term in terms]


_PURE: dict[str, Callable[[tuple[Any, ...]], list[Any]]] = {
    "dict": lambda terms: [item for term in terms for item in dict2items(term)],
    "indexed_items": lambda terms: list(enumerate(_flat(terms))),
    "items": _flat,
    "list": list,
    "nested": lambda terms: [_flat(row) for row in itertools.product(*_as_lists(terms))],
    "together": lambda terms: [_flat(row) for row in itertools.zip_longest(*_as_lists(terms))],
}


def _found(rendering: Rendering, plugin: str, terms: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
    if unknown := options.keys() - {"vars": {"default"}, "template": {"template_vars", "convert_data"}}.get(
        plugin, set()
    ):
        raise LinkError(f"lookup('{plugin}') has no option '{min(unknown)}' here", "leave it out")
    if plugin == "vars":
        values = [rendering.reads.variable(term) for term in terms]
        return [options.get("default", value) if type(value) is Undefined else value for value in values]
    if plugin == "varnames":
        return [name for term in terms for name in rendering.reads.variable(names.VARS) if re.search(term, name)]
    if plugin == "template":
        return [rendering.looked_up(term, dict(options.get("template_vars", {}))) for term in terms]
    return _PURE[plugin](terms)


@jinja2.pass_environment
def _lookup(environment: Any, name: str, /, *terms: Any, wantlist: bool = False, **options: Any) -> Any:
    if (plugin := short_name(name)) not in names.LOOKUPS:
        raise names.refused_lookup(plugin)
    errors = options.pop("errors", "strict")
    try:
        found = _found(environment.rendering, plugin, terms, options)
    except jinja2.TemplateNotFound:
        if errors == "strict":
            raise
        return [] if wantlist else None
    if wantlist or not found:
        return found
    if all(isinstance(each, str) for each in found) and len(found) > 1:
        return ",".join(found)
    return found[0] if len(found) == 1 else found


@jinja2.pass_environment
def _query(environment: Any, name: str, /, *terms: Any, **options: Any) -> Any:
    return _lookup(environment, name, *terms, **options | {"wantlist": True})


def _undef(hint: str | None = None) -> Undefined:
    return Undefined(hint or "a variable must be given a value")


def _refusing(name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        raise names.refused("function", name)

    return call


GLOBALS: Mapping[str, Any] = {
    "cycler": Cycler,
    "dict": dict,
    "joiner": Joiner,
    "lookup": _lookup,
    "namespace": Namespace,
    "omit": OMIT,
    "q": _query,
    "query": _query,
    "range": range,
    "undef": _undef,
    **{name: _refusing(name) for name in names.REFUSED["function"]},
}
