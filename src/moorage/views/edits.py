"""Writing values into the intent, and seeing that the stored ones still fit their settings."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from moorage.base.age import holds_encrypted
from moorage.base.errors import Fault, Faults, InputError, Position, nearest, suggest
from moorage.base.host import Host
from moorage.base.scalars import is_switch, unquoted
from moorage.base.values import MASK, Pending, Secret, revealed
from moorage.store.intent import FILES, LAYERS, Intent
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.groups import ALL, UNGROUPED
from moorage.views.labels import LABEL, Labels
from moorage.views.language.scope import BROKEN, LinkError, plain
from moorage.views.late_secrets import sealed_table
from moorage.views.linked_values import has_markup, read_link
from moorage.views.linklike import TWO_MEANINGS, holds_jinja, looks_like_a_link
from moorage.views.merging import Clash, merge, refuse_unmergeable
from moorage.views.model import Setting, Template, is_public, split_key
from moorage.views.precedence import link_names, parse_scope, value_keys, value_kind
from moorage.views.schema import coerce, read_scalar, types_of


class Typed(str):
    """A value typed on a command line: text as it is for a string setting, and YAML for any other."""

    __slots__ = ()


class Given(NamedTuple):
    """The values given for one setting, as they were read, and their places, both by scope."""

    values: dict[str, Any]
    places: dict[str, Position]


class Context(NamedTuple):
    templates: Mapping[str, Template]
    hosts: Mapping[str, Host]
    faults: Faults


def find_setting(key: str, templates: Mapping[str, Template]) -> Setting:
    component, name = split_key(key)
    if component not in templates or templates[component].internal:
        known = [known for known, template in templates.items() if not template.internal]
        raise LinkError(f"there is no component '{component}'", suggest(component, known))
    if not name:
        raise LinkError(f"'{key}' names no setting", "write COMPONENT.SETTING")
    if name not in templates[component].settings or not is_public(name):
        raise LinkError(f"{component} has no setting '{name}'", suggest(name, templates[component].public()))
    return templates[component].settings[name]


def _writable(key: str, templates: Mapping[str, Template]) -> Setting:
    _refuse_inner_key(key, templates)
    setting = find_setting(key, templates)
    if setting.computed:
        raise LinkError(f"{key} is a link, and cannot be set", "set what it links to, or declare it with default_link")
    return setting


def _refuse_inner_key(key: str, templates: Mapping[str, Template]) -> None:
    component, path = split_key(key)
    name, *inner = path.split(".")
    setting = templates[component].settings.get(name) if inner and component in templates else None
    if not setting or not is_public(name) or "object" not in (types_of(setting.schema) or {"object"}):
        return
    mapping = "".join(f"{{{step}: " for step in inner) + "VALUE" + "}" * len(inner)
    others = "which keeps its other keys" if setting.deep else "with all its other keys too"
    cure = f"give {component}.{name} the value '{mapping}', {others}"
    raise LinkError(f"{key} is a key inside a setting", cure)


def with_values(intent: Intent, layer: str, given: Mapping[str, Given], context: Context) -> Intent:
    """The intent with these values in one layer.

    The files' values replace their layer. In another layer they are added, and `REMOVED` takes one out.
    """
    for key in set(value_keys(intent, layer)) - given.keys() if layer == FILES else ():
        intent = intent.replaced(layer, value_kind(key), {}, None)
    for key, (values, places) in given.items():
        kind = value_kind(key)
        entries = {} if layer == FILES else dict(intent.declared(layer, kind).whole())
        new = _read_values(key, {name: raw for name, raw in values.items() if raw is not REMOVED}, places, context)
        for name in new.keys() & entries.keys() if new and find_setting(key, context.templates).deep else ():
            new[name] = _added(key, layer, name, entries[name], new[name], context.faults)
        entries |= new
        entries = {name: value for name, value in entries.items() if values.get(name) is not REMOVED}
        kept = {name: places[name] for name in entries} if layer == FILES else None
        intent = intent.replaced(layer, kind, entries, kept)
    return intent


def _added(key: str, layer: str, scope: str, stored: Any, value: Any, faults: Faults) -> Any:
    """The value to store for a write.

    Under `merge: deep`, a write keeps the keys that earlier ones gave for the same scope.
    """
    if value is BROKEN:
        return value
    try:
        return merge(stored, value)
    except Clash as clash:
        breadth, target, _ = parse_scope(scope)
        error = clash.error(f"that of the {layer} layer for {scope}", "this value")
        unset = f"moorage unset {key} --{breadth} {target}" if target else f"moorage unset {key}"
        faults.add(None, f"{key}: {error.message}", f"{error.cure}, or start anew with `{unset}`")
        return BROKEN


def _read_values(key: str, values: dict[str, Any], places: dict[str, Position], context: Context) -> dict[str, Any]:
    if not values:
        return {}
    try:
        setting = _writable(key, context.templates)
    except LinkError as error:
        for name in values:
            context.faults.add(places.get(name), error.message, error.cure)
        return {}
    entries, component = {}, split_key(key)[0]
    read, links = _reader(setting), link_names(values)
    for name, raw in values.items():
        if name.startswith("host:") and (host := name[5:].partition(" ")[0]) not in context.hosts:
            context.faults.add(places.get(name), f"there is no host '{host}'", suggest(host, context.hosts))
            continue
        linked = name in links
        try:
            entries[name] = _read_link(raw, setting) if linked else read(raw)
        except LinkError as error:
            context.faults.add(places.get(name), f"{key}: {error.message}", error.cure)
            entries[name] = BROKEN
        if linked or setting.markup or (isinstance(raw, str) and "{" not in raw):
            continue
        if looks_like_a_link(revealed(raw), component, context.templates):
            message = f"this value of {key} looks like a link, but is used as it is written"
            context.faults.warn(places.get(name), message, "to compute it, give it under 'link' in the files")
    return entries


def _read_link(raw: Any, setting: Setting) -> Any:
    link = read_link(revealed(raw), setting.schema)
    if not has_markup(link):
        raise LinkError("this link reads nothing", "write \"{{ COMPONENT.SETTING }}\", or give it under 'set'")
    # The secret may be written in the link itself.
    return Secret(link) if type(raw) is Secret or setting.hides(link) else link


def refuse_misspelt_labels(given: Mapping[str, Given], intent: Intent, context: Context) -> None:
    """Refuse a label that nothing else names and that is nearly one that exists.

    Its values would not reach the hosts that were meant.
    """
    labels = Labels.of(intent)
    if labels.declared:
        context.faults.extend(_faults_of_labels(given, intent, context))
    known: set[str] | None = None
    misspelt: dict[str, Position] = {}
    for _, places in given.values():
        for name in [name for name in places if name[:6] == "label:"]:
            if known is None:
                known = labels.known(host for _, host in context.hosts.items())
            label = parse_scope(name)[1]
            if label not in known:
                misspelt[label] = min(places[name], misspelt.get(label, places[name]))
    for label, at in misspelt.items():
        if near := nearest(label, known or ()):
            cure = f"did you mean '{near}'? If not, declare it with labels: {{{label}: {{}}}}"
            context.faults.add(at, f"no host has the label '{label}'", cure)


def _faults_of_labels(given: Mapping[str, Given], intent: Intent, context: Context) -> Iterator[Fault]:
    """The names under `labels` that can only be slips."""
    labels = Labels.of(intent)
    own = {host.labels for _, host in intent.merged("host", Host).items()}
    used = {parse_scope(name)[1] for _, places in given.values() for name in places if name[:6] == "label:"}
    used.update(it.placement.label for it in context.templates.values() if it.placement and it.placement.label)
    used.update(labels.declared, *own)
    for name, label in labels.declared.items():
        at = intent.place(FILES, LABEL, name)
        for implied in (it for it in label.implies if it not in used):
            if near := nearest(implied, used - {name, *label.implies}):
                cure = f"did you mean '{near}'? If not, declare it with labels: {{{implied}: {{}}}}"
                yield Fault(at, f"{name} implies '{implied}', which nothing else names", cure)
        for host in (it for it in label.host_order if it not in context.hosts):
            cure = suggest(host, context.hosts, otherwise="take it out")
            yield Fault(at, f"the 'host_order' of {name} names '{host}', and there is no such host", cure)
        if label.label_order:
            below = [it for it, other in labels.declared.items() if name in other.implies]
            below = [UNGROUPED, *labels.known(()).union(*own)] if name == ALL else below
            for other in (it for it in label.label_order if it not in below):
                cure = suggest(other, below, otherwise="take it out")
                yield Fault(at, f"the 'label_order' of {name} names '{other}', which does not imply it", cure)


def _reader(setting: Setting) -> Callable[[Any], Any]:
    types = types_of(setting.schema)
    keeps_text = not types or "string" in types

    def read(raw: Any) -> Any:
        value: Any
        if type(raw) is Pending:
            return raw
        if holds_encrypted(raw):
            raise LinkError("an encrypted value can stand only in the site's files", "give the secret itself")
        if type(raw) is str and keeps_text and raw.isascii():
            value = raw
        elif type(raw) is Typed:
            value = plain(_read_typed(raw, setting, types))
        else:
            value = plain(read_scalar(raw, types) if isinstance(raw, str) else coerce(revealed(raw), setting.schema))
        if setting.secret and value == MASK:
            raise LinkError(f"{MASK} is only the mask of a secret", "give the secret itself, which --reveal prints")
        if setting.markup == "refused" and not setting.secret and type(raw) is not Secret and holds_jinja(value):
            cure = "to compute it, give it under 'link' in the files; to keep it, give the setting 'literal: true'"
            raise LinkError(f"this value {TWO_MEANINGS}", cure)
        if setting.lists or type(value) in (dict, list):
            refuse_unmergeable(value, setting)
        return Secret(value) if type(raw) is Secret or setting.hides(value) else value

    return read


def _read_typed(text: str, setting: Setting, types: set[str]) -> Any:
    from moorage.base.yamldoc import parse

    if types == {"string"}:
        return str(text)
    if "string" in types and text[:1] == text[-1:] == '"' and is_switch(unquoted(text[1:-1])):
        return text[1:-1]
    if types and not types & {"array", "object"}:
        return read_scalar(unquoted(str(text)) if text else "", types)
    faults = Faults()
    try:
        documents = parse(str(text), "", faults)
        faults.raise_if_any()
    except InputError as error:
        raise LinkError(error.faults[0].message, error.faults[0].cure) from None
    if len(documents) > 1:
        raise LinkError("this is more than one YAML document", "give one")
    return coerce(documents[0][0], setting.schema) if documents else str(text)


def fitted(revision: Revision, context: Context) -> Revision:
    """Refuse stored values whose setting has gone, and seal those whose setting has become secret."""
    intent, outputs = revision.intent, dict(revision.outputs)
    for layer, key in [(each, key) for each in LAYERS for key in value_keys(intent, each)]:
        if split_key(key)[0] not in context.templates:
            continue
        table = intent.declared(layer, value_kind(key))
        try:
            if _writable(key, context.templates).secret and sealed_table(table) is not table:
                intent = intent.with_entries(layer, value_kind(key), sealed_table(table))
        except LinkError as error:
            for name in table:
                _refuse_stored(key, layer, name, error, intent, context.faults)
    for kind, table in outputs.items():
        component, setting = split_key(kind.partition(":")[2])
        if (template := context.templates.get(component)) and setting in template.settings:
            outputs[kind] = sealed_table(table) if template.settings[setting].secret else table
    return replace(revision, intent=intent, outputs=outputs)


def _refuse_stored(key: str, layer: str, name: str, error: LinkError, intent: Intent, faults: Faults) -> None:
    breadth, target, _ = parse_scope(name)
    where = f" for {breadth} {target}" if target else ""
    message = f"the stored value of {key}{where} no longer fits: {error.message}"
    faults.add(intent.place(layer, value_kind(key), name), message, "unset it, or rename or drop it in 'migrations'")
