"""Reading the JSON Schema of a setting. A misspelt keyword is refused, where JSON Schema would ignore it."""

from typing import Any

from moorage.base.editor_schema import Schema, listed, named
from moorage.base.errors import suggest
from moorage.base.fields import Fields
from moorage.base.keys import Section
from moorage.base.scalars import as_typed, is_switch, resolve
from moorage.views.language.scope import LinkError
from moorage.views.schema import CURE, coerce

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_ALIASES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
_TEXTS = (
    *("type", "title", "description", "pattern", "format", "required", "dependentRequired"),
    *("$ref", "$id", "$schema", "$anchor", "$comment", "contentEncoding", "contentMediaType"),
)
_NUMBERS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"),
)
_FLAGS = ("uniqueItems", "deprecated", "readOnly", "writeOnly")
_PLAIN = (*_NUMBERS, *_FLAGS, "examples", "default", "enum", "const")
_ONE = (
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_LISTED = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")

KEYWORDS = (*_TEXTS, *_PLAIN, *_ONE, *_LISTED, *_NAMED)


class SchemaKeys(Section):
    borrowed = KEYWORDS
    free_prefix = "x-"


def inner_schemas(schema: Schema) -> dict[str, Schema]:
    """For editors: the keywords that hold further schemas, where `schema` describes one of those."""
    return {
        **dict.fromkeys(_ONE, schema),
        **dict.fromkeys(_LISTED, listed(schema)),
        **dict.fromkeys(_NAMED, named(schema)),
    }


def read_schema(fields: SchemaKeys) -> dict[str, Any]:
    """The keys that a subclass declares, such as a setting's `default`, are left out of the schema."""
    schema = {key: _keyword(fields, key) for key in fields.data if key in KEYWORDS and key not in fields.declared}
    if isinstance(cure := fields.data.get(CURE), str):
        schema[CURE] = str(cure)
    types = schema.get("type", [])
    for name in types if isinstance(types, list) else [types]:
        if name not in _TYPES:
            cure = suggest(_ALIASES.get(str(name), str(name)), _TYPES)
            fields.fault("type", f"there is no type '{name}', in {fields.what}", cure)
            return {}
    typed = {"type": types} if types else {}
    if isinstance(schema.get("enum"), list):
        schema["enum"] = _choices(fields, "enum", fields.data["enum"], typed)
    if "const" in schema:
        [schema["const"]] = _choices(fields, "const", [fields.data["const"]], typed)
    return schema


def _choices(fields: Fields, key: str, items: list[Any], typed: dict[str, Any]) -> list[Any]:
    # In [on, off, auto], `on` and `off` are text and not booleans, because `auto` is.
    if not typed and any(type(item) is str for item in items):
        items = [str(item) if is_switch(item) else item for item in items]
    try:
        return [coerce(item, typed) for item in items]
    except LinkError as error:
        fields.fault(key, f"'{key}' of {fields.what}: {error.message}", error.cure)
        return [as_typed(item) for item in items]


def _keyword(fields: Fields, key: str) -> Any:
    value = fields.data[key]
    if key in _ONE:
        return _inner(fields, key)
    if key in _LISTED and isinstance(value, list):
        items = fields.items(key)
        return [
            read_schema(SchemaKeys(v, fields.what, at, fields.faults)) if isinstance(v, dict) else resolve(v)
            for v, at in items
        ]
    if key in _NAMED and isinstance(value, dict):
        return {name: _inner(fields.child(key, what=fields.what), name) for name in value}
    if key in _NUMBERS or key in _FLAGS:
        return coerce(value, {"type": "number" if key in _NUMBERS else "boolean"})
    return as_typed(value) if key in _TEXTS else resolve(value)


def _inner(fields: Fields, key: str) -> Any:
    if isinstance(fields.data[key], dict):
        return read_schema(SchemaKeys.under(fields, key, fields.what))
    return resolve(fields.data[key])
