"""The base class of what `Site`, the API and `--json` give."""

from functools import cache
from operator import itemgetter, methodcaller
from typing import Any, TypeVar, cast, dataclass_transform, get_origin

from msgspec import inspect

T = TypeVar("T")

_REQUIRED: Any = object()


@dataclass_transform(kw_only_default=True, eq_default=False)
class Result(dict[str, Any]):
    # A subclass declares its fields as a dataclass does, and mypy checks how it is built and read:
    #
    #     class Span(Result):
    #         from_: int          # the key is "from": a last "_" is dropped, for keywords and for dict's own methods
    #         note: str = ""      # a field is left out of the JSON while it equals its default
    #
    # A result is a dictionary, and not a `msgspec.Struct`, because the manual promises what `--json` prints: programs
    # index it, compare it and pass it to `json.dumps`. Its keys stand in the order in which they were given.
    #
    # It has the attributes of a TypedDict, so msgspec can check data against it and give its JSON Schema.
    # There is no docstring here, since every schema without one of its own would show it.

    __total__ = True
    __required_keys__ = frozenset[str]()
    # An annotation would make it a field.
    _defaults = dict[str, Any]()  # noqa: RUF012

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        declared = cls.__annotations__
        cls._defaults = {
            name: default for base in cls.__mro__[::-1] for name, default in vars(base).get("_defaults", {}).items()
        }
        for name in declared:
            if hasattr(dict, name):
                raise TypeError(f"{cls.__name__}.{name} would hide a method of dict: call the field {name}_")
            cls._defaults[name] = vars(cls).get(name, _REQUIRED)
            setattr(cls, name, _attribute(_key(name), cls._defaults[name]))
        cls.__annotations__ = {_key(name): annotation for name, annotation in declared.items()}
        cls.__required_keys__ = frozenset(_key(name) for name, default in cls._defaults.items() if default is _REQUIRED)
        # Otherwise dict's own constructor does the same, several times as fast.
        if cls.__required_keys__ != cls._defaults.keys():
            cls.__init__ = _fill  # type: ignore[assignment]


def _key(name: str) -> str:
    return name.removesuffix("_")


def _fill(result: Result, /, **fields: Any) -> None:
    defaults = result._defaults
    for name, value in fields.items():
        if value != defaults[name]:
            result[name.removesuffix("_")] = value


def _attribute(key: str, default: Any) -> property:
    def write(result: Result, value: Any) -> None:
        if value == default:
            result.pop(key, None)
        else:
            result[key] = value

    return property(itemgetter(key) if default is _REQUIRED else methodcaller("get", key, default), write)


def extended(shape: type[T], result: Result, **more: Any) -> T:
    """A result of the class `shape`, with the fields of a simpler one and then `more`."""
    wider: Any = shape()
    wider.update(result)
    _fill(wider, **more)
    return cast(T, wider)


def from_json(shape: type[T], data: Any) -> T:
    """Decoded JSON as the results that `shape` names, such as `list[Token]`. Keys that it does not name are kept."""
    return cast(T, _typed(_described(cast(Any, shape)), data))


_described = cache(inspect.type_info)


def _typed(shape: inspect.Type, data: Any) -> Any:
    if not isinstance(data, dict | list):
        return data
    match shape:
        case inspect.Metadata():
            return _typed(shape.type, data)
        case inspect.UnionType():
            for member in shape.types:
                data = _typed(member, data)
        case inspect.CollectionType() if isinstance(data, list):
            return [_typed(shape.item_type, item) for item in data]
        case inspect.DictType() if isinstance(data, dict) and not _is_free(shape.value_type):
            return {key: _typed(shape.value_type, value) for key, value in data.items()}
        case inspect.TypedDictType() if isinstance(data, dict):
            result = (get_origin(shape.cls) or shape.cls)()
            result.update(data)
            for field in shape.fields:
                if isinstance(data.get(field.name), dict | list):
                    result[field.name] = _typed(field.type, data[field.name])
            return result
    return data


def _is_free(shape: inspect.Type) -> bool:
    """Whether this is users' own data, which holds no results."""
    return isinstance(shape.type if isinstance(shape, inspect.Metadata) else shape, inspect.AnyType)
