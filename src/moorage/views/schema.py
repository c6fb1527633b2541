"""Setting types: reading what was typed as its schema means it."""

import re
from typing import Any

from moorage.base.scalars import Plain, as_boolean, as_number, is_padded, is_switch, unquoted
from moorage.views.language.scope import LinkError, plain

TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
CURE = "x-cure"
"""The keyword that says what to do about a value that breaks the schema in which it stands."""
_SHORT_SCHEMA = 128
_QUICK_WORK = 10**8
"""The length of a schema times that of a value."""


def types_of(schema: Any) -> set[str]:
    """The types that a schema admits. Empty if it does not say."""
    return _types(_branches([schema], schema))


def _types(branches: list[dict[str, Any]]) -> set[str]:
    found: set[str] = set()
    for branch in branches:
        named = branch.get("type", [])
        listed = [*branch.get("enum", []), *([branch["const"]] if "const" in branch else [])]
        found |= ({named} if isinstance(named, str) else set(named)) or {TYPE_NAMES[type(item)] for item in listed}
    return found | {"integer"} if "number" in found else found


def _branches(schemas: list[Any], root: Any) -> list[dict[str, Any]]:
    """Some schemas and all that they combine or refer to, each once."""
    found, waiting = {}, list(schemas)
    for branch in waiting:
        if isinstance(branch, dict) and id(branch) not in found:
            found[id(branch)] = branch
            waiting += [inner for key in ("anyOf", "oneOf", "allOf") for inner in branch.get(key, ())]
            if (pointer := branch.get("$ref", "")).startswith("#"):
                target = root
                for step in pointer.split("/")[1:]:
                    target = target.get(step) if isinstance(target, dict) else None
                waiting.append(target)
    return list(found.values())


def coerce(value: Any, schema: Any) -> Any:
    """A value from YAML as plain data, with each unquoted scalar read as the type that the schema wants."""
    if not isinstance(value, dict | list) or _is_quick(value, repr(schema)):
        return _coerced(value, schema)
    from moorage.base.bounded import TooCostly, bounded

    try:
        result = bounded(_coerced_or_error, value, schema)
    except TooCostly as error:
        raise LinkError(f"reading it by its schema {error}", "simplify the schema or its patterns") from None
    if isinstance(result, LinkError):
        raise result
    return result


def _coerced_or_error(value: Any, schema: Any) -> Any:
    try:
        return _coerced(value, schema)
    except LinkError as error:
        return error


def _is_quick(value: Any, schema_text: str) -> bool:
    if "patternProperties" in schema_text:
        return False
    return len(schema_text) <= _SHORT_SCHEMA or len(schema_text) * len(repr(value)) <= _QUICK_WORK


def _coerced(whole: Any, root: Any) -> Any:
    known: dict[tuple[int, ...], tuple[list[dict[str, Any]], set[str]]] = {}

    def read(value: Any, schemas: list[Any], under: str) -> Any:
        if (identity := tuple(map(id, schemas))) not in known:
            branches = _branches(schemas, root)
            known[identity] = branches, _types(branches)
        branches, types = known[identity]
        if isinstance(value, dict):
            return {key: read(item, _property(branches, key), key) for key, item in value.items()}
        if isinstance(value, list):
            return [read(item, _item(branches, index), under) for index, item in enumerate(value)]
        return read_scalar(value, types, under) if isinstance(value, str) else value

    return read(whole, [root], "")


def read_scalar(text: str, types: set[str], under: str = "") -> Any:
    """An unquoted scalar as one of these types. `under` is its key, for messages."""
    value: Any = str(text)
    if type(text) is Plain:
        _refuse_ambiguous(text, types, under)
        value = text.resolve()
    if not types or value is None or TYPE_NAMES[type(value)] in types:
        return value
    if "boolean" in types and (truth := as_boolean(text)) is not None:
        return truth
    if "string" in types:
        return str(text)
    if type(value) is str and "integer" in types and (number := as_number(value)) is not None:
        value = number
    return int(value) if "integer" in types and type(value) is float and value.is_integer() else value


def _refuse_ambiguous(text: Plain, types: set[str], under: str) -> None:
    """Refuse an unquoted scalar that has two meanings. It is not shown, since it may be a secret."""
    if is_switch(text) and (not types or {"boolean", "string"} <= types):
        problem = "an unquoted yes, no, on or off could be a boolean or text"
        cure = 'write true or false, or quote it, as in "off"'
    elif not types and is_padded(text):
        problem = "an unquoted value such as 0644 or 1.10 could be a number or text"
        cure = 'leave out the zero, or quote it, as in "1.10"'
    else:
        return
    raise LinkError(f"at '{under}', {problem}" if under else problem, f"{cure}, or give it one type in the schema")


def read_text_value(text: str, schema: dict[str, Any]) -> Any:
    """What a file or a command gave, as the type that the setting wants. One line loses its line end."""
    line = text.rstrip("\r\n")
    if "\n" in line:
        return text
    types = types_of(schema)
    return line if not types or "string" in types else plain(read_scalar(unquoted(line.strip()), types))


def _property(branches: list[dict[str, Any]], key: str) -> list[Any]:
    found = []
    for branch in branches:
        named = [branch["properties"][key]] if key in branch.get("properties", {}) else []
        for pattern, schema in branch.get("patternProperties", {}).items():
            try:
                named += [schema] if re.search(pattern, str(key)) else []
            except re.error:
                continue
        found += named or [branch.get("additionalProperties")]
    return found


def _item(branches: list[dict[str, Any]], index: int) -> list[Any]:
    return [
        first[index] if index < len(first := branch.get("prefixItems", ())) else branch.get("items")
        for branch in branches
    ]
