"""Labels that imply others: a host that has one has those too."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.store.intent import Intent
from moorage.store.table import Table

LABEL = "label"
"""The kind of declaration."""


class Label(Struct, frozen=True, omit_defaults=True):
    implies: tuple[str, ...] = ()
    host_order: tuple[str, ...] = ()
    """The hosts that come first in its group."""
    label_order: tuple[str, ...] = ()
    """Of the labels that imply it, those whose hosts come first."""


class Labels:
    """The declared labels, and all that follows from each."""

    def __init__(self, declared: Mapping[str, Label] | None = None) -> None:
        self.declared = declared or {}
        self._implied: dict[str, tuple[str, ...]] = {}
        self._completed: dict[tuple[str, ...], tuple[str, ...]] = {}

    @classmethod
    def of(cls, intent: Intent) -> "Labels":
        if LABEL not in intent.__dict__:
            intent.__dict__[LABEL] = cls(intent.merged(LABEL, Label).whole())
        labels: Labels = intent.__dict__[LABEL]
        return labels

    def implied_by(self, label: str) -> tuple[str, ...]:
        """The labels that one implies, directly or not, the nearest first. In a cycle it implies itself."""
        if label not in self.declared:
            return ()
        if label not in self._implied:
            waiting = list(self.declared[label].implies)
            found: dict[str, None] = {}
            for name in waiting:
                if name not in found and name in self.declared:
                    waiting += self.declared[name].implies
                found[name] = None
            self._implied[label] = tuple(found)
        return self._implied[label]

    def completed(self, own: tuple[str, ...]) -> tuple[str, ...]:
        """A host's own labels, followed by those that they imply."""
        if own not in self._completed:
            implied = (name for label in own for name in self.implied_by(label))
            self._completed[own] = tuple(dict.fromkeys((*own, *implied)))
        return self._completed[own]

    def gains(self, hosts: Mapping[str, Host]) -> dict[str, Host]:
        """The hosts that have implied labels, with those added."""
        gained = {}
        for name, host in hosts.items() if self.declared else ():
            labels = self.completed(host.labels)
            if labels != host.labels:
                gained[name] = replace(host, labels=labels)
        return gained

    def on(self, hosts: Table[Host]) -> Table[Host]:
        return hosts.updated(self.gains(hosts))

    def known(self, hosts: Iterable[Host]) -> set[str]:
        """Every label that is declared or implied, or that a host has."""
        implied = (name for label in self.declared.values() for name in label.implies)
        return {*self.declared, *implied}.union(*{host.labels for host in hosts})
