"""Data that its author probably meant as a link."""

import re
from collections.abc import Mapping
from typing import Any

from moorage.views.model import RESERVED, Template

_MARKUP = re.compile(r"\{[{%]([^{}]{0,1000})")
_NAME = re.compile(r"(?<![\w.])(\w+)[.(\[]")
_FIRST_WORD = re.compile(r"-? *(\w*)")
TWO_MEANINGS = "holds Jinja, which Ansible would compute and a site would use as text"


def holds_jinja(value: Any) -> bool:
    """Whether a value holds `{{ … }}` or `{% … %}`. A secret is taken as it is."""
    if isinstance(value, str):
        return "}}" in value.partition("{{")[2] or "%}" in value.partition("{%")[2]
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and any(map(holds_jinja, value))


def looks_like_a_link(value: Any, component: str, templates: Mapping[str, Template]) -> bool:
    """Whether a value holds `{{ … }}` with a name of this site. A template for another program does not count."""
    if isinstance(value, str):
        return "{" in value and any(_is_ours(inner, component, templates) for inner in _MARKUP.findall(value))
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and any(looks_like_a_link(item, component, templates) for item in value)


def _is_ours(expression: str, component: str, templates: Mapping[str, Template]) -> bool:
    if (first := _FIRST_WORD.match(expression)) and first[1] in templates[component].settings:
        return True
    return any(name in RESERVED or name in templates for name in _NAME.findall(expression))
