"""The JSON Schema of site files, from the loader's own keys and those of each kind."""

from moorage.base.editor_schema import Schema, named
from moorage.engine.registry import REGISTRY
from moorage.loader.components import MODULE_KEYS, ComponentKeys, ModuleKeys
from moorage.loader.hosts import HostKeys
from moorage.loader.loading import FileKeys
from moorage.loader.schemas import SchemaKeys, inner_schemas
from moorage.loader.settings import SettingKeys

_INNER_SCHEMAS = inner_schemas({"$ref": "#/definitions/schema"})


def site_schema() -> Schema:
    kinds = [(each, each.load().editor_schema(HostKeys.properties())) for each in REGISTRY]
    component_keys = {"settings": named(SettingKeys.schema(_INNER_SCHEMAS))}
    top_keys = {"components": named({"$ref": "#/definitions/component"})}
    module_keys = component_keys | top_keys
    for _, own in kinds:
        component_keys |= own.component_keys
        module_keys |= own.module_keys
    component = {
        "if": {"type": "object", "anyOf": [{"required": [key]} for key in ("components", *MODULE_KEYS)]},
        "then": ModuleKeys.schema(module_keys),
        "else": ComponentKeys.schema(component_keys),
    }
    for _, own in kinds:
        top_keys |= own.keys
    schema = FileKeys.schema(top_keys)
    for registered, own in kinds:
        if own.document:
            is_its_own = {"anyOf": [{"required": [key]} for key in registered.document_keys]}
            schema = {"if": is_its_own, "then": own.document, "else": schema}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Moorage site file",
        "definitions": {"schema": SchemaKeys.schema(_INNER_SCHEMAS, or_scalar=True), "component": component},
        **schema,
    }
