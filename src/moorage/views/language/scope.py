"""What an evaluation sees, and the ways in which it can stop short."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from moorage.base.errors import suggest
from moorage.base.fields import kind_of
from moorage.base.values import MASK, Pending, Secret

MAX_STEPS = 2_000_000
MAX_SIZE = 16 << 20
_MAX_DEPTH = 64
VIEW_LOSES_HOST = "if this is a view, note that a setting keeps it without 'host', so read that in the link itself"


class LinkError(Exception):
    """`line` counts from the start of the link's text."""

    def __init__(self, message: str, cure: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.message, self.cure, self.line = message, cure, line


class Missing(LinkError):
    """What `default` and `is defined` catch, unless the name can never resolve."""

    never = False


class MissingAttribute(Missing):
    """`name` is written in the link, so it can be told even when the link has read a secret."""

    name = ""


class NoValue(Missing):
    """An optional setting was read that has no value. Unlike a name that a view does not have, it can be guarded."""


class Overrun(LinkError):
    """A limit was passed. That takes seconds to find, so the link is not tried on the other hosts."""


class FileError(LinkError):
    """A fault in another file than the link's own, which that includes."""

    def __init__(self, message: str, cure: str = "", line: int = 0, file: str = "") -> None:
        super().__init__(message, cure, line)
        self.file = file


class Withheld(BaseException):
    """A value was read that is pending or broken, or secret in a preview. No `except Exception` may swallow this."""

    def __init__(self, value: Pending | Secret) -> None:
        self.value = value

    @property
    def text(self) -> str:
        return MASK if type(self.value) is Secret else repr(self.value)


BROKEN = Pending("a setting with a fault")
"""Stands for a value whose fault has been reported, so that what links to it reports no more."""

VARIES: Any = object()
"""Stands for what a name means where that may differ on every host."""

CALLING = "| "
"""Starts the name of a reference to a filter or a test. No variable can be named so."""


class Reference(NamedTuple):
    """`name.attribute` as written in a link; for `members('x')`, the attribute is `x`."""

    name: str
    attribute: str | None
    line: int = 1
    guarded: bool = False
    local: bool = False
    """The link also has a variable of this name."""
    keys: tuple[str, ...] = ()
    """The keys that are written after the attribute, where it is guarded."""

    @property
    def calls(self) -> str:
        """For a filter or a test that is not built in, which of the two it is. The attribute is then its name."""
        return self.name.removeprefix(CALLING) if self.name.startswith(CALLING) else ""


class Scope:
    """Subclasses say what the names mean."""

    def __init__(self) -> None:
        self.preview = False
        self.secret = False
        self.steps = 0.0
        self.variables: dict[str, Any] = {}
        self.shared: dict[Any, Any] | None = None
        """Where parts of templates keep their results, for scopes that differ only in what `source_of` gives."""

    def read(self, name: str, attribute: str | None) -> Any:
        raise NotImplementedError

    def source_of(self, name: str, attribute: str | None) -> Any:
        """The stored value that decides what `read` gives, or `VARIES`."""
        return VARIES

    def filter_code(self) -> Any:
        """The code of the component's own filters, as data."""
        return {}

    def open(self, value: Any) -> Any:
        """A setting's value as plain data."""
        if type(value) is Secret:
            if self.preview:
                raise Withheld(value)
            self.secret = True
            return value.reveal()
        if type(value) is Pending:
            raise Withheld(value)
        return value

    def spend(self, steps: float) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Overrun(f"this takes more than {MAX_STEPS:,} steps", "simplify it, or use a translator")


Expression = Callable[[Scope], Any]


CURRENT = ContextVar[Scope | None]("scope", default=None)
"""Whose link is being evaluated. Jinja's filters call ours, and cannot pass that on."""


def spend(steps: float) -> None:
    if scope := CURRENT.get():
        scope.spend(steps)


def too_large() -> LinkError:
    return Overrun("the result is too large", f"keep it under {MAX_SIZE >> 20} MiB and {_MAX_DEPTH} levels")


def lookup(value: Any, key: Any) -> Any:
    """`value.key` or `value[key]`. Only data can be reached: never a Python attribute."""
    if type(value) is dict or isinstance(value, Mapping):
        try:
            return value[key]
        except (KeyError, TypeError):
            raise missing_key(value, key) from None
    if isinstance(value, list | tuple | str) and type(key) is int:
        if -len(value) <= key < len(value):
            return value[key]
        cure = "count from 0" if value else "find why it is empty, or use | default(…)"
        raise Missing(f"there is no item {key} in {kind_of(value)} of length {len(value)}", cure)
    if isinstance(key, str) and key in getattr(value, "_fields", ()):
        return getattr(value, key)
    raise Missing(f"cannot read '{key}' of a value that is {kind_of(value)}", "check the path")


def attribute_of(value: Any, name: str) -> Any:
    """`value.name`, as written in a link."""
    try:
        return lookup(value, name)
    except NoValue:
        raise
    except Missing as missing:
        error = MissingAttribute(missing.message, missing.cure, missing.line)
        error.name = name
        error.never = has_fixed_keys(value)
        if name == "host" and type(value) is dict:
            error.cure = VIEW_LOSES_HOST
        raise error from None


def has_fixed_keys(value: Any) -> bool:
    """Whether its keys are declared, as a view's and a host's are, so that any other is a mistake."""
    return hasattr(value, "missing")


def missing_key(mapping: Mapping[Any, Any], key: Any) -> Missing:
    if explain := getattr(mapping, "missing", None):
        missing: Missing = explain(str(key))
        return missing
    if not isinstance(key, str) and str(key) in mapping:
        return Missing(f"there is no key {key}, only the text '{key}'", "quote it, or pass it through | string")
    return Missing(f"there is no key '{key}'", suggest(str(key), map(str, mapping)) if mapping else "use | default(…)")


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is int:
        return str(_scalar(value))
    if value is None:
        raise LinkError("an empty value cannot be written into text", "use | default('', true)")
    return str(plain(value))


def plain(value: Any) -> Any:
    """A copy of a value that is sure to be JSON data of a bounded size."""
    size = 0

    def convert(item: Any, depth: int) -> Any:
        nonlocal size
        size += len(item) + 1 if isinstance(item, str) else 8
        if size > 4 * MAX_SIZE or depth > _MAX_DEPTH:
            raise too_large()
        if isinstance(item, Mapping):
            spend(len(item) * (4 + depth) / 16)
            size += sum(len(key) for key in item if isinstance(key, str))
            return {_key(key): convert(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, list | tuple | range):
            spend(len(item) * (4 + depth) / 16)
            return [convert(inner, depth + 1) for inner in item]
        return _scalar(item)

    converted = convert(value, 0)
    if size > 4096:
        spend(size / 256)
    return converted


def _key(key: Any) -> str:
    if isinstance(key, str) or type(key) is int:
        return str(_scalar(key))
    raise LinkError(f"a key must be text, but is {kind_of(key)}", "convert it to text")


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        if not value.isascii() and value.encode(errors="replace").decode() != value:
            raise LinkError("the text is not valid Unicode", "encode it, for example in base64")
        return str.__str__(value) if type(value) is str else "".join(value)
    if value is None or type(value) is bool:
        return value
    if type(value) in (int, float):
        if not -(1 << 63) <= value < 1 << 64 and (type(value) is int or value - value != 0):
            raise LinkError("the number is not finite, or does not fit in 64 bits", "write it as text")
        return value
    if fail := getattr(value, "_fail_with_undefined_error", None):
        fail()
    raise LinkError(f"a {type(value).__name__} is not data", "use text, numbers, booleans, lists and mappings")


def written(expression: Expression, line: int) -> Expression:
    """An expression as text. In a preview, what is secret or pending says so, and the rest is shown."""

    def run(scope: Scope) -> str:
        try:
            value = expression(scope)
            return value if type(value) is str else as_text(value)
        except LinkError as error:
            error.line = error.line or line
            raise
        except Withheld as withheld:
            if not scope.preview:
                raise
            return withheld.text

    return run
