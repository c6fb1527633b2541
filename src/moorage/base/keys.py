"""Declaring the keys of site files. One declaration reads a key, checks it, and describes it to editors.

    class VolumeKeys(Section):
        size = Integer("Its size in GB", least=1, required=True, example="20")
        type = Text("The cloud's volume type")

`VolumeKeys.of(fields)` reports unknown and missing keys, `.size` reads and checks an integer, and
`VolumeKeys.schema()` is the editor's schema.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar, overload

from moorage.base.editor_schema import Schema, described, listed, mapping, named, record
from moorage.base.errors import Faults, Position
from moorage.base.fields import LARGEST_INTEGER, SITE_FILE, Fields
from moorage.base.scalars import is_null

T = TypeVar("T")
S = TypeVar("S", bound="Section")


class Key(Generic[T]):
    """One key of a `Section`, named after its attribute. A final `_` is dropped, so `from_` declares `from`."""

    name: str

    def __init__(self, meaning: str, *, required: bool = False, example: str = "") -> None:
        self.meaning = meaning
        self.required = required
        self.example = example

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = attribute.removesuffix("_")

    @overload
    def __get__(self, section: None, owner: type) -> Self: ...
    @overload
    def __get__(self, section: Fields, owner: type) -> T: ...
    def __get__(self, section: Fields | None, owner: type) -> "Self | T":
        return self if section is None else self.read(section)

    def read(self, fields: Fields) -> T:
        """The key's value. One that is absent, null or wrong reads as the default."""
        raise NotImplementedError

    def schema(self) -> Schema:
        """The schema of the value. Scalars have no type in it, since `check` takes `"80"` for a number."""
        return {}


class Section(Fields):
    """A mapping whose keys are declared as attributes. Making one reports the keys that are unknown or missing."""

    __slots__ = ("complete",)

    declared: ClassVar[dict[str, Key[Any]]] = {}
    borrowed: ClassVar[Collection[str]] = ()
    """Further keys, which are declared and read elsewhere, such as those that a kind adds to a component."""
    free_prefix: ClassVar[str] = ""
    """Keys that start with this are the user's own."""
    known: ClassVar[frozenset[str]] = frozenset()
    _required: ClassVar[tuple[Key[Any], ...]] = ()

    def __init_subclass__(cls) -> None:
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        cls.declared = {key.name: key for key in members if isinstance(key, Key)}
        cls.known = frozenset((*cls.declared, *cls.borrowed))
        cls._required = tuple(key for key in cls.declared.values() if key.required)

    def __init__(self, data: Any, what: str, at: Position, faults: Faults, also: Collection[str] = ()) -> None:
        """`also` are keys that only this one mapping may have."""
        known = self.known.union(also) if also else self.known
        if self.free_prefix and isinstance(data, dict):
            known |= {key for key in data if str(key).startswith(self.free_prefix)}
        super().__init__(data, what, at, faults, known)
        self.complete = isinstance(data, dict) or is_null(data)
        """Whether it is a mapping with all its required keys."""
        if self.complete and self._required:
            present = [self.require(key.name, key.example) for key in self._required]
            self.complete = all(present)

    @classmethod
    def of(cls, fields: Fields) -> Self:
        return cls(fields.data, fields.what, fields.at, fields.faults)

    @classmethod
    def under(cls, parent: Fields, key: str, what: str = "") -> Self:
        """The section that is the value of a key."""
        return cls(parent.data.get(key), what or f"'{key}' of {parent.what}", parent.place(key), parent.faults)

    @classmethod
    def properties(cls, given: Mapping[str, Schema] | None = None) -> dict[str, Schema]:
        """Each key's schema. `given` has those of the borrowed keys, and of any that depend on the kinds."""
        given = given or {}
        found = {name: given.get(name, {}) for name in cls.borrowed}
        for name, key in cls.declared.items():
            found[name] = described(key.meaning, given.get(name) or key.schema())
        return found

    @classmethod
    def schema(cls, given: Mapping[str, Schema] | None = None, *, or_scalar: bool = False) -> Schema:
        more: Schema = {}
        if cls._required:
            more["required"] = [key.name for key in cls._required]
        if cls.free_prefix:
            more["patternProperties"] = {f"^{cls.free_prefix}": {}}
        properties = cls.properties(given)
        return (record if or_scalar else mapping)(properties, properties, **more)


class Raw(Key[Any]):
    """A value as it was written, or None, for a reader that checks it by itself."""

    def __init__(self, meaning: str, schema: Schema | None = None, *, required: bool = False, example: str = ""):
        super().__init__(meaning, required=required, example=example)
        self._schema = schema or {}

    def read(self, fields: Fields) -> Any:
        return fields.data.get(self.name)

    def schema(self) -> Schema:
        return self._schema


class Text(Key[str]):
    def __init__(self, meaning: str, default: str = "", *, required: bool = False, example: str = "") -> None:
        super().__init__(meaning, required=required, example=example)
        self.default = default

    def read(self, fields: Fields) -> str:
        return fields.text(self.name, self.default)

    def schema(self) -> Schema:
        return {"default": self.default} if self.default else {}


