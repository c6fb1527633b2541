"""The views of the next revision, while they are computed. Only those that are touched are read or copied."""

from collections.abc import Collection
from typing import Any

from moorage.base.values import same
from moorage.views.model import SITE, Template, is_public
from moorage.views.records import GROUPS
from moorage.views.stored import ABSENT, FACTS, Comparer, Row, View, Views, outputs

Key = tuple[str, str]
"""A component and a setting. Under the reserved names `host` and `site`, it stands for their data."""


class Draft:
    def __init__(self, old: Views, new: Views) -> None:
        self.old, self.new = old, new
        self.templates = new.templates.whole()
        self.changed: dict[Key, set[str]] = {
            ("host", ""): old.changed_hosts(new),
            ("host", FACTS): outputs(old.revision, FACTS).differences(outputs(new.revision, FACTS)),
            ("site", ""): set() if old.site_name == new.site_name else {SITE},
        }
        self.joined: dict[str, set[str]] = {}
        self.left: dict[str, set[str]] = {}
        self.reshaped: set[str] = set()
        self._members: dict[str, set[str]] = {}
        self._views: dict[str, dict[str, View]] = {name: {} for name in self.templates}
        self._optional: dict[str, frozenset[str]] = {}
        self._equal = Comparer()
        for name in old.templates.whole().keys() | self.templates.keys():
            self._compare(name)

    def _compare(self, name: str) -> None:
        before, after = self.old.members(name), self.new.members(name)
        self.joined[name], self.left[name] = set(), set()
        if before is not after and before != after:
            self.joined[name], self.left[name] = set(after).difference(before), set(before).difference(after)
        if _shape(self.old.templates.get(name)) != _shape(self.templates.get(name)):
            self.reshaped.add(name)

    def members(self, component: str) -> set[str]:
        if component not in self._members:
            self._members[component] = set(self.new.members(component))
        return self._members[component]

    def touched(self, key: Key) -> set[str]:
        """The hosts on which this setting has changed. The site stands for all of them."""
        if key == ("site", GROUPS):
            return set() if list(self.old.groups.items()) == list(self.new.groups.items()) else {SITE}
        if key[0] in self.reshaped:
            return {SITE}
        return self.changed.get(key, set()).union(self.joined.get(key[0], ()), self.left.get(key[0], ()))

    def view(self, component: str, host: str) -> View | None:
        view = self._views[component].get(host)
        if view is None and host in self.members(component):
            view = self.views(component, [host])[0]
        return view

    def views(self, component: str, hosts: Collection[str]) -> list[View]:
        """The views on some of a component's hosts, to be read or written."""
        opened = self._views[component]
        if len(opened) < len(self.members(component)) and (unopened := [h for h in hosts if h not in opened]):
            joined, blank = self.joined[component], dict.fromkeys(self.templates[component].settings, ABSENT)
            rows = self.old.rows([host for host in unopened if host not in joined])
            for host in unopened:
                before = {} if host in joined else rows[host][component][1] or {}
                if component in self.reshaped:
                    before = {name: value for name, value in before.items() if name in blank}
                opened[host] = blank | before
        return list(map(opened.__getitem__, hosts))

    def write(self, key: Key, hosts: Collection[str], values: list[Any]) -> None:
        component, setting = key
        joined, views = self.joined[component], self.views(component, hosts)
        if len(joined) < len(self.members(component)):
            triples = zip(hosts, views, values, strict=True)
            self.changed[key] = {
                host
                for host, view, value in triples
                if view[setting] is not value and host not in joined and not self._equal(view[setting], value)
            }
        for view, value in zip(views, values, strict=True):
            view[setting] = value

    def rows(self) -> dict[str, Row]:
        """The rows that differ from the old ones. A version rises only when what users see has changed."""
        rows: dict[str, Row] = {}
        for component in sorted(self.joined):
            seen, unseen = self._rewritten(component)
            left = self.left[component]
            hosts = [*(seen | unseen)]
            views = [*self._finished(component, hosts), *[None] * len(left)]
            old, seen = self.old.rows([*hosts, *left]), seen | left
            former = self.templates[component].renamed_from if component in self.templates else ""
            for host, view in zip([*hosts, *left], views, strict=True):
                version = (old[host].get(component) or old[host].get(former) or (0, None))[0]
                if host not in rows:
                    rows[host] = dict(old[host])
                rows[host][component] = (version + (host in seen), view)
        return rows

    def _finished(self, component: str, hosts: list[str]) -> list[View]:
        """Views as they are stored, without the settings that have no value."""
        views = self.views(component, hosts) if hosts else []
        if views and self.optional(component):
            return [{name: value for name, value in view.items() if value is not ABSENT} for view in views]
        return views

    def optional(self, component: str) -> frozenset[str]:
        if component not in self._optional:
            self._optional[component] = self.templates[component].optional()
        return self._optional[component]

    def _rewritten(self, component: str) -> tuple[set[str], set[str]]:
        """The hosts on which a component's public settings changed, and those on which anything else did."""
        if component not in self.templates:
            return set(), set()
        seen, unseen = set(self.joined[component]), set[str]()
        for setting in self.templates[component].settings:
            (seen if is_public(setting) else unseen).update(self.changed.get((component, setting), ()))
        if component in self.reshaped and (before := self.old.templates.get(component)):
            lost = set(before.public()) - set(self.templates[component].public())
            members = self.members(component)
            unseen.update(members)
            if lost - before.optional():
                seen.update(members)
            elif lost:
                seen.update(host for host in members if not lost.isdisjoint(self.old.view(component, host) or ()))
        return seen, unseen

    def redefined(self, key: Key) -> bool:
        """Whether a setting is new, or is declared otherwise than before."""
        before, after = self.old.templates.get(key[0]), self.templates[key[0]]
        if before is after:
            return False
        if before is None or key[1] not in before.settings or before.registered != after.registered:
            return True
        was, now = before.settings[key[1]], after.settings[key[1]]
        fields = (field for field in was.__struct_fields__ if field != "at")
        return not all(same(getattr(was, field), getattr(now, field)) for field in fields)


def _shape(template: Template | None) -> tuple[bool, list[str]] | None:
    return (template.placement is not None, list(template.settings)) if template else None
