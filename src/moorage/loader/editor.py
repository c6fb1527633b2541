"""The JSON Schema of site files, from the loader's own keys and those of each kind."""

from moorage.base.editor_schema import Schema, described, listed, mapping, named, record
from moorage.engine.registry import REGISTRY
from moorage.loader import components, hosts, loading, schemas, settings, values

_HOST_KEYS: dict[str, Schema] = {"ssh": mapping(hosts.SSH_KEYS), "connection": {"enum": ["ssh", "local"]}}


def _setting() -> Schema:
    inner = {
        "link": described("Computes it from others' settings, in Jinja's syntax"),
        "secret": described("Encrypts it at rest and masks it, with all that is computed from it"),
        "from": described("Fetches it from outside before each plan", mapping(settings.SOURCE_KEYS)),
        "output": described("Takes it from what one of the component's commands prints", mapping(settings.OUTPUT_KEYS)),
        "generate": described("Makes it once, at random", record(settings.GENERATE_KEYS)),
        "merge": {"enum": ["deep", "replace"]},
    }
    return mapping((*schemas.KEYWORDS, *settings.KEYS), inner, patternProperties={"^x-": {}})


def _component(of_kinds: dict[str, Schema]) -> Schema:
    inner = {
        "settings": named(_setting()),
        "placement": described("Which hosts it is on", mapping(components.PLACEMENT_KEYS)),
        "use": described("A file with the component's definition"),
    }
    return mapping(components.KEYS, inner | of_kinds)


def site_schema() -> Schema:
    kinds = [(each, each.load().editor_schema(_HOST_KEYS)) for each in REGISTRY]
    component = _component({key: it for _, own in kinds for key, it in own.component_keys.items()})
    inner = {
        "format": described("The version of the site files' format: 1"),
        "site": described("The site's name and its store", mapping(("name", "store"))),
        "include": described("Globs of further site files"),
        "host_defaults": described(
            "Keys that every host has unless it gives its own", mapping(hosts.KEYS - {"address"}, _HOST_KEYS)
        ),
        "hosts": described("The hosts that exist already, by name", named(mapping(hosts.KEYS, _HOST_KEYS))),
        "components": described("Each owns a view of settings, and may have tasks", named(component)),
        "values": described(
            "Values of settings, for the site, a label or a host", listed(mapping(values.KEYS, required=["set"]))
        ),
    }
    schema = mapping(loading.KEYS, inner | {key: it for _, own in kinds for key, it in own.keys.items()})
    for registered, own in kinds:
        if own.document:
            is_its_own = {"anyOf": [{"required": [key]} for key in registered.document_keys]}
            schema = {"if": is_its_own, "then": own.document, "else": schema}
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A Moorage site file", **schema}