class Matching(Text):
    """Text that must match a pattern. `wanted` says in words what that is."""

    def __init__(self, meaning: str, pattern: re.Pattern[str], wanted: str, example: str, *, required: bool = False):
        super().__init__(meaning, required=required, example=example)
        self._pattern = pattern
        self._wanted = wanted

    def read(self, fields: Fields) -> str:
        text = fields.text(self.name)
        if text and not self._pattern.fullmatch(text):
            fields.wrong(self.name, self._wanted, self.example)
            return ""
        return text


class Choice(Text):
    def __init__(self, meaning: str, choices: Collection[str], default: str = "") -> None:
        super().__init__(meaning, default)
        self._choices = choices

    def read(self, fields: Fields) -> str:
        return fields.choice(self.name, self._choices, self.default)

    def schema(self) -> Schema:
        return super().schema() | {"enum": [*self._choices, None]}


class Boolean(Key[bool]):
    def __init__(self, meaning: str, default: bool = False) -> None:
        super().__init__(meaning)
        self._default = default

    def read(self, fields: Fields) -> bool:
        return fields.boolean(self.name, self._default)

    def schema(self) -> Schema:
        return {"examples": [not self._default, self._default]}


class Integer(Key[int]):
    def __init__(
        self,
        meaning: str,
        default: int = 0,
        *,
        least: int = 0,
        most: int = LARGEST_INTEGER,
        required: bool = False,
        example: str = "",
    ) -> None:
        super().__init__(meaning, required=required, example=example)
        self._default = default
        self._least = least
        self._most = most

    def read(self, fields: Fields) -> int:
        return fields.integer(self.name, self._default, self._least, self._most, self.example)

    def schema(self) -> Schema:
        schema: Schema = {"minimum": self._least, "maximum": self._most}
        if self._default and not self.required:
            schema["default"] = self._default
        return schema


class Seconds(Key[float]):
    def __init__(self, meaning: str, default: float) -> None:
        super().__init__(meaning)
        self._default = default

    def read(self, fields: Fields) -> float:
        return fields.seconds(self.name, self._default)

    def schema(self) -> Schema:
        return {"default": self._default}


class Names(Key[list[str]]):
    """A list of texts without repeats. One alone needs no brackets."""

    def read(self, fields: Fields) -> list[str]:
        return fields.names(self.name)


class Texts(Key[dict[str, str]]):
    """A mapping of texts."""

    def read(self, fields: Fields) -> dict[str, str]:
        return fields.texts(self.name)

    def schema(self) -> Schema:
        return named({})


class Free(Key[Fields]):
    """A mapping whose keys the user chooses."""

    def read(self, fields: Fields) -> Fields:
        return fields.child(self.name)

    def schema(self) -> Schema:
        return named({})


class Child(Key[S]):
    """An inner section. Look for the key first if the section has required keys and may be left out."""

    def __init__(self, meaning: str, section: type[S]) -> None:
        super().__init__(meaning)
        self._section = section

    def read(self, fields: Fields) -> S:
        return self._section.under(fields, self.name)

    def schema(self) -> Schema:
        return self._section.schema()


class TextOrChild(Key[str | S]):
    """An inner section, or text in its place."""

    def __init__(self, meaning: str, section: type[S]) -> None:
        super().__init__(meaning)
        self._section = section

    def read(self, fields: Fields) -> str | S:
        if isinstance(fields.data.get(self.name), dict):
            return self._section.under(fields, self.name)
        return fields.text(self.name)

    def schema(self) -> Schema:
        return self._section.schema(or_scalar=True)


class Named(Key[Iterator[tuple[str, S]]]):
    """Sections under names that the user chooses. `what` is what a message calls one, such as `pool {name}`."""

    def __init__(self, meaning: str, section: type[S], what: str) -> None:
        super().__init__(meaning)
        self._section = section
        self._what = what

    def read(self, fields: Fields) -> Iterator[tuple[str, S]]:
        is_top_level = fields.what == SITE_FILE
        entries = fields.child(self.name, what=f"'{self.name}'" if is_top_level else "")
        for name in entries.data:
            yield name, self._section.under(entries, name, self._what.format(name=name))

    def schema(self) -> Schema:
        return named(self._section.schema())


class Listed(Key[Iterator[S]]):
    """A list of sections. `what` is what a message calls one, such as `a volume of {parent}`.

    With `short_for`, a scalar stands for a section that has only that key.
    """

    def __init__(self, meaning: str, section: type[S], what: str, *, short_for: str = "", example: str = "[A, B]"):
        super().__init__(meaning, example=example)
        self._section = section
        self._what = what
        self._short_for = short_for

    def read(self, fields: Fields) -> Iterator[S]:
        what = self._what.format(parent=fields.what)
        for item, at in fields.items(self.name, self.example):
            is_short = self._short_for and not isinstance(item, dict | list | tuple)
            yield self._section({self._short_for: item} if is_short else item, what, at, fields.faults)

    def schema(self) -> Schema:
        return listed(self._section.schema(or_scalar=bool(self._short_for)))
