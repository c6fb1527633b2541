"""Setting types: reading a scalar as its schema means it, and checking a value."""

import re
from typing import Any

from moorage.base.scalars import Plain, as_boolean, as_number
from moorage.base.values import MASK

_NAMES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_NAMES[dict] = "object"
_NOTES = frozenset(("type", "title", "description", "examples"))
_LONGEST_MESSAGE = 300


def types_of(schema: Any, root: Any = None) -> set[str]:
    """The types that a schema admits. Empty if it does not say."""
    found: set[str] = set()
    for branch in _branches(schema, root or schema):
        named = branch.get("type", [])
        listed = [*branch.get("enum", []), *([branch["const"]] if "const" in branch else [])]
        found |= ({named} if isinstance(named, str) else set(named)) or {_NAMES[type(item)] for item in listed}
    return found | {"integer"} if "number" in found else found


def _branches(schema: Any, root: Any) -> list[dict[str, Any]]:
    """A schema and all that it combines or refers to, each once."""
    found, waiting = {}, [schema]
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


def coerce(value: Any, schema: Any, root: Any = None) -> Any:
    """What was read from YAML as plain data, with each unquoted scalar read as the type that is wanted."""
    root = root or schema
    if isinstance(value, str):
        return read_scalar(value, types_of(schema, root))
    branches = _branches(schema, root) if isinstance(value, dict | list) else []
    if isinstance(value, dict):
        return {key: coerce(item, _property(branches, key), root) for key, item in value.items()}
    if isinstance(value, list):
        return [coerce(item, _item(branches, index), root) for index, item in enumerate(value)]
    return value


def read_scalar(text: str, types: set[str]) -> Any:
    value = text.resolve() if type(text) is Plain else str(text)
    if not types or value is None or _NAMES[type(value)] in types:
        return value
    if "boolean" in types and (truth := as_boolean(text)) is not None:
        return truth
    if "string" in types:
        return str(text)
    if type(value) is str and "integer" in types and (number := as_number(value)) is not None:
        value = number
    return int(value) if "integer" in types and type(value) is float and value.is_integer() else value


def _property(branches: list[dict[str, Any]], key: str) -> Any:
    found = []
    for branch in branches:
        named = [branch["properties"][key]] if key in branch.get("properties", {}) else []
        for pattern, schema in branch.get("patternProperties", {}).items():
            try:
                named += [schema] if re.search(pattern, key) else []
            except re.error:
                continue
        found += named or [branch.get("additionalProperties")]
    return {"anyOf": found}


def _item(branches: list[dict[str, Any]], index: int) -> Any:
    return {"anyOf": [[*branch.get("prefixItems", ())[index:], branch.get("items")][0] for branch in branches]}


def _only_names_a_type(schema: dict[str, Any]) -> bool:
    named = schema.get("type", "null")
    return schema.keys() <= _NOTES and isinstance(named, str) and named in _NAMES.values()


def _validator(schema: dict[str, Any], mask: str | None = None) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(
        schema, validate_formats=True, ignore_unknown_formats=False, offline=True, mask=mask
    )


def schema_problem(schema: dict[str, Any]) -> str:
    """What is wrong with a schema itself, if anything."""
    if _only_names_a_type(schema):
        return ""
    try:
        _validator(schema)
    except Exception as error:  # The library's errors share no base class.
        where = ".".join(map(str, getattr(error, "instance_path", ())))
        return (f"in '{where}', " if where else "") + str(getattr(error, "message", error))[:_LONGEST_MESSAGE]
    return ""


class Checker:
    """Checks values against one schema. The validator is imported only for what a type alone does not settle."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._validator: Any = None
        wanted = types_of(schema)
        enough = [kind for kind, name in _NAMES.items() if name in wanted or not wanted]
        self.enough = frozenset(enough if _only_names_a_type(schema) else ())
        """Values of these types fit without a further look."""

    def problem(self, value: Any, *, secret: bool) -> str:
        """Why a value does not fit, or nothing if it does."""
        if type(value) in self.enough:
            return ""
        self._validator = self._validator or _validator(self._schema)
        if self._validator.is_valid(value):
            return ""
        error = next(iter(self._validator.iter_errors(value)))
        if secret:
            return f"{MASK} breaks the rule '{'.'.join(map(str, error.schema_path))}'"
        where, message = ".".join(map(str, error.instance_path)), str(error.message)
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[: _LONGEST_MESSAGE // 2]} … {message[-_LONGEST_MESSAGE // 2 :]}"
        return f"at '{where}', {message}" if where else message
