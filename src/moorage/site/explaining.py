"""Where a value came from, and who uses it."""

from collections.abc import Iterator

from msgspec import UNSET

from moorage.base.values import MASK, shown
from moorage.engine.registry import kinds_among
from moorage.site.advice import shown_entry
from moorage.site.showing import home_of
from moorage.site.workspace import Json, Workspace, read_only
from moorage.views.edits import find_setting
from moorage.views.link_scope import ANYWHERE, Read
from moorage.views.model import SITE, Setting, describe, is_public, split_key, translator_setting
from moorage.views.precedence import Ranking
from moorage.views.stored import Views

_MOST_MEMBERS = 3


@read_only
def explain(workspace: Workspace, key: str, host: str | None, at: int | None, reveal: bool) -> Json:
    views = Views.of(workspace.committed(at))
    find_setting(key, views.templates)
    home = home_of(views, split_key(key)[0], host)
    users = _users(views, key, home)
    return _origin(views, key, home, reveal, set()) | {
        "revision": views.revision.number,
        "used_by": {
            "views": [
                {"key": describe(name), "hosts": sorted(hosts - {SITE})}
                for name, hosts in users.items()
                if name != key and _is_shown(name)
            ],
            "tasks": list(_tasks(views, users)),
        },
    }


def _is_shown(key: str) -> bool:
    return is_public(name := split_key(key)[1]) or name.startswith(translator_setting(""))


def _origin(views: Views, key: str, host: str, reveal: bool, seen: set[tuple[str, str]]) -> Json:
    component, name = split_key(key)
    setting = views.templates[component].settings[name]
    version, view = views.row(host)[component]
    found = {"key": key, "host": host or None, "value": shown((view or {})[name], reveal=reveal), "version": version}
    labels = views.hosts[host].labels if host else ()
    entries = [
        shown_entry(views, key, each, reveal) for each in Ranking(views.revision.intent, key).candidates(host, labels)
    ]
    winner, *weaker = [*reversed(entries), *_declared(setting, reveal)] or [{"layer": "none"}]
    found |= {"origin": winner, "merged" if setting.deep else "hidden": weaker}
    # A value that many links lead to is explained once.
    if (key, host) not in seen and (not entries or setting.deep):
        seen.add((key, host))
        found["links"] = [_origin(views, *read, reveal, seen) for read in _reads(views, key, host)]
    return found


def _declared(setting: Setting, reveal: bool) -> Iterator[Json]:
    place = {"file": setting.at.file, "line": setting.at.line}
    if setting.link is not UNSET:
        # The secret may be written in the link itself.
        yield {"layer": "link", "link": MASK if setting.secret and not reveal else setting.link} | place
    elif setting.default is not UNSET:
        yield {"layer": "default", "value": shown(setting.default, reveal=reveal)} | place
    elif setting.generate or setting.source or setting.output:
        yield {"layer": "generate" if setting.generate else "from" if setting.source else "output"} | place


def _reads(views: Views, key: str, host: str) -> Iterator[tuple[str, str]]:
    for where, component, name in views.revision.reads.of(list[Read]).get(key, ()):
        if component in views.templates and name in views.templates[component].settings and is_public(name):
            members = views.members(component)
            hosts = sorted(members)[:_MOST_MEMBERS] if where == ANYWHERE else {host, SITE}.intersection(members)
            yield from ((f"{component}.{name}", each) for each in hosts)


def _users(views: Views, key: str, host: str) -> dict[str, set[str]]:
    """The settings that a value goes into, itself included, each with its hosts."""
    readers: dict[str, list[tuple[str, str]]] = {}
    for reader, reads in sorted(views.revision.reads.of(list[Read]).items()):
        for where, component, name in reads:
            readers.setdefault(f"{component}.{name}", []).append((reader, where))
    users, waiting = {key: {host}}, [key]
    for name in waiting:
        for reader, where in readers.get(name, ()):
            members = set(views.members(split_key(reader)[0]))
            reached = members if where == ANYWHERE or SITE in users[name] else members & users[name]
            if reached - users.get(reader, set()):
                users[reader] = users.get(reader, set()) | reached
                waiting.append(reader)
    return users


def _tasks(views: Views, users: dict[str, set[str]]) -> Iterator[Json]:
    for kind in kinds_among(views.revision.intent.kinds()):
        for name, keys, at in kind.settings_readers(views):
            if hosts := set[str]().union(*(users.get(key, ()) for key in keys)):
                yield {"task": name, "hosts": sorted(hosts), "file": at.file, "line": at.line}
