"""The filters, tests, methods and operators that a link may use. Each is pure, and bounded in what it makes."""

import base64
import hashlib
import json
import operator
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sized
from typing import Any

import jinja2
from jinja2.filters import FILTERS
from jinja2.runtime import new_context

from moorage.base.errors import suggest
from moorage.base.fields import kind_of
from moorage.views.ansible_filters import tables
from moorage.views.language.costs import charge_call, charge_search, charge_test, copied, made, weigh
from moorage.views.language.pem import pem_fault, public_key, trust_fault
from moorage.views.language.scope import (
    CURRENT,
    MAX_SIZE,
    LinkError,
    Missing,
    NoValue,
    Scope,
    as_text,
    has_fixed_keys,
    lookup,
    plain,
    spend,
    too_large,
)

MAX_COUNT = 100_000

_JINJA_FILTERS = """
abs batch capitalize center count d default dictsort e escape filesizeformat first float format groupby indent int
items join last length list lower map max min reject rejectattr replace reverse round select selectattr slice sort
sum title trim truncate unique upper urlencode wordcount wordwrap
"""
_TEXT_METHODS = """
capitalize count endswith find isdigit join lower lstrip partition removeprefix removesuffix replace rpartition
rsplit rstrip split splitlines startswith strip title upper
"""
_METHODS = ((str, _TEXT_METHODS.split()), (Mapping, ["get", "items", "keys", "values"]), (list, ["count", "index"]))
_COUNTING_FILTERS = ("batch", "center", "indent", "round", "slice")
_WIDE_FORMAT = re.compile(r"%(\([^)]*\))?[-+#0 ]*(\*|[0-9]{5}|[0-9]*\.(\*|[0-9]{5}))")


class _Environment(jinja2.Environment):
    def getitem(self, obj: Any, argument: Any) -> Any:
        try:
            return copied(lookup(obj, argument))
        except Missing as missing:
            if has_fixed_keys(obj) and not isinstance(missing, NoValue):
                missing.never = True
                raise
            return self.undefined(f"{missing.message}; {missing.cure}", exc=jinja2.UndefinedError)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call_filter(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        """Every filter comes through here, also when `map` calls it."""
        if filter_name(name) not in self.filters:
            return made(_call_own("filter", name, value, args, kwargs))
        name = filter_name(name)
        _admit(tables.short_name(name), value, _listed(args, kwargs))
        result = super().call_filter(name, value, args, kwargs, _CONTEXT)
        if isinstance(result, jinja2.Undefined) or result is value:
            return result
        if isinstance(result, str):
            return made(_bounded(str.__str__(result)))
        return made(list(result) if isinstance(result, Iterable) and not isinstance(result, Sized) else result)

    def call_test(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        if tables.short_name(name) not in self.tests:
            return _call_own("test", name, value, args, kwargs)
        name = tables.short_name(name)
        if name in tables.TESTS:
            spend(weigh([value, _listed(args, kwargs)]) / 64)
        charge_test(name, value, _listed(args, kwargs))
        return super().call_test(name, value, args, kwargs, _CONTEXT)


def _call_own(kind: str, name: str, value: Any, args: Any, kwargs: Any) -> Any:
    from moorage.views.site_filters.calling import call_own

    return call_own(CURRENT.get() or Scope(), kind, name, [value, *(args or ())], kwargs or {})


def _listed(args: Any, kwargs: Any) -> list[Any]:
    """In this order, what `replace` looks for comes first even if it is given by name."""
    return [*(args or ()), *(kwargs[key] for key in sorted(kwargs, reverse=True))] if kwargs else [*(args or ())]


def _to_yaml(value: Any) -> str:
    from moorage.base.yamlout import dump

    return dump(plain(value))


def _to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), indent=indent and min(indent, 16))


def _of_plain_data(write: Callable[..., str]) -> Callable[..., str]:
    """YAML marks the parts of a value that are one object, and whether two settings are is an accident."""
    return lambda value, /, *args, **options: write(plain(value), *args, **options)


def _extract(item: Any, container: Any, morekeys: Any = None) -> Any:
    more = [] if morekeys is None else morekeys
    for key in [item, *(more if isinstance(more, list) else [more])]:
        if isinstance(container, jinja2.Undefined):
            break
        container = ENVIRONMENT.getitem(container, key)
    return container


def _mandatory(value: Any, msg: str = "") -> Any:
    """What is missing is an error in a link anyway."""
    return value


def _strict(name: str) -> Callable[..., Any]:
    """Jinja's own filter gives 0 for what is no number."""

    def convert(value: Any, default: Any = None, **options: Any) -> Any:
        if (number := FILTERS[name](value, default, **options)) is None:
            raise LinkError(f"'{name}' was given what is no number", f"give it a default, as in | {name}(0)")
        return number

    return convert


