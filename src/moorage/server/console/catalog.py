"""Components, the links between them and their settings, as forms and graphs need them."""

import re
from collections.abc import Iterable, Iterator

from msgspec import UNSET

from moorage.base.values import Pending, Secret, shown
from moorage.base.yamlout import dump
from moorage.site.advice import shown_entry
from moorage.site.workspace import Json
from moorage.store.intent import LAYERS, OVERRIDES
from moorage.store.revision import Revision
from moorage.tasks.jobs import works_of
from moorage.views.link_scope import Read
from moorage.views.model import Setting, Template, is_public, split_key
from moorage.views.precedence import Ranking, is_value_kind
from moorage.views.schema import types_of
from moorage.views.stored import Views

_DIGITS = re.compile(r"\d+")


def in_natural_order(names: Iterable[str]) -> list[str]:
    """h2 comes before h10."""
    return sorted(names, key=lambda name: (_DIGITS.sub(lambda digits: digits[0].zfill(12), name), name))


def components(views: Views) -> dict[str, Template]:
    return {name: template for name, template in sorted(views.templates.items()) if not template.internal}


def node(views: Views, name: str) -> Json:
    template, work = views.templates[name], works_of(views).get(name)
    return {
        "name": name,
        "version": template.version,
        "hosts": len(views.members(name)) if template.placement else None,
        "settings": len(template.public()),
        "tasks": len(work.tasks) if work else 0,
    }


def edges(views: Views) -> list[Json]:
    """Values flow `from` one component `to` another, which is `linked` to it, or whose tasks come `after` its."""
    known, links = components(views), dict[tuple[str, str], set[str]]()
    for key, reads in views.revision.reads.of(list[Read]).items():
        reader, setting = split_key(key)
        for _, source, _ in reads:
            links.setdefault((source, reader), set()).update([setting] * is_public(setting))
    later = {(source, name) for name, work in works_of(views).items() for source in work.after}
    return [
        {"from": pair[0], "to": pair[1], "linked": pair in links, "after": pair in later}
        | {"settings": sorted(links.get(pair, ()))}
        for pair in sorted(links.keys() | later)
        if pair[0] != pair[1] and known.keys() >= set(pair)
    ]


def setting_row(views: Views, component: str, name: str, host: str | None) -> Json:
    """`host` is where the view is kept. A component that is on no host has none, and so no values."""
    setting, key = views.templates[component].settings[name], f"{component}.{name}"
    value = None if host is None else (views.view(component, host) or {}).get(name)
    given = Ranking(views.revision.intent, key).candidates(host or "", views.hosts[host].labels if host else ())
    secret = setting.secret or type(value) is Secret
    origin = shown_entry(views, key, given[-1]) if given else {"layer": _source(setting)} | setting.at._asdict()
    return {
        "name": name,
        "value": shown(value),
        "origin": {field: it for field, it in origin.items() if field not in ("key", "value", "link")},
        "schema": _without_values(setting.schema) if secret else setting.schema,
        "types": sorted(types_of(setting.schema)),
        "secret": secret,
        "writable": not setting.computed,
        "overrides": [entry.name.split()[0] for entry in given if entry.layer == OVERRIDES],
    }


def _source(setting: Setting) -> str:
    sources = {"link": setting.link is not UNSET, "default": setting.default is not UNSET}
    sources |= {"default_link": setting.default_link is not UNSET}
    sources |= {"generate": bool(setting.generate), "from": bool(setting.source), "output": bool(setting.output)}
    return next((name for name, holds in sources.items() if holds), "none")


def as_typed(views: Views, component: str, name: str, host: str | None) -> str | None:
    """What `set` would read as a setting's value, if that can be set and may be shown."""
    setting = views.templates[component].settings[name]
    if host is None or setting.computed:
        return None
    value = (views.view(component, host) or {}).get(name, UNSET)
    if value is UNSET or type(value) in (Secret, Pending):
        return None
    verbatim = isinstance(value, str) and (types := types_of(setting.schema)) and not types & {"array", "object"}
    return str(value) if verbatim else dump(value).removesuffix("\n")


def _without_values(schema: Json) -> Json:
    """A secret's schema may list what it can be."""
    return {key: schema[key] for key in ("type", "title", "description", "minLength", "maxLength") if key in schema}


def declarations_changed(old: Revision, new: Revision) -> Iterator[Json]:
    """By name alone, since a declaration may hold a secret."""
    for layer in LAYERS:
        for kind in sorted(old.intent.kinds(layer) | new.intent.kinds(layer)):
            before, after = old.intent.declared(layer, kind), new.intent.declared(layer, kind)
            names = sorted(before.differences(after))
            was, now = before.some(names), after.some(names)
            for name in names:
                # In a stronger layer, a tombstone is added to remove something.
                verb = "removed" if now.get(name) is None else "added" if was.get(name) is None else "changed"
                found = {"kind": kind, "name": name, "layer": layer, "change": verb}
                if is_value_kind(kind):
                    found |= {"kind": "value", "name": kind.partition(":")[2], "scope": name.split()[0]}
                    found["change"] = "removed" if name not in now else "changed" if name in was else "added"
                yield found
