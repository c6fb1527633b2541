"""A template whose first line, `#jinja2: OPTION: VALUE, …`, says how the rest is to be read."""

import ast
from typing import Any

import jinja2

from moorage.base.errors import suggest
from moorage.views.language.scope import LinkError

HEADER = "#jinja2:"
_DELIMITERS = [f"{part}_{end}_string" for part in ("block", "variable", "comment") for end in ("start", "end")]
_OPTIONS = {
    **dict.fromkeys(("trim_blocks", "lstrip_blocks", "keep_trailing_newline"), bool),
    **dict.fromkeys((*_DELIMITERS, "line_statement_prefix", "line_comment_prefix", "newline_sequence"), str),
}
_USUAL = {
    "block_begin": "{% ",
    "block_end": " %}",
    "linestatement_begin": "{% ",
    "linestatement_end": " %}",
    "variable_begin": "{{ ",
    "variable_end": " }}",
}
_SILENT = ("comment", "linecomment", "raw_")


def in_usual_syntax(text: str) -> str:
    """A template with no header that renders the same, and has each expression on the same line."""
    header, _, body = text.partition("\n")
    options: dict[str, Any] = {"keep_trailing_newline": True} | read_options(header)
    newline = options.get("newline_sequence", "\n")
    try:
        tokens = list(jinja2.Environment(**options).lex(body))
    except AssertionError as error:
        raise LinkError(f"its #jinja2 line cannot be used: {error}", "correct it", 1) from None
    except jinja2.TemplateSyntaxError as error:
        raise LinkError(f"this is not valid Jinja: {error.message}", "correct it", error.lineno + 1) from None
    parts, lines, in_tag = [], 0, False
    for line, kind, value in tokens:
        if kind.startswith(_SILENT):
            continue
        if not in_tag and line > lines:
            parts.append("{#" + "\n" * (line - lines) + "#}")
            lines = line
        part = _literal(value, newline) if kind == "data" else _USUAL.get(kind, value)
        in_tag = kind != "data" and not kind.endswith("_end")
        parts.append(part)
        lines += part.count("\n")
    return "".join(parts)


def _literal(text: str, newline: str) -> str:
    text = text.replace("{", "{{ '{' }}")
    return text if newline == "\n" else text.replace("\n", f"{{{{ {newline!r}\n}}}}")


def read_options(header: str, *, quoted_false: bool = True) -> dict[str, Any]:
    """Without `quoted_false`, "False" in quotes is refused: Ansible took it for true, and now refuses it."""
    options = {}
    for pair in filter(str.strip, header.removeprefix(HEADER).split(",")):
        name, _, value = (side.strip() for side in pair.partition(":"))
        if name not in _OPTIONS:
            raise LinkError(f"its #jinja2 line has the unknown option '{name}'", suggest(name, _OPTIONS), 1)
        options[name] = _value(name, value)
        if options[name] is False and value[0] in "'\"" and not quoted_false:
            message = f"{name} in its #jinja2 line is {value}, which Ansible before 2.19 takes for true"
            raise LinkError(message, "write True or False, without quotes", 1)
    return options


def _value(name: str, written: str) -> Any:
    if _OPTIONS[name] is bool:
        if (word := written.strip("'\"").lower()) in ("true", "false"):
            return word == "true"
        raise LinkError(f"{name} in its #jinja2 line must be True or False", "write one of them", 1)
    try:
        value = ast.literal_eval(written)
    except (SyntaxError, ValueError):
        value = None
    if not isinstance(value, str) or not value:
        raise LinkError(f"{name} in its #jinja2 line must be text in quotes", f"write it as in {name}: '[%'", 1)
    return value