ENVIRONMENT = _Environment(keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
_OWN: dict[str, Callable[..., Any]] = {
    "string": as_text,
    "int": _strict("int"),
    "float": _strict("float"),
    "tojson": _to_json,
    "toyaml": _to_yaml,
    "fromjson": tables.FILTERS["from_json"],
    "b64encode": lambda value: base64.b64encode(as_text(value).encode()).decode(),
    "b64decode": lambda value: base64.b64decode(value, validate=True).decode(),
    "sha256": lambda value: hashlib.sha256(as_text(value).encode()).hexdigest(),
    "public_key": public_key,
    "pem_fault": pem_fault,
    "trust_fault": trust_fault,
    "quote": lambda value: shlex.quote(as_text(value)),
    "flatten": lambda lists: [item for inner in lists for item in (inner if isinstance(inner, list) else [inner])],
}
_UNLIKE_ANSIBLE = ("b64decode", "b64encode", "flatten", "float", "int", "quote")
ENVIRONMENT.filters = {
    **{name: FILTERS[name] for name in _JINJA_FILTERS.split()},
    **tables.FILTERS,
    **{name: _of_plain_data(tables.FILTERS[name]) for name in ("to_yaml", "to_nice_yaml")},
    **{f"ansible.builtin.{name}": tables.FILTERS.get(name) or FILTERS[name] for name in _UNLIKE_ANSIBLE},
    "extract": _extract,
    "mandatory": _mandatory,
    **_OWN,
}
ENVIRONMENT.tests |= tables.TESTS
_CONTEXT = new_context(ENVIRONMENT, None, {})


def filter_name(written: str) -> str:
    """Where a filter of ours differs from Ansible's of the same name, the full name means Ansible's."""
    return written if written in ENVIRONMENT.filters else tables.short_name(written)


def _bounded(value: Any) -> Any:
    if isinstance(value, str | list | tuple) and len(value) > MAX_SIZE:
        raise too_large()
    if type(value) is int and value.bit_length() > 4096:
        raise too_large()
    return value


def _admit(name: str, value: Any, arguments: list[Any]) -> None:
    """Charge for a call, and refuse a result far larger than what goes in before it is made."""
    charge_call(name, value, arguments)
    if name in _COUNTING_FILTERS and any(type(item) is int and abs(item) > 4096 for item in arguments):
        raise too_large()
    if name == "format" and _WIDE_FORMAT.search(str(value)):
        raise too_large()
    if name in ("replace", "join", "indent", "wordwrap") and arguments:
        widest = max(item if name == "indent" and type(item) is int else len(str(item)) for item in arguments)
        if name == "replace":
            places = str(value).count(str(arguments[0]))
        else:
            places = len(str(value).splitlines()) if name == "indent" else len(value)
        if places * widest > 4 * MAX_SIZE:
            raise too_large()


def _multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(sequence, str | list | tuple) and isinstance(times, int) and times > 0:
            if len(as_text(sequence)) * times > MAX_SIZE:
                raise too_large()
            break
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, int | float) and abs(exponent) > 4096:
        raise too_large()
    if type(base) is int and type(exponent) is int and (base.bit_length() - 1) * exponent > 4096:
        raise too_large()
    return base**exponent


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        _admit("format", left, [right])
        right = tuple(plain(right)) if isinstance(right, list) else plain(right)
    return left % right


def _checked(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: copied(_bounded(function(left, right)))


def _compared(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        weigh(right)
        return function(left, right)

    return compare


def _is_in(item: Any, container: Any) -> bool:
    charge_search(item, container)
    return item in container


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": _checked(operator.add),
    "-": operator.sub,
    "*": _checked(_multiply),
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": _checked(_remainder),
    "**": _checked(_power),
    "eq": _compared(operator.eq),
    "ne": _compared(operator.ne),
    "gt": _compared(operator.gt),
    "gteq": _compared(operator.ge),
    "lt": _compared(operator.lt),
    "lteq": _compared(operator.le),
    "in": _is_in,
    "notin": lambda item, container: not _is_in(item, container),
}


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    if numbers[MAX_COUNT:]:
        raise LinkError(f"a range holds at most {MAX_COUNT:,} numbers", "make it shorter")
    return list(numbers)


class Namespace(dict[str, Any]):
    """The one thing that `set` may change, to carry a value out of a loop."""


FUNCTIONS: dict[str, Callable[..., Any]] = {"range": _range, "dict": dict, "namespace": Namespace}


def call_method(value: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    known = next((names for kind, names in _METHODS if isinstance(value, kind)), [])
    if name not in known:
        raise LinkError(f"{kind_of(value)} has no method '{name}'", suggest(name, known) if known else "use a filter")
    if isinstance(value, Mapping):
        weigh(args[:1])
    elif name == "join" and args:
        _admit(name, args[0], [value])
    else:
        _admit(name, value, _listed(args, kwargs))
    result = getattr(value, name)(*args, **kwargs)
    return result if name == "get" else made(list(result) if isinstance(value, Mapping) else _bounded(result))
