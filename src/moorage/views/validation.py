"""Checking a schema, and values against it. What is not sure to be quick is checked in a bounded process."""

import pickle
import re
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from moorage.base.errors import suggest
from moorage.base.values import MASK
from moorage.views.schema import CURE, TYPE_NAMES, types_of

_NOTES = frozenset(("type", "title", "description", "examples"))
_LONGEST_MESSAGE = 300
_IN_WORDS = {
    "pattern": 'does not match "{}"',
    "minLength": "is shorter than {} characters",
    "maxLength": "is longer than {} characters",
}

# Without these keywords, and with patterns that match in linear time, the work is at most schema times value.
_OPEN_ENDED = re.compile(r"'(\$ref|patternProperties|unevaluatedItems|unevaluatedProperties)'")
_QUICK_WORK = 10**9
_QUICK_SCHEMA = 1 << 16
_QUICK_PATTERNS, _QUICK_PATTERN_BYTES = 16, 1 << 18
_PATTERN_WEIGHT = 10**6


class Misfit(NamedTuple):
    message: str
    cure: str = ""
    """Empty unless the schema tells of one."""


def schema_problem(schema: dict[str, Any]) -> str:
    """What is wrong with a schema itself, if anything."""
    if _only_names_a_type(schema) or _quick_validator(schema):
        return ""
    from moorage.base.bounded import TooCostly, bounded

    try:
        return bounded(_schema_problem, pickle.dumps(schema))
    except TooCostly as error:
        return f"reading it {error}"


class Checker:
    """Checks values against one schema. The validator is imported only for what a type alone does not settle."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._overrun: Misfit | None = None
        wanted = types_of(schema)
        enough = [kind for kind, name in TYPE_NAMES.items() if name in wanted or not wanted]
        self.enough = frozenset(enough if _only_names_a_type(schema) else ())
        """Values of these types fit without a further look."""

    def problem(self, value: Any, *, secret: bool, names: bool = False) -> Misfit | None:
        """Why a value does not fit, or nothing if it does. With `names`, a secret's own keys may be shown."""
        if type(value) in self.enough:
            return None
        if (quick := self._quick) and len(repr(value)) <= self._longest_quick_value:
            return _problem(quick, self._schema, value, secret, names)
        from moorage.base.bounded import TooCostly, bounded

        try:
            # An overrun takes seconds to find, so the other hosts' values are not tried.
            return self._overrun or bounded(_value_problem, self._pickled, value, secret, names)
        except TooCostly as error:
            self._overrun = Misfit(f"checking it against the schema {error}")
            return self._overrun

    @cached_property
    def _quick(self) -> Any:
        return _quick_validator(self._schema)

    @cached_property
    def _longest_quick_value(self) -> int:
        text = repr(self._schema)
        return _QUICK_WORK // (len(text) + _PATTERN_WEIGHT * text.count("'pattern'"))

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self._schema)


def _only_names_a_type(schema: dict[str, Any]) -> bool:
    named = schema.get("type", "null")
    return schema.keys() <= _NOTES and isinstance(named, str) and named in TYPE_NAMES.values()


def _validator(schema: dict[str, Any], **options: Any) -> Any:
    from jsonschema_rs import validator_for

    return validator_for(schema, validate_formats=True, ignore_unknown_formats=False, offline=True, **options)


def _quick_validator(schema: dict[str, Any]) -> Any:
    """A validator to run in this process, or None if the schema is not valid or not sure to be quick."""
    text = repr(schema)
    if len(text) > _QUICK_SCHEMA or text.count("'pattern'") > _QUICK_PATTERNS or _OPEN_ENDED.search(text):
        return None
    from jsonschema_rs import RegexOptions

    try:
        return _validator(schema, pattern_options=RegexOptions(size_limit=_QUICK_PATTERN_BYTES))
    except Exception:  # The library's errors share no base class.
        return None


@lru_cache(maxsize=16)
def _kept_validator(pickled: bytes) -> Any:
    return _validator(pickle.loads(pickled))


def _schema_problem(pickled: bytes) -> str:
    try:
        _kept_validator(pickled)
    except Exception as error:
        where = ".".join(map(str, getattr(error, "instance_path", ())))
        return (f"in '{where}', " if where else "") + str(getattr(error, "message", error))[:_LONGEST_MESSAGE]
    return ""


def _value_problem(pickled: bytes, value: Any, secret: bool, names: bool) -> Misfit | None:
    return _problem(_kept_validator(pickled), pickle.loads(pickled), value, secret, names)


def _problem(validator: Any, schema: dict[str, Any], value: Any, secret: bool, names: bool) -> Misfit | None:
    if validator.is_valid(value):
        return None
    error = next(iter(validator.iter_errors(value)))
    keyword = str(error.schema_path[-1]) if error.schema_path else ""
    holder = _schema_at(schema, error.schema_path[:-1])
    cure = str(_schema_at(holder, ["not"] if keyword == "not" else []).get(CURE) or holder.get(CURE, ""))
    path = error.instance_path
    if secret:
        path = path[:1] if names else []
        message = f"{MASK} breaks the rule '{'.'.join(map(str, error.schema_path))}'"
        if keyword in _IN_WORDS and keyword in holder:
            message = f"{MASK} {_IN_WORDS[keyword].format(holder[keyword])}"
    elif keyword == "additionalProperties" and holder.get("properties") and hasattr(error.kind, "unexpected"):
        unknown = error.kind.unexpected[0]
        message = f"there is no key '{unknown}'"
        cure = suggest(unknown, holder["properties"])
    else:
        message = str(error.message)
    # The validator's message for `not` starts with the whole schema that was ruled out.
    if ruled_out := re.fullmatch(r"\{.*\} is not allowed for (.*)", message):
        message = f"{ruled_out[1]} is not allowed"
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]} … {message[-_LONGEST_MESSAGE // 2 :]}"
    where = ".".join(map(str, path))
    return Misfit(f"at '{where}', {message}" if where else message, cure)


def _schema_at(schema: Any, path: list[Any]) -> dict[str, Any]:
    """Empty if the path leads to no mapping."""
    for step in path:
        try:
            schema = schema[step]
        except (LookupError, TypeError):
            return {}
    return schema if isinstance(schema, dict) else {}
