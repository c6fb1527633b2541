"""Parsing a template as Ansible does."""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes

from moorage.tasks.jinja_header import HEADER, read_options
from moorage.views.language.scope import LinkError

_DEFAULTS = {"trim_blocks": True, "extensions": ("jinja2.ext.do", "jinja2.ext.loopcontrols")}
"""Ansible has these extensions only if its configuration names them. They change no template that does without."""
_MUTATING = frozenset("append clear extend insert pop popitem remove reverse setdefault sort update".split())  # noqa: SIM905
"""The methods that change a list or a mapping."""


def without_header(text: str) -> tuple[str, dict[str, Any], int]:
    """A template's body, the options for Jinja, and the number of lines that come before the body."""
    if not text.startswith(HEADER):
        return text, dict(_DEFAULTS), 0
    header, newline, body = text.partition("\n")
    if not newline:
        raise LinkError("nothing follows its #jinja2 line", "end that line", 1)
    return body, _DEFAULTS | read_options(header, quoted_false=False), 1


def changed_by_calls(node: nodes.Node) -> Iterator[str]:
    """The names of the lists and mappings whose methods it calls to change them."""
    for call in node.find_all(nodes.Call):
        if isinstance(holder := call.node, nodes.Getattr) and holder.attr in _MUTATING:
            while isinstance(holder, nodes.Getattr | nodes.Getitem):
                holder = holder.node
            if isinstance(holder, nodes.Name):
                yield holder.name


def has_markup(text: str) -> bool:
    return text.startswith(HEADER) or any(start in text for start in ("{{", "{%", "{#"))


def not_jinja(error: Exception, offset: int) -> LinkError:
    if line := getattr(error, "lineno", 0):
        message = (getattr(error, "message", None) or str(error)).rstrip(".")
        cure = "correct it; for a literal '{{', '{%' or '{#', put the text between {% raw %} and {% endraw %}"
        return LinkError(f"this is not valid Jinja: {message}", cure, line + offset)
    if isinstance(error, AssertionError):
        return LinkError(f"its #jinja2 line cannot be used: {error}", "correct it", 1)
    return LinkError("this is nested too deeply, or holds a number that cannot be read", "simplify it", 1)
