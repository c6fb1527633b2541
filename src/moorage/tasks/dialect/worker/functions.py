"""The filters and tests of a template: Jinja's, those that links share, and those that only make sense here."""

import datetime
import time
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.tests import TESTS as JINJA_TESTS

from moorage.tasks.dialect.worker.crypt import password_hash
from moorage.tasks.dialect.worker.values import Undefined, UndefinedError
from moorage.views.ansible_filters import structures, tables
from moorage.views.language.scope import LinkError

TAKING_UNDEFINED = {"ternary": 1} | dict.fromkeys(
    ("d", "default", "defined", "mandatory", "type_debug", "undefined"), 0
)
"""A filter or test gives an undefined argument back, but these only if it is among their first so many."""


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if type(value) is Undefined or (boolean and not value) else value


def _mandatory(value: Any, msg: str = "") -> Any:
    if type(value) is Undefined:
        raise LinkError(msg or UndefinedError(value).explained().message, "it is mandatory, so give it a value")
    return value


def _type_debug(value: Any) -> str:
    if type(value) is Undefined:
        return "UndefinedMarker"
    return "dict" if isinstance(value, Mapping) else type(value).__name__


@jinja2.pass_environment
def _extract(environment: jinja2.Environment, item: Any, container: Any, morekeys: Any = None) -> Any:
    more = [] if morekeys is None else morekeys
    for key in [item, *(more if isinstance(more, list) else [more])]:
        container = environment.getitem(container, key)
    return container


@jinja2.pass_environment
def _unique(environment: jinja2.Environment, a: Any, case_sensitive: Any = None, attribute: Any = None) -> list[Any]:
    try:
        return list(JINJA_FILTERS["unique"](environment, a, bool(case_sensitive), attribute))
    except TypeError:
        if attribute or case_sensitive is False:
            raise
        return structures.distinct(a)


def _strftime(string_format: str, second: Any = None, utc: bool = False) -> str:
    if second is None or not utc:
        raise ValueError("the time, and its zone, would be this machine's; write strftime(seconds, utc=true)")
    return time.strftime(string_format, time.gmtime(float(second)))


def _to_datetime(string: str, format: str = "%Y-%m-%d %H:%M:%S") -> datetime.datetime:
    return datetime.datetime.strptime(string, format)


def _has_changed(result: Mapping[str, Any]) -> bool:
    if "changed" in result:
        return bool(result["changed"])
    return any(isinstance(each, Mapping) and each.get("changed") for each in result.get("results") or ())


FILTERS: dict[str, Callable[..., Any]] = {
    **JINJA_FILTERS,
    **tables.FILTERS,
    "d": _default,
    "default": _default,
    "extract": _extract,
    "mandatory": _mandatory,
    "password_hash": password_hash,
    "pprint": lambda value: repr(value) if isinstance(value, list | Mapping) else JINJA_FILTERS["pprint"](value),
    "strftime": _strftime,
    "to_datetime": _to_datetime,
    "type_debug": _type_debug,
    "unique": _unique,
}

TESTS: dict[str, Callable[..., Any]] = {
    **JINJA_TESTS,  # type: ignore[dict-item]
    **tables.TESTS,
    "defined": lambda value: type(value) is not Undefined,
    "undefined": lambda value: type(value) is Undefined,
    "vault_encrypted": lambda value: False,
    # These judge a task's result, which a setting may hold.
    "reachable": lambda result: not result.get("unreachable"),
    "unreachable": lambda result: bool(result.get("unreachable")),
    "started": lambda result: bool(result.get("started", True)),
    "finished": lambda result: bool(result.get("finished", True)),
    "timedout": lambda result: bool((result.get("timedout") or {}).get("period")),
    **dict.fromkeys(("change", "changed"), _has_changed),
    **dict.fromkeys(("failed", "failure"), lambda result: bool(result.get("failed"))),
    **dict.fromkeys(("skip", "skipped"), lambda result: bool(result.get("skipped"))),
    **dict.fromkeys(("succeeded", "success", "successful"), lambda result: not result.get("failed")),
}
