"""Compiling a link: text with `{{ … }}` in it, or a list or mapping of such texts."""

import re
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from moorage.views.language.scope import (
    CURRENT,
    MAX_SIZE,
    VIEW_LOSES_HOST,
    Expression,
    LinkError,
    Missing,
    MissingAttribute,
    NoValue,
    Reference,
    Scope,
    Withheld,
    attribute_of,
    plain,
    too_large,
    written,
)

# Most links are only paths in text. These need no parser, whose import would take longer than they do.
_PATH = re.compile(
    r"\{\{ *(?!(?:[tT]rue|[fF]alse|[nN]one|not|members)\.)([A-Za-z]\w*(?:\.[A-Za-z_]\w*){1,64}) *\}\}", re.A
)
_MOST_PATHS = 100_000
"""Any more are too many words for a template, and are left to the parser to refuse."""
_MARKUP = re.compile(r"\{[{%#]")


class Link(NamedTuple):
    run: Expression
    references: tuple[Reference, ...]

    def evaluate(self, scope: Scope) -> Any:
        """The value as plain data. Afterwards `scope.secret` says whether a secret went into it."""
        scope.secret, scope.steps = False, 0
        outer = CURRENT.set(scope)
        try:
            return self.run(scope)
        except LinkError as error:
            if not scope.secret:
                raise
            if isinstance(error, NoValue):
                raise NoValue("this reads a setting that has no value", error.cure, error.line) from None
            if isinstance(error, MissingAttribute):
                cure = VIEW_LOSES_HOST if error.name == "host" else "check it; a secret is read, so no more is shown"
                raise Missing(f"there is no key '{error.name}'", cure, error.line) from None
            cure = "check its keys and filters; the cause is not shown, as it could give the secret away"
            raise type(error)("this fails on a secret value", cure, error.line) from None
        finally:
            CURRENT.reset(outer)


def compile_link(value: Any) -> Link:
    """A lone expression keeps its type."""
    if isinstance(value, str):
        return _compile(str(value), typed=True)
    if not isinstance(value, dict | list):
        return Link(lambda scope: value, ())
    links = [compile_link(item) for item in (value.values() if isinstance(value, dict) else value)]
    runs = [_previewed(link.run) for link in links]
    references = tuple(reference for link in links for reference in link.references)
    if isinstance(value, list):
        return Link(lambda scope: [run(scope) for run in runs], references)
    return Link(lambda scope: {key: run(scope) for key, run in zip(value, runs, strict=True)}, references)


def compile_text(text: str) -> Link:
    """The result is always text."""
    return _compile(str(text), typed=False)


@lru_cache(maxsize=4096)
def _compile(text: str, typed: bool) -> Link:
    pieces = _PATH.split(text, _MOST_PATHS)
    if _MARKUP.search(_PATH.sub("{ ", text, _MOST_PATHS)):
        from moorage.views.language.statements import compile_template

        return Link(*compile_template(text, typed=typed))
    paths = [path.split(".") for path in pieces[1::2]]
    lines = list(accumulate((piece.count("\n") for piece in pieces[:-1:2]), initial=1))[1:]
    references = tuple(Reference(path[0], path[1], line) for path, line in zip(paths, lines, strict=True))
    if typed and pieces[::2] == ["", ""]:
        return Link(_lone(_path(*paths[0]), references[0]), references)
    parts = [written(_path(*path), line) for path, line in zip(paths, lines, strict=True)]
    return Link(_joined(pieces[0], list(zip(parts, pieces[2::2], strict=True))), references)


def _path(name: str, attribute: str, *keys: str) -> Expression:
    def run(scope: Scope) -> Any:
        value = scope.read(name, attribute)
        for key in keys:
            value = attribute_of(value, key)
        return value

    return run


def _lone(expression: Expression, reference: Reference) -> Expression:
    # A setting is plain already, and is passed on without a copy, so that many views share one large value.
    return (lambda scope: plain(expression(scope))) if reference.name in ("host", "hosts", "site") else expression


def _joined(start: str, rest: list[tuple[Expression, str]]) -> Expression:
    def run(scope: Scope) -> str:
        text = start
        for part, after in rest:
            text += part(scope) + after
            if len(text) > MAX_SIZE:
                raise too_large()
        if len(text) > 4096:
            scope.spend(len(text) / 256)
        return text

    return run


def _previewed(expression: Expression) -> Expression:
    def run(scope: Scope) -> Any:
        try:
            return expression(scope)
        except Withheld as withheld:
            if not scope.preview:
                raise
            return withheld.text

    return run
