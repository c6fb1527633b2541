"""Reading `resources:`. This needs the extra `cloud`."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import InputError, Position, suggest
from moorage.base.fields import NAME, NAME_RULE, Fields
from moorage.base.scalars import Plain, is_emptied, is_null
from moorage.cloud.core.resource_api import a
from moorage.cloud.declared.shapes import Shape, is_declarable, shape_of
from moorage.cloud.registry import REGISTRY
from moorage.engine.kind import SiteFiles
from moorage.resources import links
from moorage.resources.model import KIND, Component, Resource, address_of
from moorage.resources.site_keys import ResourcesKeys
from moorage.views.linked_values import has_markup
from moorage.views.model import RESERVED, privileged_setting

_SECRETS_OF_A_LOGIN = ("password", "token", "application_credential_secret", "client_secret", "access_token")
_LINK_TO_A_SECRET = 'link to a secret setting, as in "{{ vault.password }}"'


def read(files: SiteFiles) -> None:
    for name, layers in _written(files):
        if component := _component(name, [ResourcesKeys.of(layer) for layer in layers]):
            files.declare(KIND, name, component, layers[0], "component")


def _written(files: SiteFiles) -> Iterator[tuple[str, list[Fields]]]:
    """Each component as it is defined, and then what the users of its module change in it."""

    def child(holder: Fields, name: str) -> Fields:
        return holder.child(name, what=f"the resources of {name}")

    for document in files.documents:
        components = document.child(KIND, what=f"'{KIND}'")
        yield from ((str(name), [child(components, name)]) for name in components.data)
    for part in files.in_modules(KIND):
        for change in part.changes:
            for name in change.data.keys() - part.own.data.keys():
                change.fault(name, f"the module has no resources named '{name}'", suggest(name, part.own.data))
        for name in part.own.data:
            yield str(name), [child(each, name) for each in (part.own, *part.changes) if name in each.data]


def _component(name: str, layers: list[ResourcesKeys]) -> Component | None:
    first = layers[0]
    if name in RESERVED or not NAME.fullmatch(name):
        cure = "it is a reserved word" if name in RESERVED else NAME_RULE
        first.faults.add(first.at, f"a component cannot be named '{name}'", cure)
        return None

    def last_with(key: str) -> ResourcesKeys:
        return next((layer for layer in reversed(layers) if key in layer), first)

    holder = last_with("cloud")
    if not first.complete or not holder.require("cloud", "mycloud"):
        return None
    resources = _resources(layers)
    taken, kept = (_chosen(last_with(key), key, resources) for key in ("take_over", "keep"))
    resources = {
        address: replace(_with_links(it, name, resources), take_over=address in taken, keep=address in kept)
        for address, it in resources.items()
    }
    return Component(
        first.at,
        name,
        {"cloud": _cloud(holder), "region": last_with("region").region},
        holder.place("cloud"),
        resources,
        {it.collection: shape_of(it.collection).shown for it in resources.values()},
        {other: layer.place("after") for layer in layers for other in layer.after},
    )


def _cloud(component: ResourcesKeys) -> Any:
    if isinstance(component.cloud, str) and component.cloud:
        return str(component.cloud)
    if not isinstance(component.cloud, dict) or "auth" not in component.cloud:
        component.wrong("cloud", "a name from clouds.yaml, or a cloud's settings with their 'auth'", "mycloud")
        return ""
    auth = component.child("cloud").child("auth") if isinstance(component.cloud["auth"], dict) else None
    for key in _SECRETS_OF_A_LOGIN:
        if auth and key in auth and not has_markup(auth.data[key]):
            auth.fault(key, f"'{key}' would be stored as plain text", _LINK_TO_A_SECRET)
    return _plain(component.cloud)


def _resources(layers: list[ResourcesKeys]) -> dict[str, Resource]:
    found: dict[str, Resource] = {}
    for layer, collection in ((each, key) for each in layers for key in each.data if key in REGISTRY):
        if not is_declarable(collection):
            layer.fault(collection, f"{collection} cannot be made, and so cannot be declared", "remove them")
            continue
        shape = shape_of(collection)
        entries = layer.child(collection)
        for key in map(str, entries.data):
            if is_null(entries.data[key]) or not key:
                cure = "give it a name and its fields, or {} if it needs none"
                entries.fault(key, f"{shape.noun} '{key}' is empty", cure)
            fields = entries.child(key, what=f"{shape.noun} '{key}'")
            blank = Resource(fields.at, collection, key, {"name": key} if shape.has_name else {})
            before = found.get(blank.address, blank)
            given = dict(_fields(fields, shape))
            lines = {name: fields.place(name) for name in given}
            found[blank.address] = replace(before, fields=before.fields | given, lines=before.lines | lines)
    return found


def _fields(fields: Fields, shape: Shape) -> Iterator[tuple[str, Any]]:
    for name, written in fields.data.items():
        if name not in shape.fields:
            cure = shape.api.cure_for_unknown(name, shape.api.settable)
            fields.fault(name, f"{a(shape.noun)} has no field '{name}'", cure)
        elif is_null(written) or _has_emptied(written):
            cure = 'give it a value, or "" for none, or remove it to leave it as it is'
            fields.fault(name, f"'{name}' in {fields.what} is empty", cure)
        elif has_markup(value := _plain(written)):
            yield str(name), value
        elif shape.is_secret(name):
            fields.fault(name, f"the {name} of {fields.what} would be stored as plain text", _LINK_TO_A_SECRET)
        else:
            try:
                shape.check(name, value)
            except InputError as error:
                fields.fault(name, error.faults[0].message, error.faults[0].cure)
            else:
                yield str(name), str(value) if name == "name" else value


def _has_emptied(written: Any) -> bool:
    """An emptied port would widen a rule to all ports."""
    items = written.values() if isinstance(written, dict) else written if isinstance(written, list) else ()
    return is_emptied(written) or any(map(_has_emptied, items))


def _plain(written: Any) -> Any:
    """A scalar that would not be written back as it was typed stays text, such as the version 1.10."""
    if isinstance(written, dict):
        return {str(key): _plain(item) for key, item in written.items()}
    if isinstance(written, list):
        return [_plain(item) for item in written]
    if type(written) is not Plain:
        return str(written)
    value = written.resolve()
    is_exact = value is None or isinstance(value, bool) or (str(value) == written and abs(_number(value)) < 1 << 63)
    return value if is_exact else str(written)


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) else 0


def _with_links(resource: Resource, component: str, resources: Mapping[str, Resource]) -> Resource:
    files = shape_of(resource.collection).files
    settings = {}
    linked: list[str] = []
    for field in (field for field, value in resource.fields.items() if has_markup(value)):
        name = f"{resource.address}.{field}"
        settings[field] = privileged_setting(name) if field in files else f"_field:{name}"
        for path in (it for it in links.paths(resource.fields[field]) if it.component in ("self", component)):
            whole = [address for address, it in resources.items() if it.collection == path.collection]
            linked += [address_of(path.collection, path.key)] if path.key else whole
    return replace(resource, settings=settings, linked=tuple(it for it in dict.fromkeys(linked) if it in resources))


def _chosen(component: ResourcesKeys, key: str, resources: Mapping[str, Resource]) -> set[str]:
    if not isinstance(component.data.get(key), list):
        if key in component and type(component.data[key]) is not Plain:
            component.wrong(key, "true, or a list of collections and resources", "[networks, volumes.orders]")
            return set()
        return set(resources) if component.boolean(key) else set()
    known = {*resources, *(it.collection for it in resources.values())}
    at: Position = component.place(key)
    for name in (name for name in component.names(key) if name not in known):
        component.faults.add(at, f"'{key}' names '{name}', which is not declared here", suggest(name, known))
    names = set(component.names(key))
    return {address for address, it in resources.items() if not names.isdisjoint((address, it.collection))}
