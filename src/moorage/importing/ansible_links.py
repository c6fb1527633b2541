"""Rewriting Ansible's templated values as links."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from moorage.importing.model import COMPONENT
from moorage.importing.texts import literal, mapped, texts

TEMPLATE = "\0"
"""The reader puts this before each text that Ansible would compute."""
_HOSTVARS = f"dict(hosts | zip(members('{COMPONENT}')))"
MAGIC = {
    "inventory_hostname": "host.name",
    "inventory_hostname_short": "host.name.split('.')[0]",
    "group_names": "(host.labels | sort(case_sensitive=true))",
    "groups": "site.groups",
    "hostvars": _HOSTVARS,
    "vars": "self",
}
_LOOKUPS = ("lookup", "query", "q")
_STRICTER_FILTERS = ("int", "float", "b64decode", "b64encode", "quote", "flatten")
"""Under these names, a link's filters differ from Ansible's."""
_PRINTED = r"\{\{-? *((?:(?!\}\}).)+?) *-?\}\}"
_CHOICE = re.compile(
    rf"\{{%-? *if ((?:(?!%\}}).)+?) *-?%\}}\s*{_PRINTED}\s*"
    rf"\{{%-? *else *-?%\}}\s*{_PRINTED}\s*\{{%-? *endif *-?%\}}\s*",
    re.DOTALL,
)
_PARSER = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)


class Names(NamedTuple):
    """What the templates in a value name."""

    variables: set[str]
    words: set[str]
    """Every word, since a key of `hostvars` is a variable too."""
    reads_any: bool
    obstacle: str


def templates(value: Any) -> Iterator[str]:
    return (text[1:] for text in texts(value) if text.startswith(TEMPLATE))


def names_in(value: Any) -> Names:
    variables: set[str] = set()
    words: set[str] = set()
    obstacle = ""
    for text in templates(value):
        words.update(re.findall(r"\w+", text))
        try:
            tree = _PARSER.parse(_with_plain_backslashes(text))
        except (jinja2.TemplateSyntaxError, RecursionError):
            obstacle = "it is not valid Jinja"
            continue
        variables |= _free_names(tree)
        for call in tree.find_all(nodes.Call):
            if isinstance(call.node, nodes.Name) and call.node.name in _LOOKUPS:
                named = (
                    f"the lookup '{call.args[0].value}'"
                    if call.args and isinstance(call.args[0], nodes.Const)
                    else "a lookup"
                )
                obstacle = f"it calls {named}, and a link has no lookups: see `from` and `generate`"
    return Names(variables, words, not words.isdisjoint(("vars", "hostvars", *_LOOKUPS)), obstacle)


def as_links(value: Any, settings: Mapping[str, str]) -> list[Any]:
    """The links that may give what Ansible makes of a value, the plainest first."""

    def convert(text: str, exact: bool) -> str:
        return _rewritten(text[1:], settings, exact) if text.startswith(TEMPLATE) else literal(text)

    plain = mapped(value, partial(convert, exact=False))
    exact = mapped(value, partial(convert, exact=True))
    links = [plain, exact, mapped(exact, _as_one_expression), mapped(exact, _as_text)]
    return [link for index, link in enumerate(links) if link not in links[:index]]


def _as_one_expression(link: str) -> str:
    """In Ansible, an `if` whose branch is one expression keeps that expression's type."""
    choice = _CHOICE.fullmatch(link)
    return f"{{{{ ({choice[2]}) if ({choice[1]}) else ({choice[3]}) }}}}" if choice else link


def _as_text(link: str) -> str:
    """Before ansible-core 2.19, a computed number is text unless `jinja2_native` is set."""
    lone = re.fullmatch(_PRINTED, link, re.DOTALL)
    if not lone or re.fullmatch(r"self\.\w+", lone[1]):
        return link
    return f"{{{{ ({lone[1]}) | string }}}}"


def _free_names(tree: nodes.Template) -> set[str]:
    names = list(tree.find_all(nodes.Name))
    called = {id(call.node) for call in tree.find_all(nodes.Call)}
    local = {name.name for name in names if name.ctx != "load"}
    if tree.find(nodes.For):
        local.add("loop")
    return {name.name for name in names if id(name) not in called} - local


def _with_plain_backslashes(text: str) -> str:
    """Between `{{` and `}}` in a variable, Ansible takes a backslash in quotes as it is written."""
    if "\\" not in text:
        return text
    pieces, printing = [], False
    for _, kind, token in _PARSER.lex(text):
        if kind in ("variable_begin", "variable_end"):
            printing = kind == "variable_begin"
        pieces.append(token.replace("\\", "\\\\") if printing and kind == "string" else token)
    return "".join(pieces)


def _rewritten(text: str, settings: Mapping[str, str], exact: bool) -> str:
    """With `exact`, filters go by Ansible's full names wherever a link's own differ."""
    text = _with_plain_backslashes(text)
    free = _free_names(_PARSER.parse(text))
    tokens = [(kind, token) for _, kind, token in _PARSER.lex(text)]
    pieces = [token for _, token in tokens]
    words = [index for index, (kind, _) in enumerate(tokens) if kind != "whitespace"]
    for position, index in enumerate(words):
        kind, token = tokens[index]
        before = [tokens[each][1] for each in words[max(position - 2, 0) : position]]
        if kind in ("block_end", "comment_end", "raw_end") and not token.rstrip().endswith(("-%}", "-#}", "+%}")):
            # Ansible drops the line end after a statement, and a link keeps it.
            pieces[index] = token.removesuffix("\n")
        elif kind != "name":
            continue
        elif before[-1] == "|":
            if token in _STRICTER_FILTERS and (exact or token == "flatten"):
                pieces[index] = f"ansible.builtin.{token}"
        elif token in free and _is_a_variable(before, tokens[words[position + 1]][1]):
            pieces[index] = f"self.{settings[token]}" if token in settings else MAGIC[token]
    return "".join(pieces).replace(f"{_HOSTVARS}[host.name]", "self")


def _is_a_variable(before: list[str], after: str) -> bool:
    """Whether a word that is a variable somewhere in a template is one here, and not a key, a test or a keyword."""
    return before[-1] not in (".", "is") and before != ["is", "not"] and after not in ("=", "(")
