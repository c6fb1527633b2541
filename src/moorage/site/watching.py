"""Waiting for a component's views to change, and telling why they did."""

import time

from moorage.base.backoff import pauses
from moorage.base.errors import refusal
from moorage.results.revisions import Cause, ChangedView, Watched
from moorage.site.showing import known_component
from moorage.site.workspace import Workspace, read_only
from moorage.store.intent import FILES, LAYERS, OVERRIDES, OWNER
from moorage.store.revision import Revision
from moorage.views.linked_values import links_in_effect
from moorage.views.precedence import Ranking
from moorage.views.stored import Views, changes

_LONGEST_PAUSE = 0.5
_CAUSES: dict[str, Cause] = {FILES: "files", OWNER: "own", OVERRIDES: "overrides"}


@read_only
def watch(workspace: Workspace, component: str | None, since: int, host: str | None, timeout: float) -> Watched:
    if not (component := component or workspace.owner):
        raise refusal("there is no component to watch", "name one")
    old = workspace.store.revision(since)
    deadline = time.monotonic() + timeout
    waits = pauses(0.02, _LONGEST_PAUSE, 1.5)
    new = workspace.committed()
    if component not in Views.of(old).templates:
        known_component(Views.of(new), component)
    found = _changed_views(old, new, component, host)
    while not found and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(next(waits), left))
        if workspace.store.root().head != new.number:
            # The revision asked about may be pruned meanwhile, and this one has the same views of the component.
            old = new
            new = workspace.committed()
            found = _changed_views(old, new, component, host)
    return Watched(revision=new.number, views=found)


def _changed_views(old: Revision, new: Revision, component: str, host: str | None) -> list[ChangedView]:
    before, after = Views.of(old), Views.of(new)
    hosts = sorted(name for name in old.views.differences(new.views) if host is None or name in (host, ""))
    causes = _Causes(before, after, component)
    settings: dict[str, dict[str, Cause]] = {}
    for change in changes(old, new, hosts):
        if change.component == component:
            settings.setdefault(change.host, {})[change.setting] = causes.of(change.setting, change.host)
    found = []
    for name in hosts:
        old_version, _ = before.row(name).get(component, (0, None))
        version, view = after.row(name).get(component, (0, None))
        if version != old_version:
            changed = settings.get(name, {})
            found.append(ChangedView(host=name or None, version=version, removed=view is None, settings=changed))
    return found


class _Causes:
    """Why a setting changed: `link`, `own` for its owner's write, `overrides`, `files`, or `outside`."""

    def __init__(self, before: Views, after: Views, component: str) -> None:
        self._sides = (before, after)
        self._component = component
        self._rankings: dict[str, list[Ranking]] = {}

    def of(self, name: str, host: str) -> Cause:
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
            return _CAUSES[LAYERS[max(differing)]]
        if links_in_effect(setting, now):
            return "link"
        if setting.source or setting.output or setting.generate:
            return "outside"
        return "own" if template.registered else "files"
