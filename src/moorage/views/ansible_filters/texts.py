"""Texts: truth, digests, encodings, paths, URLs and comments."""

import base64
import hashlib
import posixpath
import shlex
import urllib.parse
import uuid
from typing import Any

from moorage.views.language.scope import MAX_SIZE, too_large

_UUID_NAMESPACE = "361e6d51-faec-444a-9079-341386da8e2e"
_URL_PARTS = ("fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username")
_COMMENT_STYLES = {
    "plain": ("", "# ", ""),
    "erlang": ("", "% ", ""),
    "c": ("", "// ", ""),
    "cblock": ("/*", " * ", " */"),
    "xml": ("<!--", " - ", "-->"),
}


def to_bool(value: Any) -> bool:
    if isinstance(value, str):
        return value.lower() in ("yes", "on", "true", "1")
    return bool(value == 1)


def is_truthy(value: Any, convert_bool: bool = False) -> bool:
    if convert_bool and isinstance(value, str) and value.lower().strip() in ("n", "no", "off", "0", "false", "f"):
        return False
    return bool(value)


def is_falsy(value: Any, convert_bool: bool = False) -> bool:
    return not is_truthy(value, convert_bool)


def ternary(value: Any, true_val: Any, false_val: Any, none_val: Any = None) -> Any:
    if value is None and none_val is not None:
        return none_val
    return true_val if value else false_val


def _encoded(value: Any, encoding: str = "utf-8") -> bytes:
    if isinstance(value, bytes):
        return value
    _check_encoding(encoding)
    return str(value).encode(encoding, "surrogateescape")


def _check_encoding(encoding: str) -> None:
    # Their work grows with the square of the text.
    if str(encoding).lower().strip() in ("punycode", "idna"):
        raise ValueError(f"'{encoding}' is not an encoding of text")


def digest(data: Any, hashtype: str = "sha1") -> str:
    return hashlib.new(hashtype, _encoded(data)).hexdigest()


def b64encode(string: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    encode = base64.urlsafe_b64encode if urlsafe else base64.b64encode
    return encode(_encoded(string, encoding)).decode()


def b64decode(string: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    _check_encoding(encoding)
    decode = base64.urlsafe_b64decode if urlsafe else base64.b64decode
    return decode(_encoded(string)).decode(encoding, "surrogateescape")


def to_uuid(string: Any, namespace: str = _UUID_NAMESPACE) -> str:
    return str(uuid.uuid5(uuid.UUID(namespace), str(string)))


def quote(value: Any) -> str:
    return shlex.quote("" if value is None else str(value))


def path_join(paths: str | list[str]) -> str:
    return paths if isinstance(paths, str) else posixpath.join(*paths)


def relpath(path: str, start: str = "") -> str:
    if not start or posixpath.isabs(path) != posixpath.isabs(start) or ".." in start.split("/"):
        raise ValueError("relpath would depend on the current directory: give it a start, and make both paths absolute")
    return posixpath.relpath(posixpath.join("/", path), posixpath.join("/", start))


def urlsplit(value: str, query: str = "") -> Any:
    url = urllib.parse.urlsplit(value)
    if query and query not in _URL_PARTS:
        raise ValueError(f"a URL has no part '{query}', only {', '.join(_URL_PARTS)}")
    return getattr(url, query) if query else {part: getattr(url, part) for part in _URL_PARTS}


def urldecode(string: str) -> str:
    return urllib.parse.unquote_plus(string)


def is_uri(value: Any, schemes: list[str] | None = None) -> bool:
    try:
        scheme = urllib.parse.urlparse(value).scheme
    except (ValueError, AttributeError, TypeError):
        return False
    # As in Ansible, a relative reference counts.
    return not schemes or scheme in schemes


def is_url(value: Any, schemes: list[str] | None = None) -> bool:
    if not is_uri(value, schemes):
        return False
    url = urllib.parse.urlparse(value)
    return bool(url.netloc) or url.scheme == "file"


def comment(text: str, style: str = "plain", **options: Any) -> str:
    if style not in _COMMENT_STYLES:
        raise ValueError(f"the style of a comment is one of {', '.join(_COMMENT_STYLES)}")
    beginning, decoration, end = _COMMENT_STYLES[style]
    beginning = options.get("beginning", beginning)
    decoration = options.get("decoration", decoration)
    end = options.get("end", end)
    newline = options.get("newline", "\n")
    prefix = options.get("prefix", decoration.rstrip())
    postfix = options.get("postfix", decoration.rstrip())
    above, below = int(options.get("prefix_count", 1)), int(options.get("postfix_count", 1))
    lines = text.count(newline) + max(above, 0) + max(below, 0)
    if lines * len(decoration + prefix + postfix + newline + " ") > MAX_SIZE:
        raise too_large()
    head = beginning + newline if beginning else ""
    if prefix:
        head += (prefix if prefix == newline else prefix + newline) * above
    body = decoration + text.replace(newline, newline + decoration)
    body = body.replace(decoration + newline, decoration.rstrip() + newline)
    return str(head + body + (newline + postfix) * below + (newline + end if end else ""))
