"""Checking a task's arguments against its driver's keys, once their links are evaluated. No message shows a value."""

import re
from collections.abc import Callable
from typing import Any

from moorage.base.errors import suggest
from moorage.base.fields import as_seconds, kind_of
from moorage.base.scalars import as_boolean
from moorage.tasks.remote.declaration import TEXT, Args, Refused, Shape, TaskDriver, Type, list_of, matching
from moorage.views.language.scope import LinkError

READY_TIMEOUT = 60.0
READY_KEYS = ("tcp", "http", "command", "timeout")

_MODE = matching(r"(0o|0)?[0-7]{3,4}", "three or four octal digits", '"0644"')
_COUNT = matching(r"[0-9]{1,3}", "a whole number below 1000", "3")
_URL = matching(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", "given a URL under http", "{http: 'http://localhost:8080/'}")


class Misshapen(LinkError):
    """A value does not fit its key. The message follows the key's name, as in "must be text"."""


def checked(shape: Shape, value: Any) -> Any:
    """The value as the driver gets it. In a list, a list that a link gave is spliced."""
    if shape.many:
        single = shape._replace(many=False)
        return [checked(single, inner) for item in _as_list(value) for inner in _as_list(item)]
    converted = _CONVERTERS[shape.type](value)
    if shape.pattern and not re.fullmatch(shape.pattern, converted):
        raise Misshapen(f"must be {shape.wanted}", f"write it as in {shape.example}")
    return converted


def completed(driver: TaskDriver, args: Args) -> Args:
    """The arguments with their defaults, and with what the driver derives from them."""
    defaults = {name: key.default for name, key in driver.keys.items() if key.default is not None}
    try:
        return driver.complete(defaults | args)
    except Refused as refused:
        raise LinkError(refused.message, refused.cure) from None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _content(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise Misshapen(f"must be text, but is {kind_of(value)}", "convert it, for example with | tojson")
    return str(value)


def _text(value: Any) -> str:
    if "\0" in (written := _content(value)):
        raise Misshapen("holds a NUL character", "remove it")
    return written


def _boolean(value: Any) -> bool:
    if (truth := as_boolean(_text(value))) is None:
        raise Misshapen("must be true or false", "write one of them")
    return truth


def _seconds(value: Any) -> float:
    if (number := as_seconds(_text(value))) is None:
        raise Misshapen("must be a number of seconds above zero, or a time such as 5m", "write it as in 90")
    return number


def _command(value: Any) -> list[str]:
    words = checked(list_of(TEXT), value) if isinstance(value, list) else []
    if not words or not words[0]:
        raise Misshapen("must be a list: the program, then its arguments", "for a shell, write [sh, -c, '…']")
    return words


def _environment(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in value):
        raise Misshapen("must be a mapping from variables' names to texts", "write it as in {LANG: C}")
    return {name: _text(item) for name, item in value.items()}


def _readiness(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() & READY_KEYS[:3]:
        raise Misshapen("must have tcp, http or command", "write it as in {tcp: 8080}")
    for key in value.keys() - READY_KEYS:
        raise Misshapen(f"has the unknown key '{key}'", suggest(key, READY_KEYS))
    converters = {"tcp": _endpoint, "http": _url, "command": _command, "timeout": _seconds}
    return {"timeout": READY_TIMEOUT} | {key: converters[key](item) for key, item in value.items()}


def _url(value: Any) -> str:
    return str(checked(_URL, value))


def _endpoint(value: Any) -> list[Any]:
    host, _, port = _text(value).rpartition(":")
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        raise Misshapen("must be given PORT or HOST:PORT under tcp", "write it as in {tcp: 8080}")
    return [host.strip("[]") or "localhost", int(port)]


_CONVERTERS: dict[Type, Callable[[Any], Any]] = {
    Type.TEXT: _text,
    Type.CONTENT: _content,
    Type.PATH: _text,
    Type.BOOLEAN: _boolean,
    Type.COUNT: lambda value: int(checked(_COUNT, value)),
    Type.SECONDS: _seconds,
    Type.MODE: lambda value: int(checked(_MODE, value), 8),
    Type.COMMAND: _command,
    Type.ENVIRONMENT: _environment,
    Type.READINESS: _readiness,
}
