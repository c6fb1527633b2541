"""The ledger during a run, with the journal of its steps."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from moorage.base.host import Host
from moorage.engine.protocol import Step
from moorage.engine.registry import kinds_among
from moorage.engine.schedule import FAILED, Entry
from moorage.store.sections import HOSTS, JOURNAL
from moorage.store.store import Store
from moorage.store.table import REMOVED

Sections = dict[str, dict[str, Any]]


class Ledger:
    """The ledger as a run sees it. Edits count at once, and are stored only by `flush`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unwritten: Sections = {}
        self._basis: Sections = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what others have written, such as an order to pause."""
        stored = self._store.consistently(lambda it: {name: dict(t.whole()) for name, t in it.root.ledger.items()})
        for name, entries in self._unwritten.items():
            stored[name] = {key: it for key, it in (stored.get(name, {}) | entries).items() if it is not REMOVED}
        self.sections: Sections = stored

    def __getitem__(self, section: str) -> dict[str, Any]:
        return self.sections.get(section, {})

    def edit(self, section: str, entries: Mapping[str, Any]) -> bool:
        """Set entries, or take them out with `REMOVED`, and say whether that changed anything."""
        before = self[section]
        plain = {name: value if value is REMOVED else _as_stored(value) for name, value in entries.items()}
        changes = {name: value for name, value in plain.items() if before.get(name, REMOVED) != value}
        if changes:
            self.sections[section] = {name: value for name, value in (before | changes).items() if value is not REMOVED}
            self._unwritten.setdefault(section, {}).update(changes)
            self._basis[section] = {name: before.get(name, REMOVED) for name in changes} | self._basis.get(section, {})
        return bool(changes)

    @property
    def edited(self) -> bool:
        return bool(self._unwritten)

    @property
    def unwritten(self) -> Sections:
        """The edits, for a caller that stores them together with a revision."""
        return self._unwritten

    def flush(self) -> None:
        """Store the edits. An entry that an operator has written meanwhile is not overwritten."""
        self._store.record(self._unwritten, self._basis)
        self._unwritten = {}
        self._basis = {}

    def remembered_hosts(self) -> dict[str, Host]:
        return msgspec.convert(self[HOSTS], dict[str, Host])

    def holders(self) -> dict[str, set[str]]:
        """By host, the kinds that have something on it."""
        found: dict[str, set[str]] = {}
        for kind in kinds_among([name for name, section in self.sections.items() if section]):
            for host in kind.held_hosts(self[kind.name]):
                found.setdefault(host, set()).add(kind.name)
        return found

    def begin(self, steps: Iterable[Step], revision: int) -> None:
        """Journal steps before they run."""
        by_host: dict[str, list[list[str]]] = {}
        for step in steps:
            by_host.setdefault(step.place, []).append([step.component, step.name, "begun"])
        self.edit(JOURNAL, {host: {"revision": revision, "steps": begun} for host, begun in by_host.items()})

    def end(self, hosts: Iterable[str], entries: Iterable[Entry], revision: int) -> None:
        """Close the journal for the hosts that a run covered. It keeps only those on which something failed."""
        by_host: dict[str, list[list[str]]] = {}
        for entry in (entry for entry in entries if entry.state == FAILED):
            by_host.setdefault(entry.step.place, []).append([entry.step.component, entry.step.name, FAILED])
        failed = {host: {"revision": revision, "steps": steps} for host, steps in by_host.items()}
        self.edit(JOURNAL, dict.fromkeys(hosts, REMOVED) | failed)


def _as_stored(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
