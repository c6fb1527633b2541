"""What a task's argument may be, once its links have been evaluated. No message shows the value."""

import re
from collections.abc import Callable
from typing import Any

from moorage.base.errors import suggest
from moorage.base.fields import as_seconds, kind_of
from moorage.base.scalars import as_boolean
from moorage.views.language.scope import LinkError

Shape = Callable[[Any], Any]

READY_TIMEOUT = 60.0
READY_KEYS = ("tcp", "http", "command", "timeout")


class Misshapen(LinkError):
    """A value does not fit its key. The message follows the key's name, as in "must be text"."""


def content(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise Misshapen(f"must be text, but is {kind_of(value)}", "convert it, for example with | tojson")
    return str(value)


def text(value: Any) -> str:
    if "\0" in (written := content(value)):
        raise Misshapen("holds a NUL character", "remove it")
    return written


def matching(pattern: str, wanted: str, example: str) -> Shape:
    def shape(value: Any) -> str:
        if not re.fullmatch(pattern, written := text(value)):
            raise Misshapen(f"must be {wanted}", f"write it as in {example}")
        return written

    return shape


def choice(*choices: str) -> Shape:
    return matching("|".join(choices), f"one of {', '.join(choices)}", choices[0])


path = matching(r"[^\r\n]+", "a path", "/etc/app.conf")
account = matching(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*\$?", "the name or number of a user or group", "www-data")
unit = matching(r"[A-Za-z0-9_][A-Za-z0-9_.:@\\-]*", "the name of a systemd unit", "nginx")
package = matching(
    r"[A-Za-z0-9]([A-Za-z0-9_+.-]*[A-Za-z0-9_+])?(:[a-z0-9_-]+)?(=[\w.+:~^-]+)?", "NAME or NAME=VERSION", "[nginx]"
)


def mode(value: Any) -> int:
    return int(matching(r"(0o|0)?[0-7]{3,4}", "three or four octal digits", '"0644"')(value), 8)


def count(value: Any) -> int:
    return int(matching(r"[0-9]{1,3}", "a whole number below 1000", "3")(value))


def boolean(value: Any) -> bool:
    if (truth := as_boolean(text(value))) is None:
        raise Misshapen("must be true or false", "write one of them")
    return truth


def seconds(value: Any) -> float:
    if (number := as_seconds(text(value))) is None:
        raise Misshapen("must be a number of seconds above zero, or a time such as 5m", "write it as in 90")
    return number


def several(shape: Shape) -> Shape:
    """A list, in which a list that a link gave is spliced. One alone needs no brackets."""

    def each(value: Any) -> list[Any]:
        items = value if isinstance(value, list) else [value]
        return [shape(inner) for item in items for inner in (item if isinstance(item, list) else [item])]

    return each


def words(value: Any) -> list[str]:
    if not isinstance(value, list) or not (found := several(text)(value)) or not found[0]:
        raise Misshapen("must be a list: the program, then its arguments", "for a shell, write [sh, -c, '…']")
    return list(found)


def environment(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in value):
        raise Misshapen("must be a mapping from variables' names to texts", "write it as in {LANG: C}")
    return {name: text(item) for name, item in value.items()}


def ready(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() & READY_KEYS[:3]:
        raise Misshapen("must have tcp, http or command", "write it as in {tcp: 8080}")
    for key in value.keys() - READY_KEYS:
        raise Misshapen(f"has the unknown key '{key}'", suggest(key, READY_KEYS))
    shapes = {"tcp": _endpoint, "http": _url, "command": words, "timeout": seconds}
    return {"timeout": READY_TIMEOUT} | {key: shapes[key](item) for key, item in value.items()}


_url = matching(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", "given a URL under http", "{http: 'http://localhost:8080/'}")


def _endpoint(value: Any) -> list[Any]:
    host, _, port = text(value).rpartition(":")
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        raise Misshapen("must be given PORT or HOST:PORT under tcp", "write it as in {tcp: 8080}")
    return [host.strip("[]") or "localhost", int(port)]
