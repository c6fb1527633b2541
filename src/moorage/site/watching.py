"""Waiting for a component's views to change, and telling why they did."""

import time

from moorage.base.backoff import pauses
from moorage.base.errors import refusal
from moorage.results.revisions import Cause, ChangedView, Watched
from moorage.site.grouping import grouped_views
from moorage.site.showing import known_component, known_host
from moorage.site.workspace import Workspace, read_only
from moorage.store.intent import FILES, LAYERS, OVERRIDES, OWNER
from moorage.store.revision import Revision
from moorage.views.linked_values import links_in_effect
from moorage.views.model import SITE
from moorage.views.precedence import Entry, Ranking, scope_name, value_kind
from moorage.views.stored import Views, changes

_LONGEST_PAUSE = 0.5
_CAUSES: dict[str, Cause] = {FILES: "files", OWNER: "own", OVERRIDES: "overrides"}


@read_only
def watch(
    workspace: Workspace, component: str | None, since: int, host: str | None, timeout: float, grouped: bool
) -> Watched:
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
    # Only now, since a host may be watched for while it is being added.
    if host is not None and not found and host not in Views.of(old).hosts:
        known_host(Views.of(new), host)
    return Watched(revision=new.number, views=grouped_views(found) if grouped else found)


def _changed_views(old: Revision, new: Revision, component: str, host: str | None) -> list[ChangedView]:
    before, after = Views.of(old), Views.of(new)
    hosts = sorted(old.views.differences(new.views) if host is None else _differing(old, new, {host, SITE}))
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


def _differing(old: Revision, new: Revision, hosts: set[str]) -> set[str]:
    """Those of some hosts whose views differ, found without reading anything of the others."""
    before, after = old.views.some(hosts), new.views.some(hosts)
    return {host for host in hosts if before.get(host) != after.get(host)}


class _Causes:
    """Why a setting changed: `link`, `own` for its owner's write, `overrides`, `files`, or `outside`."""

    def __init__(self, before: Views, after: Views, component: str) -> None:
        self._before = before
        self._after = after
        self._component = component
        self._rankings: dict[tuple[Views, str], Ranking] = {}
        self._edits: dict[str, dict[str, int]] = {}

    def of(self, name: str, host: str) -> Cause:
        templates = [views.templates.get(self._component) for views in (self._after, self._before)]
        template = next(each for each in templates if each and name in each.settings)
        if (setting := template.settings[name]).computed:
            return "link"
        key = f"{self._component}.{name}"
        if layers := self._changed_layers(key, host):
            return _CAUSES[LAYERS[max(layers)]]
        if links_in_effect(setting, self._candidates(self._after, key, host)):
            return "link"
        if setting.source or setting.output or setting.generate:
            return "outside"
        return "own" if template.registered else "files"

    def _changed_layers(self, key: str, host: str) -> list[int]:
        """The layers in which the values that apply to a host differ."""
        labels = _labels(self._after, host)
        if labels != _labels(self._before, host):
            was, now = (self._candidates(views, key, host) for views in (self._before, self._after))
            return [entry.rank[0] for entry in was + now if entry not in was or entry not in now]
        edits = self._edited_scopes(key)
        scopes = [scope_name(), scope_name(host=host), *(scope_name(label=label) for label in labels)]
        return [edits[scope] for scope in scopes if scope in edits]

    def _edited_scopes(self, key: str) -> dict[str, int]:
        """For each scope whose values differ, the strongest layer that does. Other values are not even read."""
        if key not in self._edits:
            self._edits[key] = {}
            for strength, layer in enumerate(LAYERS):
                was = self._before.revision.intent.declared(layer, value_kind(key))
                now = self._after.revision.intent.declared(layer, value_kind(key))
                self._edits[key] |= {name.partition(" ")[0]: strength for name in was.differences(now)}
        return self._edits[key]

    def _candidates(self, views: Views, key: str, host: str) -> list[Entry]:
        if (views, key) not in self._rankings:
            self._rankings[views, key] = Ranking(views.revision.intent, key)
        return self._rankings[views, key].candidates(host, _labels(views, host))


def _labels(views: Views, host: str) -> tuple[str, ...]:
    found = views.declared_hosts.get(host)
    return views.labels.completed(found.labels) if found else ()
