"""Where a value came from, and who uses it."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET

from moorage.base.results import extended
from moorage.base.values import MASK, shown
from moorage.engine.registry import kinds_among
from moorage.results.provenance import Explanation, GivenValue, Provenance, Users, UsingTask, UsingView
from moorage.site.advice import shown_entry
from moorage.site.showing import home_of
from moorage.site.workspace import Workspace, read_only
from moorage.views.edits import find_setting
from moorage.views.link_scope import ANYWHERE, Read
from moorage.views.linked_values import links_in_effect, may_read
from moorage.views.model import SITE, Setting, describe, is_public, split_key, translator_setting
from moorage.views.precedence import Entry, Ranking
from moorage.views.stored import Views

_MOST_MEMBERS = 3


@read_only
def explain(workspace: Workspace, key: str, host: str | None, at: int | None, reveal: bool) -> Explanation:
    views = Views.of(workspace.committed(at))
    find_setting(key, views.templates)
    home = home_of(views, split_key(key)[0], host)
    provenance = _provenance(views, key, home, reveal, set())
    return extended(Explanation, provenance, revision=views.revision.number, used_by=users_of(views, key, [home]))


def users_of(views: Views, key: str, hosts: Iterable[str]) -> Users:
    """The settings and tasks that a setting's values on these hosts go into."""
    users = _users(views, key, set(hosts))
    using_views = [
        UsingView(key=describe(name), hosts=sorted(reached - {SITE}))
        for name, reached in users.items()
        if name != key and _is_shown(name)
    ]
    return Users(views=using_views, tasks=list(_tasks(views, users)))


def _is_shown(key: str) -> bool:
    return is_public(name := split_key(key)[1]) or name.startswith(translator_setting(""))


def _provenance(views: Views, key: str, host: str, reveal: bool, seen: set[tuple[str, str]]) -> Provenance:
    component, name = split_key(key)
    setting = views.templates[component].settings[name]
    version, view = views.row(host)[component]
    view = view or {}
    candidates = _candidates(views, Ranking(views.revision.intent, key), host)
    given = [shown_entry(views, key, each, reveal) for each in reversed(candidates)]
    winner, *weaker = [*given, *_declared(setting, reveal)] or [GivenValue(layer="none")]
    value = shown(view.get(name), reveal=reveal)
    found = Provenance(key=key, host=host or None, value=value, version=version, has_value=name in view, origin=winner)
    if setting.merges:
        found.merged = weaker
    else:
        found.hidden = weaker
    # A value that many links lead to is explained once.
    if (key, host) not in seen and (not candidates or setting.merges or candidates[-1].linked):
        seen.add((key, host))
        reads = (read for read in _reads(views, key, host) if _goes_into(read[0], key, setting, candidates))
        found.links = [_provenance(views, *read, reveal, seen) for read in reads]
    return found


def _candidates(views: Views, ranking: Ranking, host: str) -> list[Entry]:
    return ranking.candidates(host, views.hosts[host].labels if host else ())


def _goes_into(read: str, key: str, setting: Setting, candidates: list[Entry]) -> bool:
    """Whether a setting's link on one host makes this read. Reads are stored for all its hosts together."""
    if setting.computed or (setting.source and (setting.merges or not candidates)):
        return True
    return may_read(links_in_effect(setting, candidates), split_key(key)[0], *split_key(read))


def _declared(setting: Setting, reveal: bool) -> Iterator[GivenValue]:
    """What the setting's own declaration gives it, if anything."""
    file, line = setting.at
    if setting.own_link is not UNSET:
        layer = "link" if setting.computed else "default_link"
        # The secret may be written in the link itself.
        link = MASK if setting.secret and not reveal else setting.own_link
        yield GivenValue(layer=layer, link=link, file=file, line=line)
    elif setting.default is not UNSET:
        yield GivenValue(layer="default", value=shown(setting.default, reveal=reveal), file=file, line=line)
    elif setting.generate:
        yield GivenValue(layer="generate", file=file, line=line)
    elif setting.source:
        yield GivenValue(layer="from", file=file, line=line)
    elif setting.output:
        yield GivenValue(layer="output", file=file, line=line)


def _reads(views: Views, key: str, host: str) -> Iterator[tuple[str, str]]:
    for where, component, name in views.revision.reads.of(list[Read]).get(key, ()):
        if component in views.templates and name in views.templates[component].settings and is_public(name):
            members = views.members(component)
            hosts = sorted(members)[:_MOST_MEMBERS] if where == ANYWHERE else {host, SITE}.intersection(members)
            yield from ((f"{component}.{name}", each) for each in hosts)


def _users(views: Views, key: str, hosts: set[str]) -> dict[str, set[str]]:
    """The settings that a value goes into, itself included, each with its hosts."""
    readers: dict[str, list[tuple[str, str]]] = {}
    for reader, reads in sorted(views.revision.reads.of(list[Read]).items()):
        for where, component, name in reads:
            readers.setdefault(f"{component}.{name}", []).append((reader, where))
    users = {key: hosts}
    waiting = [key]
    for name in waiting:
        for reader, where in readers.get(name, ()):
            members = set(views.members(split_key(reader)[0]))
            reached = members if where == ANYWHERE or SITE in users[name] else members & users[name]
            reached = _reading(views, reader, name, reached)
            if reached - users.get(reader, set()):
                users[reader] = users.get(reader, set()) | reached
                waiting.append(reader)
    return users


def _reading(views: Views, reader: str, read: str, hosts: set[str]) -> set[str]:
    """Those of some hosts on which no value hides the link that reads a setting."""
    component, name = split_key(reader)
    template = views.templates.get(component)
    if not template or name not in template.settings or template.settings[name].computed:
        return hosts
    ranking = Ranking(views.revision.intent, reader)
    setting = template.settings[name]
    return {host for host in hosts if _goes_into(read, reader, setting, _candidates(views, ranking, host))}


def _tasks(views: Views, users: dict[str, set[str]]) -> Iterator[UsingTask]:
    for kind in kinds_among(views.revision.intent.kinds()):
        for name, keys, at in kind.settings_readers(views):
            if hosts := set[str]().union(*(users.get(key, ()) for key in keys)):
                yield UsingTask(task=name, hosts=sorted(hosts), file=at.file, line=at.line)
