"""Components, the links between them and their settings, as forms and graphs need them."""

import re
from collections.abc import Iterable

from msgspec import UNSET

from moorage.base.results import replaced
from moorage.base.values import Pending, Secret, shown
from moorage.base.yamlout import dump
from moorage.results.provenance import GivenValue
from moorage.server.console.results import Edge, Node, ShownSetting
from moorage.site.advice import shown_entry
from moorage.site.workspace import Json
from moorage.store.intent import OVERRIDES
from moorage.tasks.jobs import works_of
from moorage.views.link_scope import Read
from moorage.views.model import Setting, Template, is_public, split_key
from moorage.views.precedence import Ranking
from moorage.views.schema import types_of
from moorage.views.stored import Views

_MOST_MATCHES = 5
_DIGITS = re.compile(r"\d+")


def in_natural_order(names: Iterable[str]) -> list[str]:
    """The names, sorted so that h2 comes before h10."""
    return sorted(names, key=lambda name: (_DIGITS.sub(lambda digits: digits[0].zfill(12), name), name))


def components(views: Views) -> dict[str, Template]:
    return {name: template for name, template in sorted(views.templates.items()) if not template.internal}


def settings_named(template: Template, text: str) -> list[str]:
    return [name for name in template.public() if text and text.casefold() in name.casefold()]


def node(views: Views, name: str, sources: list[str], searched: str) -> Node:
    template = views.templates[name]
    work = works_of(views).get(name)
    return Node(
        name=name,
        version=template.version,
        hosts=len(views.members(name)) if template.placement else None,
        settings=len(template.public()),
        tasks=len(work.tasks) if work else 0,
        sources=sources,
        matches=settings_named(template, searched)[:_MOST_MATCHES] or (),
    )


def edges(views: Views) -> list[Edge]:
    known = components(views)
    links: dict[tuple[str, str], set[str]] = {}
    for key, reads in views.revision.reads.of(list[Read]).items():
        reader, setting = split_key(key)
        for _, source, _ in reads:
            settings = links.setdefault((source, reader), set())
            if is_public(setting):
                settings.add(setting)
    later = {(source, name) for name, work in works_of(views).items() for source in work.after}
    return [
        Edge(from_=pair[0], to=pair[1], linked=pair in links, after=pair in later, settings=sorted(links.get(pair, ())))
        for pair in sorted(links.keys() | later)
        if pair[0] != pair[1] and known.keys() >= set(pair)
    ]


def setting_row(views: Views, component: str, name: str, host: str | None) -> ShownSetting:
    """A setting in the view that `host` has. A component that is on no host has no view, and so no values."""
    setting = views.templates[component].settings[name]
    key = f"{component}.{name}"
    value = None if host is None else (views.view(component, host) or {}).get(name)
    ranking = Ranking(views.revision.intent, key)
    given = ranking.candidates(host or "", views.hosts[host].labels if host else ())
    secret = setting.secret or type(value) is Secret
    if given:
        origin = replaced(shown_entry(views, key, given[-1]), key="", value=UNSET, link=UNSET)
    else:
        origin = GivenValue(layer=_source(setting), file=setting.at.file, line=setting.at.line)
    return ShownSetting(
        name=name,
        value=shown(value),
        origin=origin,
        schema=_without_values(setting.schema) if secret else setting.schema,
        types=sorted(types_of(setting.schema)),
        secret=secret,
        writable=not setting.computed,
        overrides=[entry.name.split()[0] for entry in given if entry.layer == OVERRIDES],
        overridden=sum(entry.layer == OVERRIDES for entry in ranking),
    )


def overrides_of(views: Views, key: str) -> list[GivenValue]:
    """A setting's overrides in every scope, the broadest first."""
    return [shown_entry(views, key, it) for it in Ranking(views.revision.intent, key) if it.layer == OVERRIDES]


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
    """A secret's schema, without the keys that may list its possible values."""
    return {key: schema[key] for key in ("type", "title", "description", "minLength", "maxLength") if key in schema}
