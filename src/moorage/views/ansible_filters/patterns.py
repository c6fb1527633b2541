"""Regular expressions in Python's syntax, run by an engine that can be stopped."""

import re
import time
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from moorage.views.language.scope import MAX_SIZE, Overrun, spend, too_large

_SECONDS = 2.0
_STEPS_A_SECOND = 1_000_000
_LONGEST = 20_000
_MOST_REPEATS = 100_000
_SET_OR_BRACE = re.compile(r"\\N\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?![0-9,]*\})", re.DOTALL)
_GROUP = re.compile(r"\\g<(\S+)>|\\([0-9]+)")


def _literally(found: re.Match[str]) -> str:
    """The engine has POSIX classes and fuzzy matching, where Python's own sees plain brackets and braces."""
    token = found[0]
    if token == "{":
        return r"\{"
    if token.startswith("["):
        return "[" + re.sub(r"(\\.)|\[", lambda inner: inner[1] or r"\[", token[1:])
    return token


def _unrolled(tree: Any) -> int:
    """The size of a parsed pattern once its counted repeats are written out, as the engine writes them."""
    if isinstance(tree, tuple) and len(tree) == 2 and str(tree[0]).endswith("_REPEAT"):
        least, _, body = tree[1]
        return int(max(least, 1) * _unrolled(body))
    if isinstance(tree, tuple | list) or hasattr(tree, "getwidth"):
        return max(1, sum(map(_unrolled, tree)))
    return 0


@lru_cache(maxsize=512)
def _compiled(pattern: str, ignorecase: bool, multiline: bool) -> Any:
    import regex

    if len(pattern) > _LONGEST:
        raise too_large()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = re._parser.parse(pattern)  # type: ignore[attr-defined]
        if _unrolled(tree) > _MOST_REPEATS:
            raise too_large()
        flags = (regex.IGNORECASE if ignorecase else 0) | (regex.MULTILINE if multiline else 0)
        return regex.compile(_SET_OR_BRACE.sub(_literally, pattern), flags | regex.VERSION0)
    except (re.error, regex.error) as error:
        raise ValueError(f"the regular expression is not valid: {error}") from None


def _run(pattern: Any, ignorecase: Any, multiline: Any, use: Callable[[Any], Any]) -> Any:
    """How long a match takes cannot be told beforehand, so it is the one thing that is charged by the clock."""
    import regex

    if not isinstance(pattern, str):
        raise TypeError("a regular expression must be text")
    started = time.thread_time()
    try:
        result = use(_compiled(pattern, bool(ignorecase), bool(multiline)))
    except TimeoutError:
        cure = "simplify it: a repeat inside a repeat, as in (a+)+, is the usual cause"
        raise Overrun(f"a regular expression takes more than {_SECONDS:g} seconds", cure) from None
    except regex.error as error:
        raise ValueError(f"the replacement is not valid: {error}") from None
    spend((time.thread_time() - started) * _STEPS_A_SECOND)
    return result


def regex_replace(
    value: Any = "",
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
    mandatory_count: int = 0,
) -> str:
    if not isinstance(replacement, str):
        raise TypeError("the replacement must be text")
    size, groups = 0, replacement.count("\\")

    def expand(found: Any) -> str:
        nonlocal size
        if groups * len(found.string) > MAX_SIZE and groups * max(map(len, (found[0], *found.groups("")))) > MAX_SIZE:
            raise too_large()
        text: str = found.expand(replacement) if groups else replacement
        size += len(text)
        if size > MAX_SIZE:
            raise too_large()
        return text

    def replace(compiled: Any) -> Any:
        return compiled.subn(expand, str(value), count, timeout=_SECONDS)

    result, made = _run(pattern, ignorecase, multiline, replace)
    if mandatory_count and made != mandatory_count:
        raise ValueError(f"the pattern should match {mandatory_count} times, and matches {made} times")
    return str(result)


def regex_findall(value: Any, regex: str, multiline: bool = False, ignorecase: bool = False) -> list[Any]:
    def find(compiled: Any) -> list[Any]:
        results: list[Any] = []
        size = 0
        for found in compiled.finditer(str(value), timeout=_SECONDS):
            groups = found.groups("") or (found[0],)
            size += sum(map(len, groups)) + 8 * len(groups)
            if size > MAX_SIZE:
                raise too_large()
            results.append(groups if len(groups) > 1 else groups[0])
        return results

    return list(_run(regex, ignorecase, multiline, find))


def regex_search(value: Any, regex: str, *groups: str, ignorecase: bool = False, multiline: bool = False) -> Any:
    wanted: list[str | int] = []
    for group in groups:
        if not (named := _GROUP.match(group)):
            raise ValueError(r"a group is named as in '\\1' or '\\g<name>'")
        wanted.append(named[1] or int(named[2]))
    found = _run(regex, ignorecase, multiline, lambda compiled: compiled.search(str(value), timeout=_SECONDS))
    if not found:
        return None
    spend(len(wanted) * len(found.string) / 256)
    return [found[group] for group in wanted] if wanted else found[0]


def regex_escape(string: Any, re_type: str = "python") -> str:
    if re_type == "python":
        return re.escape(str(string))
    if re_type == "posix_basic":
        return re.sub(r"[\]\[.^$*\\]", r"\\\g<0>", str(string))
    raise ValueError("re_type must be 'python' or 'posix_basic'")


def matches(
    value: Any = "", pattern: str = "", ignorecase: bool = False, multiline: bool = False, match_type: str = "search"
) -> bool:
    if match_type not in ("search", "match", "fullmatch"):
        raise ValueError("match_type must be 'search', 'match' or 'fullmatch'")

    def attempt(compiled: Any) -> Any:
        return getattr(compiled, match_type)(str(value), timeout=_SECONDS)

    return _run(pattern, ignorecase, multiline, attempt) is not None


def matches_start(value: Any, pattern: str = "", ignorecase: bool = False, multiline: bool = False) -> bool:
    return matches(value, pattern, ignorecase, multiline, "match")
