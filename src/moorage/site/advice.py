"""Values that are given, and do not count as their author meant."""

from collections.abc import Iterator

from moorage.base.errors import Fault
from moorage.base.results import extended
from moorage.base.values import shown
from moorage.engine.registry import REGISTRY
from moorage.results.provenance import GivenValue, Override
from moorage.store.intent import FILES, OVERRIDES, Intent
from moorage.views.linklike import looks_like_a_link
from moorage.views.model import split_key
from moorage.views.precedence import Entry, Ranking, parse_scope, value_keys, value_kind
from moorage.views.stored import Views


def shown_entry(views: Views, key: str, entry: Entry, reveal: bool = False) -> GivenValue:
    given = GivenValue(key=key, layer=entry.layer, scope=entry.name.split()[0])
    if entry.linked:
        given.link = shown(entry.value, reveal=reveal)
    else:
        given.value = shown(entry.value, reveal=reveal)
    given.priority = entry.rank[2]
    if entry.layer == FILES:
        place = views.revision.intent.place(FILES, value_kind(key), entry.name)
        given.file = place.file
        given.line = place.line
    return given


def only_adds(views: Views, key: str) -> bool:
    """Whether a setting is a list whose values are joined, so that none hides another."""
    component, name = split_key(key)
    setting = views.templates[component].settings.get(name) if component in views.templates else None
    return bool(setting and setting.lists and not setting.deep)


def _contests(views: Views, key: str) -> Iterator[list[Entry]]:
    """The values that compete, for each kind of host that the component is on."""
    ranking = Ranking(views.revision.intent, key)
    hosts = views.hosts.whole()
    seen = set()
    for host in views.members(split_key(key)[0]):
        labels = hosts[host].labels if host else ()
        if host in ranking.by_host or labels not in seen:
            seen.add(None if host in ranking.by_host else labels)
            yield ranking.candidates(host, labels)


def idle_values(views: Views) -> Iterator[Fault]:
    intent = views.revision.intent
    # A label that is declared may be waiting for its first host.
    unused = views.labels.known(()).difference(*{host.labels for _, host in views.hosts.items()})
    for key in value_keys(intent, FILES):
        component, name = split_key(key)
        template = views.templates[component]
        reached = dict[str, Entry]()
        effective = set[str]()
        for candidates in _contests(views, key):
            filed = [entry for entry in candidates if entry.layer == FILES]
            reached |= {entry.name: filed[-1] for entry in filed}
            effective.update(e.name for e in filed if template.settings[name].merges or e.rank == filed[-1].rank)
        for scope in sorted(intent.declared(FILES, value_kind(key)).keys() - effective):
            breadth, target, _ = parse_scope(scope)
            if scope not in reached and template.placement and breadth == "label" and target in unused:
                continue
            if scope in reached:
                winner = intent.place(FILES, value_kind(key), reached[scope].name)
                cause = f"stronger ones hide it on every host, such as that of {winner}"
            elif not template.placement:
                cause = f"{component} has no placement, so only a value for the site counts"
            elif target:
                cause = f"{component} is on no host {'labelled' if breadth == 'label' else 'named'} {target}"
            else:
                cause = f"{component} is on no host"
            at = intent.place(FILES, value_kind(key), scope)
            yield Fault(at, f"this value of {key} never takes effect: {cause}", "remove or correct it")


def linklike_defaults(views: Views) -> Iterator[Fault]:
    for component, template in views.templates.items():
        for name, setting in template.settings.items():
            if not setting.markup and looks_like_a_link(setting.default, component, views.templates):
                message = f"the default of {component}.{name} looks like a link, but is used as it is written"
                yield Fault(setting.at, message, "to compute it, write 'default_link' in place of 'default'")


def stray_overrides(views: Views) -> Iterator[Fault]:
    """The overrides whose component or host has gone. They are kept, since it may come back."""
    intent = views.revision.intent
    for key in value_keys(intent, OVERRIDES):
        known = split_key(key)[0] in views.templates
        reached = {entry.name for candidates in (_contests(views, key) if known else ()) for entry in candidates}
        for scope in sorted(intent.declared(OVERRIDES, value_kind(key)).keys() - reached):
            breadth, target, _ = parse_scope(scope)
            option = f" --{breadth} {target}" if target else ""
            cure = f"take it back with `moorage unset {key}{option}`"
            yield Fault(None, f"the override of {key} for {scope} reaches no view", cure)


def hiding_overrides(views: Views) -> list[Override]:
    """The overrides that hide a value of the files, each with those that it hides."""
    found: dict[tuple[str, str], Override] = {}
    for key in value_keys(views.revision.intent, OVERRIDES):
        if only_adds(views, key):
            continue
        for candidates in _contests(views, key):
            filed = [entry for entry in candidates if entry.layer == FILES]
            if not filed or (winner := candidates[-1]).layer != OVERRIDES:
                continue
            if (key, winner.name) not in found:
                found[key, winner.name] = extended(Override, shown_entry(views, key, winner), hides=[])
            found[key, winner.name].hides.append(shown_entry(views, key, filed[-1]))
    for override in found.values():
        override.hides = list({(each.file, each.line, each.scope): each for each in override.hides}.values())
    return list(found.values())


def hiding_declarations(intent: Intent) -> Iterator[str]:
    """The hosts and services of the files that `moorage orch` has replaced or removed."""
    for kind in sorted(intent.kinds(OVERRIDES) & {"host", *(name for each in REGISTRY for name in each.declarations)}):
        for name in sorted(intent.declared(OVERRIDES, kind).keys() & intent.declared(FILES, kind).keys()):
            at = intent.place(FILES, kind, name)
            cure = f"`moorage orch reset {name}` lets the file count again"
            yield f"{at}: the {kind} {name} is overridden by `moorage orch`; {cure}"
