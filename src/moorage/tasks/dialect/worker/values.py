"""The values that are not data, and how any value becomes text."""

from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.runtime import TemplateReference
from jinja2.utils import missing

from moorage.base.errors import suggest
from moorage.base.fields import kind_of
from moorage.tasks.dialect.mappings import Fetched, path_of
from moorage.views.language.scope import LinkError

Place = tuple[str, int]
"""A file, and a line of it."""


class Undefined(jinja2.StrictUndefined):
    """It passes through attributes, filters, tests and calls, so that a `default` after any of them catches it."""

    __slots__ = ("_place",)

    def __init__(self, hint: str | None = None, obj: Any = missing, name: Any = None, exc: Any = None) -> None:
        self._undefined_hint = hint
        self._undefined_obj = obj
        self._undefined_name = name
        self._place: Place | None = None

    @property
    def _undefined_exception(self) -> Any:  # type: ignore[override]
        return lambda message: UndefinedError(self)

    @property
    def _undefined_message(self) -> str:
        return ""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: Any) -> Any:
        return self

    def __repr__(self) -> str:
        raise UndefinedError(self)


class UndefinedError(jinja2.UndefinedError):
    def __init__(self, value: Undefined) -> None:
        super().__init__("a value is undefined")
        self.value = value

    @property
    def place(self) -> Place | None:
        return self.value._place

    @property
    def variable(self) -> tuple[Any, ...]:
        """The path of the variable that is missing, if it is a variable."""
        holder, name = self.value._undefined_obj, self.value._undefined_name
        if self.value._undefined_hint:
            return ()
        if isinstance(holder, Fetched):
            return (*path_of(holder), name if isinstance(name, str) else kind_of(name))
        return (name,) if holder is missing else ()

    def explained(self) -> LinkError:
        holder, name = self.value._undefined_obj, self.value._undefined_name
        if hint := self.value._undefined_hint:
            return LinkError(hint.rstrip("."), "give it a value, or use | default(…)")
        if path := self.variable:
            return LinkError(f"{path[0]}{''.join(f'[{key!r}]' for key in path[1:])} is undefined")
        if isinstance(holder, Mapping):
            cure = suggest(str(name), map(str, holder)) if holder else "use | default(…)"
            return LinkError(f"there is no key '{name}'", cure)
        if isinstance(holder, TemplateReference):
            return LinkError(
                f"there is no block '{name}', which is what self.{name} means", f"for a setting, write {name}"
            )
        return LinkError(f"cannot read '{name}' of a value that is {kind_of(holder)}", "check the path")


def noted(value: Undefined, place: Place | None) -> Undefined:
    """The value, which from now on remembers where it was first used."""
    value._place = value._place or place
    return value


class _Omit:
    def __repr__(self) -> str:
        return "<<Omit>>"


OMIT = _Omit()


class Masked(str):
    """In a preview, text in which something is masked. What is computed from it cannot be known."""

    __slots__ = ()


def concat(parts: Iterable[Any]) -> Any:
    """Nothing gives None, and a lone value keeps its type. That holds for a template, a macro and a `set` block."""
    kept = [part for part in parts if part is not None]
    if len(kept) < 2:
        return kept[0] if kept else None
    try:
        text = "".join([part if type(part) is str else as_text(part) for part in kept])
    except UndefinedError as error:
        return error.value
    return Masked(text) if Masked in map(type, kept) else text


def as_text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    if value is OMIT or value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, TemplateModule):
        return as_text(concat(value._body_stream))
    return str(_printable(value))


def _printable(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if type(value) is Undefined:
        raise UndefinedError(value)
    if isinstance(value, list) or type(value) is tuple:
        return [_printable(item) for item in value if item is not OMIT]
    if isinstance(value, Mapping):
        return {key: _printable(item) for key, item in value.items() if item is not OMIT}
    if callable(value) and not isinstance(value, jinja2.Undefined):
        name = getattr(value, "__name__", "it")
        raise LinkError(f"'{name}' is a function, and not a value", f"call it, or for a key, write ['{name}']")
    return value
