"""The base class of what `Site`, the API and `--json` give."""

from functools import cache
from operator import itemgetter, methodcaller
from typing import Any, TypeVar, cast, dataclass_transform, get_origin

from msgspec import inspect

T = TypeVar("T")
R = TypeVar("R", bound="Result")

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

    def __init_subclass__(cls, schema_name: str = "") -> None:
        """`schema_name` is its name in the OpenAPI document, where the source has another class of that name."""
        super().__init_subclass__()
        cls.__name__ = schema_name or cls.__name__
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

    def __class_getitem__(cls, parameters: Any) -> Any:
        """Subscript a generic result as `Generic` does. msgspec 0.19 cannot read the alias that dict would give."""
        return cast(Any, super(dict, cls)).__class_getitem__(parameters)


def _key(name: str) -> str:
    return name.removesuffix("_")


def _fill(result: Result, plain: Any = None, /, **fields: Any) -> None:
    """The constructor. Like dict's, it also takes plain data, which it copies as it is."""
    if plain:
        result.update(plain)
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


def extended(shape: type[R], result: Result, **more: Any) -> R:
    """A new result of the class `shape`, with the fields of `result` and then `more`."""
    wider: R = cast(Any, shape)(result)
    for name, value in more.items():
        getattr(shape, name).fset(wider, value)
    return wider


def replaced(result: R, **changes: Any) -> R:
    """A copy of a result, in which some fields differ."""
    return extended(type(result), result, **changes)


def from_json(shape: type[T], data: Any) -> T:
    """Decoded JSON as the results that `shape` names, such as `list[Token]`. Keys that it does not name are kept."""
    return cast(T, _typed(_described(cast(Any, shape)), data))


_described = cache(inspect.type_info)


def _typed(shape: inspect.Type, data: Any) -> Any:
    match shape:
        case inspect.TypedDictType() if isinstance(data, dict):
            build, inner = _layout(shape.cls)
            result = build(data)
            for field in inner:
                if field.name in data:
                    result[field.name] = _typed(field.type, data[field.name])
            return result
        case inspect.CollectionType() if isinstance(data, list):
            return [_typed(shape.item_type, item) for item in data]
        case inspect.DictType() if isinstance(data, dict):
            return {key: _typed(shape.value_type, value) for key, value in data.items()}
        case inspect.UnionType():
            for member in shape.types:
                data = _typed(member, data)
        case inspect.Metadata():
            return _typed(shape.type, data)
    return data


@cache
def _layout(shape: Any) -> tuple[Any, list[inspect.Field]]:
    """A result's class, and those of its fields that hold further results."""
    fields = cast(inspect.TypedDictType, _described(shape)).fields
    return get_origin(shape) or shape, [field for field in fields if _holds_results(field.type)]


def _holds_results(shape: inspect.Type) -> bool:
    match shape:
        case inspect.CollectionType():
            return _holds_results(shape.item_type)
        case inspect.DictType():
            return _holds_results(shape.value_type)
        case inspect.UnionType():
            return any(map(_holds_results, shape.types))
        case inspect.Metadata():
            return _holds_results(shape.type)
    return isinstance(shape, inspect.TypedDictType)
