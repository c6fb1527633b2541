"""A JSON Schema of site files. It helps an editor with keys, and leaves values, which may be links, to `check`."""

from collections.abc import Iterable, Mapping
from typing import Any

from moorage.ceph.drives.reading import KEYS as DRIVE_KEYS
from moorage.ceph.reading import cluster as ceph
from moorage.ceph.reading import documents
from moorage.ceph.reading.packages import REPOSITORY_KEYS
from moorage.ceph.reading.settings import KEYS as SERVICE_KEYS
from moorage.loader import components, hosts, loading, schemas, settings, values
from moorage.machines import reading as machines
from moorage.tasks import reading as tasks
from moorage.tasks.drivers import DRIVERS

Schema = dict[str, Any]

_MEANINGS = {
    "format": "The version of the site files' format: 1",
    "site": "The site's name and its store",
    "include": "Globs of further site files",
    "host_defaults": "Keys that every host has unless it gives its own",
    "hosts": "The hosts that exist already, by name",
    "machines": "Groups of cloud servers, which become the hosts GROUP-1, GROUP-2…",
    "components": "Each owns a view of settings, and may have tasks",
    "values": "Values of settings, for the site, a label or a host",
    "ceph": "The Ceph cluster: networks, options, pools, file systems and clients",
    "placement": "Which hosts it is on",
    "link": "Computes it from others' settings, in Jinja's syntax",
    "secret": "Encrypts it at rest and masks it, with all that is computed from it",
    "generate": "Makes it once, at random",
    "from": "Fetches it from outside before each plan",
    "output": "Takes it from what one of the component's commands prints",
    "after": "The components whose tasks must be complete first",
    "serial": "How many hosts are changed at a time",
    "use": "A file with the component's definition",
    "once": "Runs it on only one of the hosts",
    "each": "A list; the task is repeated for each item",
    "when": "An expression; the task is left out where it is false",
    "run": "The program, then its arguments. No shell is involved",
}


def _record(keys: Iterable[str], inner: Mapping[str, Schema] | None = None, **more: Any) -> Schema:
    described = {key: {"description": _MEANINGS[key]} if key in _MEANINGS else {} for key in sorted(keys)}
    properties = {key: (inner or {}).get(key, {}) | description for key, description in described.items()}
    return {"properties": properties, "additionalProperties": False} | more


def _mapping(keys: Iterable[str], inner: Mapping[str, Schema] | None = None, **more: Any) -> Schema:
    return _record(keys, inner, type=["object", "null"], **more)


def _named(each: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": each}


def _listed(each: Schema) -> Schema:
    return {"type": ["array", "null"], "items": each}


def _setting() -> Schema:
    inner = {
        "from": _mapping(settings.SOURCE_KEYS),
        "output": _mapping(settings.OUTPUT_KEYS),
        "generate": _record(settings.GENERATE_KEYS),
        "merge": {"enum": ["deep", "replace"]},
    }
    return _mapping((*schemas.KEYWORDS, *settings.KEYS), inner, patternProperties={"^x-": {}})


def _component() -> Schema:
    kinds = {kind: _mapping(tasks.keys_of(kind, driver)) for kind, driver in DRIVERS.items()}
    task = _mapping((*tasks.COMMON, *kinds), kinds, required=["name"], oneOf=[{"required": [it]} for it in kinds])
    inner = {"settings": _named(_setting()), "tasks": _listed(task), "placement": _mapping(components.PLACEMENT_KEYS)}
    return _mapping(components.KEYS, inner | {"on_remove": {"enum": ["remove", "keep"]}})


def _service() -> Schema:
    """Cephadm's documents may hold more, which `check` takes or refuses by name."""
    own = _record((*DRIVE_KEYS, *(key for keys in SERVICE_KEYS.values() for key in keys)), additionalProperties=True)
    placement = _record(components.PLACEMENT_KEYS, additionalProperties=True)
    inner = {"service_type": {"enum": list(documents.TYPES)}, "spec": own, "placement": placement}
    return _mapping(documents.COMMON_KEYS, inner, additionalProperties=True)


def site_schema() -> Schema:
    reach = {"ssh": _mapping(hosts.SSH_KEYS), "connection": {"enum": ["ssh", "local"]}}
    cluster = {"pools": _named(_mapping(ceph.POOL_KEYS)), "clients": _named(_mapping(ceph.CLIENT_KEYS))}
    cluster["repository"] = _mapping(REPOSITORY_KEYS, required=["url", "key_file"])
    inner = {
        "site": _mapping(("name", "store")),
        "host_defaults": _mapping(hosts.KEYS - {"address"}, reach),
        "hosts": _named(_mapping(hosts.KEYS, reach)),
        "machines": _named(_mapping(machines.KEYS, reach, required=["cloud"])),
        "components": _named(_component()),
        "values": _listed(_mapping(values.KEYS, required=["set"])),
        "ceph": _mapping(ceph.KEYS, cluster),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Moorage site file",
        "if": {"anyOf": [{"required": [key]} for key in loading.CEPHADMS_KEYS]},
        "then": _service(),
        "else": _mapping(loading.KEYS, inner),
    }
