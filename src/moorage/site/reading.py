"""Reading from the store."""

import time
from typing import Any

from moorage.base.errors import refusal
from moorage.base.moments import moment
from moorage.base.values import Pending, Secret, shown
from moorage.site.showing import home_of, known_component, shown_changes, shown_view
from moorage.site.workspace import Json, Workspace, reading
from moorage.store.intent import LAYERS, OWNER
from moorage.store.revision import Revision
from moorage.views.language.scope import lookup
from moorage.views.model import is_public, split_key, translator_setting
from moorage.views.precedence import Ranking
from moorage.views.records import no_such
from moorage.views.stored import Change, Views, changes, public

_LONGEST_PAUSE = 0.5


@reading
def get(workspace: Workspace, key: str, host: str | None, at: int | None, reveal: bool) -> Json:
    views, (component, path) = Views.of(workspace.committed(at)), split_key(key)
    if reveal and workspace.owner != component:
        workspace.as_operator("reveal another's secrets")
    version, view = views.row(home_of(views, component, host))[component]
    assert view is not None
    value = _inside(component, view, path.split("."), reveal) if path else shown_view(public(view), reveal)
    return {"revision": views.revision.number, "version": version, "value": value}


def _inside(component: str, view: dict[str, Any], path: list[str], reveal: bool) -> Any:
    """A setting, or a translator's result, or a part of either."""
    name = path[0] if path[0] in view and is_public(path[0]) else translator_setting(path[0])
    if name not in view:
        raise no_such(component, path[0], [each.rpartition(":")[2] for each in view if is_public(each) or ":" in each])
    value = shown(view[name], reveal=reveal)
    if type(view[name]) is not Pending and (reveal or type(view[name]) is not Secret):
        for step in path[1:]:
            value = lookup(
                value, int(step) if isinstance(value, list) and step.isdecimal() and len(step) < 19 else step
            )
    return value


@reading
def history(workspace: Workspace, limit: int | None) -> list[Json]:
    root = workspace.store.root()
    numbers = range(root.head, root.first - 1, -1)[:limit]
    return [summary(root.revisions[str(number)].load(Revision)) for number in numbers]


def summary(revision: Revision) -> Json:
    return {"revision": revision.number, "time": moment(revision.time), "author": revision.author} | {
        "message": revision.message,
        "held": revision.held,
    }


@reading
def diff(workspace: Workspace, first: int, second: int | None, reveal: bool) -> Json:
    old, new = workspace.store.revision(first), workspace.committed(second)
    return {"from": old.number, "to": new.number, "changes": shown_changes(visible_changes(old, new), reveal)}


def visible_changes(old: Revision, new: Revision, hosts: Any = None) -> list[Change]:
    templates = (*Views.of(old).templates.items(), *Views.of(new).templates.items())
    internal = {name for name, template in templates if template.internal}
    return [change for change in changes(old, new, hosts) if change.component not in internal]


@reading
def watch(workspace: Workspace, component: str | None, since: int, host: str | None, timeout: float) -> Json:
    if not (component := component or workspace.owner):
        raise refusal("there is no component to watch", "name one")
    old, deadline, pause = workspace.store.revision(since), time.monotonic() + timeout, 0.02
    new = workspace.committed()
    if component not in Views.of(old).templates:
        known_component(Views.of(new), component)
    found = _changed_views(old, new, component, host)
    while not found and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)
        if workspace.store.root().head != new.number:
            # The revision asked about may be pruned meanwhile, and this one has the same views of the component.
            old, new = new, workspace.committed()
            found = _changed_views(old, new, component, host)
    return {"revision": new.number, "views": found}


def _changed_views(old: Revision, new: Revision, component: str, host: str | None) -> list[Json]:
    before, after = Views.of(old), Views.of(new)
    hosts = sorted(name for name in old.views.differences(new.views) if host is None or name in (host, ""))
    causes = _Causes(before, after, component)
    settings: dict[str, dict[str, str]] = {}
    for change in changes(old, new, hosts):
        if change.component == component:
            settings.setdefault(change.host, {})[change.setting] = causes.of(change.setting, change.host)
    found = []
    for name in hosts:
        was, now = (views.row(name).get(component, (0, None)) for views in (before, after))
        if was[0] != now[0]:
            found.append(
                {"host": name or None, "version": now[0], "removed": now[1] is None, "settings": settings.get(name, {})}
            )
    return found


class _Causes:
    """Why a setting changed: `link`, `own` for its owner's write, `overrides`, `files`, or `outside`."""

    def __init__(self, before: Views, after: Views, component: str) -> None:
        self._sides, self._component = (before, after), component
        self._rankings: dict[str, list[Ranking]] = {}

    def of(self, name: str, host: str) -> str:
        templates = [views.templates.get(self._component) for views in self._sides]
        template = next(each for each in reversed(templates) if each and name in each.settings)
        if (setting := template.settings[name]).computed:
            return "link"
        if name not in self._rankings:
            self._rankings[name] = [
                Ranking(views.revision.intent, f"{self._component}.{name}") for views in self._sides
            ]
        was, now = (
            ranking.candidates(host, views.hosts[host].labels if host in views.hosts else ())
            for ranking, views in zip(self._rankings[name], self._sides, strict=True)
        )
        if differing := [entry.rank[0] for entry in was + now if entry not in was or entry not in now]:
            return "own" if LAYERS[max(differing)] == OWNER else LAYERS[max(differing)]
        if setting.source or setting.output or setting.generate:
            return "outside"
        return "own" if template.registered else "files"
