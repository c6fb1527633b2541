"""The two values that are not plain data: one that must not be shown, and one that is not known yet."""

import re
from collections.abc import Callable, Hashable
from typing import Any

import msgspec

MASK = "<secret>"
_UNOPENED: Any = object()
_PRIVATE_KEY = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----"


class Secret:
    """A value that prints as `<secret>`. One that came from a store is decrypted only when it is needed."""

    __slots__ = ("_open", "_value", "token")

    def __init__(self, value: Any) -> None:
        self._value = value
        self._open: Callable[[bytes], Any] | None = None
        self.token = b""

    @classmethod
    def sealed(cls, token: bytes, opener: Callable[[bytes], Any]) -> "Secret":
        secret = cls(_UNOPENED)
        secret.token, secret._open = token, opener
        return secret

    def reveal(self) -> Any:
        if self._value is _UNOPENED and self._open:
            self._value = self._open(self.token)
        return self._value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Secret):
            return False
        if self.token and self.token == other.token:
            return True
        return same(self.reveal(), other.reveal())

    def __repr__(self) -> str:
        return MASK


class Pending:
    """A value that cannot be known yet, and what will produce it."""

    __slots__ = ("producer",)

    def __init__(self, producer: str) -> None:
        self.producer = producer

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pending) and self.producer == other.producer

    def __repr__(self) -> str:
        return f"<pending: {self.producer}>"


def same(a: Any, b: Any) -> bool:
    """Equality as a rendered file would see it: unlike `==`, it tells 1 from 1.0 and true, and minds key order."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) is dict:
        return list(a) == list(b) and all(map(same, a.values(), b.values()))
    if type(a) is list:
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, msgspec.Struct):
        return all(map(same, msgspec.structs.astuple(a), msgspec.structs.astuple(b)))
    return bool(a == b)


def identity_of(value: Any) -> Hashable:
    """A key that is quick to make, and that only values which are `same` share. Keep the value alive beside it."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    return (value,) if kind is int else id(value)


def holds_a_private_key(value: Any) -> bool:
    """Whether there is one in PEM in a file's bytes, or in any text of a value."""
    if isinstance(value, str):
        return "PRIVATE KEY" in value and re.search(_PRIVATE_KEY, value) is not None
    if isinstance(value, dict | list):
        return any(map(holds_a_private_key, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bytes) and holds_a_private_key(value.decode("latin-1"))


def revealed(value: Any) -> Any:
    return value.reveal() if type(value) is Secret else value


def shown(value: Any, *, reveal: bool = False) -> Any:
    """A setting's value as plain data for output."""
    if type(value) is Secret:
        return value.reveal() if reveal else MASK
    if type(value) is Pending:
        return {"pending": value.producer}
    return value
