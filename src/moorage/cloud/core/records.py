"""Records, and the conversions that give a field one type whatever a cloud or a caller hands in."""

import re
import types
import typing
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, Generic, Literal, NamedTuple, NoReturn, TypeVar

import msgspec

from moorage.base.scalars import as_boolean
from moorage.base.values import Secret, revealed

Raw = dict[str, Any]
Convert = Callable[[Any], Any]
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# What ironic and heat show in place of a value that they hide.
_HIDDEN = "******"
_SECRET_KEY = re.compile("pass|secret|token|private|(api|auth|priv)_key|configdrive", re.I)


class FrozenMap(dict[str, Any]):
    """A record's mapping. It is a `dict`, so that anything can encode it, but it cannot be changed."""

    __slots__ = ()

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise TypeError("a record cannot be changed; use its collection's update()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenMap, (dict(self),)


EMPTY = FrozenMap()


def empty() -> Any:
    """The default of a mapping field."""
    return msgspec.field(default_factory=lambda: EMPTY)


class Value(msgspec.Struct, frozen=True, gc=False):
    """An immutable part of a record."""


class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """The base of every resource's record. A resource that the cloud knows by name alone has that name as its id."""

    id: str = ""
    name: str = ""


class Resource(Record, frozen=True, kw_only=True):
    """A resource that belongs to a project. `mark` is empty unless this library created it."""

    status: str = ""
    project_id: str | None = None
    created_at: datetime | None = None
    mark: str = ""


R = TypeVar("R", bound=Record)


class Change(NamedTuple):
    old: Any
    new: Any


class Result(msgspec.Struct, Generic[R], frozen=True):
    """What a verb did, or in a dry run would do. `resource` is None if there is none, before or after."""

    action: Literal["created", "updated", "deleted", "unchanged"]
    resource: R | None
    diff: Mapping[str, Change] = empty()

    @property
    def changed(self) -> bool:
        return self.action != "unchanged"


def text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise ValueError("text, not a secret" if isinstance(value, Secret) else "text")
    if not is_utf8(written := str(value)):
        raise ValueError("text in UTF-8")
    return written


def is_utf8(value: str) -> bool:
    """Whether the text can be sent.

    Python keeps the stray bytes of a file's name or an argument as surrogates, which cannot.
    """
    return value.isascii() or not _SURROGATE.search(value)


def integer(value: Any) -> int:
    try:
        if not isinstance(value, bool) and (isinstance(value, str) or value == int(value)):
            return int(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("a whole number")


def boolean(value: Any) -> bool:
    if (answer := as_boolean(str(value) or "false")) is None:
        raise ValueError("true or false")
    return answer


def moment(value: Any) -> datetime:
    """A time with its zone. Services give UTC, with or without saying so."""
    try:
        when = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError("a time in ISO 8601") from None
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return FrozenMap({key: frozen(item) for key, item in value.items()})
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def secret(value: Any) -> Secret:
    return value if isinstance(value, Secret) else Secret(text(value))


def masked(mapping: Mapping[str, Any]) -> FrozenMap:
    """The mapping with secrets for its values under keys such as `ipmi_password`, so that no diff shows them."""
    secrets = {key for key, value in mapping.items() if isinstance(value, str | Mapping) and _SECRET_KEY.search(key)}
    return FrozenMap({key: Secret(value) if key in secrets else value for key, value in mapping.items()})


def over_hidden(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> FrozenMap:
    """The entries to set in a mapping where the service hides some values.

    A value for a hidden one becomes a secret, and never equals what is stored, so it is always sent. The service's own
    mask, as in a record that was read and given back, is left out: it would overwrite the real value.
    """
    entries = {}
    for key, value in wanted.items():
        if stored.get(key) != _HIDDEN or value is None:
            entries[key] = value
        elif revealed(value) != _HIDDEN:
            entries[key] = Secret(revealed(value))
    return FrozenMap(entries)


def several(value: Any) -> list[Any]:
    """A list, from a list or from one item."""
    if isinstance(value, list | set | frozenset) or type(value) is tuple:
        return list(value)
    return [] if value is None or value == "" else [value]


_SIMPLE: dict[Any, Convert] = {str: text, int: integer, bool: boolean, datetime: moment, Any: frozen, Secret: secret}


def converter(annotation: Any) -> Convert:
    """A function that returns a value of that type, or raises a ValueError that names what it wanted."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        present = converter(arguments[0])
        return lambda value: None if value is None or value == "" else present(value)
    if origin is tuple:
        item = converter(arguments[0])
        return lambda value: tuple(map(item, several(value)))
    if origin is not None:
        return _mapping(converter(arguments[1]))
    return _SIMPLE.get(annotation) or _structure(annotation)


def _mapping(item: Convert) -> Convert:
    def convert(value: Any) -> FrozenMap:
        if not isinstance(value, Mapping):
            raise ValueError("a mapping")
        return FrozenMap({text(key): None if each is None else item(each) for key, each in value.items()})

    return convert


def _structure(shape: Any) -> Convert:
    def convert(value: Any) -> Any:
        if isinstance(value, shape):
            return value
        fields = converters(shape)
        try:
            return shape(**{name: fields[name](value[name]) for name in fields if value.get(name) is not None})
        except (AttributeError, TypeError):
            raise ValueError(f"a mapping with {', '.join(fields)}") from None

    return convert


def field_types(shape: Any) -> dict[str, Any]:
    """The type of each field of a record, or of a part of one."""
    return {field.name: field.type for field in msgspec.structs.fields(shape)}


@cache
def converters(shape: Any) -> Mapping[str, Convert]:
    return {name: converter(annotation) for name, annotation in field_types(shape).items()}


def plain(value: Any, *, reveal: bool = False) -> Any:
    """A record, or anything that holds records, as data for JSON. Secrets stay masked unless `reveal`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, msgspec.Struct):
        changed = {"changed": value.changed} if isinstance(value, Result) else {}
        value = {**changed, **msgspec.structs.asdict(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item, reveal=reveal) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, reveal=reveal) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value.reveal() if reveal and isinstance(value, Secret) else str(value)
