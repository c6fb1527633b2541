"""Parts of the JSON Schema of site files. It helps an editor with keys, and leaves values to `check`."""

from collections.abc import Iterable, Mapping
from typing import Any

Schema = dict[str, Any]


def record(keys: Iterable[str], inner: Mapping[str, Schema] | None = None, **more: Any) -> Schema:
    """Only these keys, if it is a mapping. `inner` has the schemas of some of them."""
    properties = {key: (inner or {}).get(key, {}) for key in sorted(keys)}
    return {"properties": properties, "additionalProperties": False} | more


def mapping(keys: Iterable[str], inner: Mapping[str, Schema] | None = None, **more: Any) -> Schema:
    return record(keys, inner, type=["object", "null"], **more)


def named(each: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": each}


def listed(each: Schema) -> Schema:
    return {"type": ["array", "null"], "items": each}


def described(meaning: str, schema: Schema | None = None) -> Schema:
    return (schema or {}) | {"description": meaning}
