"""Rewriting Hiera's interpolations as links."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from moorage.importing.model import Variable
from moorage.importing.texts import literal, mapped, texts

_INTERPOLATION = re.compile(r"%\{([^}]*)\}")
_CALL = re.compile(r"""(\w+)\((?:"([^"]+)"|'([^']+)')\)""")
_SEGMENT = re.compile(r""""([^"]+)"|'([^']+)'|([^.]+)""")
_NOTHING = ("", "::", '""', "''", '"::"', "'::'")
NODE_NAMES = ("trusted.certname", "clientcert", "facts.clientcert")


class Interpolation(NamedTuple):
    method: str
    """`scope` for a variable of the node, `literal`, or `lookup`, `hiera` or `alias` for a key."""
    argument: str

    @property
    def path(self) -> list[str]:
        """A key, and the keys inside its value."""
        return ["".join(groups) for groups in _SEGMENT.findall(self.argument)] or [self.argument]

    @property
    def variable(self) -> str:
        """The name under which the site has what it reads."""
        if self.method == "scope":
            return fact_name(self.argument)
        return "" if self.method == "literal" else self.path[0]


def fact_name(variable: str) -> str:
    """A Hiera key has no space, so this is none of those."""
    return f"fact {variable.removeprefix('::').removeprefix('facts.')}"


def interpolations(value: Any) -> Iterator[Interpolation]:
    return (_parsed(inner) for text in texts(value) for inner in _INTERPOLATION.findall(text))


def _parsed(inner: str) -> Interpolation:
    inner = inner.strip()
    if inner in _NOTHING:
        return Interpolation("literal", "")
    call = _CALL.fullmatch(inner)
    return Interpolation(call[1], call[2] or call[3]) if call else Interpolation("scope", inner)


def as_data(value: Any) -> Any:
    """A value in which `%{…}` stands only for literal text."""
    return mapped(value, lambda text: _INTERPOLATION.sub(lambda match: _parsed(match[1]).argument, text))


def as_link(value: Any, variables: Mapping[str, Variable], hosts: set[str]) -> Any:
    """`hosts` are those for which the value is given."""

    def convert(text: str) -> str:
        pieces, waiting = [], ""
        parts = _INTERPOLATION.split(text)
        for before, inner in zip(parts[:-1:2], parts[1::2], strict=True):
            waiting += before
            each = _parsed(inner)
            if each.method == "literal":
                waiting += each.argument
                continue
            # A brace would run together with those of the expression.
            pieces.append(re.sub(r"\{\Z", "{{ '{' }}", literal(waiting)))
            pieces.append(f"{{{{ {_expression(each, variables, hosts, lone=parts[::2] == ['', ''])} }}}}")
            waiting = ""
        return "".join(pieces) + literal(waiting + parts[-1])

    return mapped(value, convert)


def _expression(each: Interpolation, variables: Mapping[str, Variable], hosts: set[str], lone: bool) -> str:
    if each.method == "scope" and each.argument.removeprefix("::") in NODE_NAMES:
        return "host.name"
    variable = variables[each.variable]
    keys = [] if each.method == "scope" else each.path[1:]
    expression = f"self.{variable.setting}" + "".join(f"[{it}]" if it.isdecimal() else f"[{it!r}]" for it in keys)
    # Hiera puts empty text in the place of what it does not find.
    if not hosts <= variable.values.keys() | variable.failures.keys():
        expression += " | default('')"
    if each.method == "alias":
        return expression
    types = {type(_inside(value, keys)) for value in variable.values.values()}
    if types == {bool}:
        return f"{expression} | string | lower"
    return f"{expression} | string" if lone and types - {str} else expression


def _inside(value: Any, keys: list[str]) -> Any:
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
