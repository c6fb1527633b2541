"""A request's query and body, within limits of size, depth and time."""

import asyncio
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import ClientDisconnect, Request

from moorage.server.problems import malformed

DEEPEST = 64
_BODY_DEADLINE = 60
_MOST_PARAMETERS = 32
_LONGEST_QUOTE = 300
_SEE = "see /v1/openapi.json"


@lru_cache(maxsize=128)
def read_query(text: bytes, shape: Any) -> Any:
    try:
        pairs = parse_qsl(text.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except ValueError:
        raise malformed("the query is not UTF-8, or has too many parameters", _SEE) from None
    if len(given := dict(pairs)) < len(pairs):
        raise malformed("the query gives a parameter twice", "give each once")
    return converted(given, shape, "the query", strict=False)


async def receive(request: Request, largest: int) -> bytes:
    size = f"{largest >> 20} MiB" if largest >> 20 else f"{largest >> 10} KiB"
    too_large = malformed(f"the body is larger than {size}", "send it in parts", 413)
    if int(request.headers.get("content-length", 0)) > largest:
        raise too_large
    data = bytearray()
    try:
        async with asyncio.timeout(_BODY_DEADLINE):
            async for chunk in request.stream():
                data += chunk
                if len(data) > largest:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise malformed(f"the body did not arrive whole within {_BODY_DEADLINE} s", "send it again", 408) from None
    if data and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise malformed("the body must be JSON", "send the header 'Content-Type: application/json'", 415)
    return bytes(data)


def read_body(data: bytes, shape: Any) -> Any:
    too_deep = malformed(f"the body is nested more than {DEEPEST} deep", "flatten it")
    try:
        given = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError:
        raise malformed("the body is not UTF-8", "encode it so") from None
    except msgspec.DecodeError as error:
        raise malformed(f"the body is not valid JSON ({error})", "correct it") from None
    level = [given]
    for _ in range(DEEPEST + 1):
        inner = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
        if not (level := [value for values in inner for value in values]):
            return converted(given, shape, "the body")
    raise too_deep


def converted(given: Any, shape: Any, what: str, *, strict: bool = True) -> Any:
    try:
        return msgspec.convert(given, shape, strict=strict)
    except msgspec.ValidationError as error:
        raise malformed(f"{what} is not valid: {str(error)[:_LONGEST_QUOTE]}", _SEE) from None
