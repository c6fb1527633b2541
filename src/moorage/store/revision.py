"""One immutable state of a site."""

from typing import Any

import msgspec

from moorage.store.intent import Intent
from moorage.store.table import Table

HELD = "held"
"""The ledger's section of revisions that wait for a person, and the usual cause."""


class Revision(msgspec.Struct, frozen=True, dict=True):
    """One version of a site. Number 0 is the empty site. The fields after `outputs` are computed from the others."""

    number: int = 0
    time: float = 0.0
    author: str = ""
    message: str = ""
    held: bool = False
    intent: Intent = msgspec.field(default_factory=Intent)
    outputs: dict[str, Table[Any]] = {}
    """What was generated or learned, by setting and then by host."""
    templates: Table[Any] = msgspec.field(default_factory=Table)
    members: Table[Any] = msgspec.field(default_factory=Table)
    """For each placed component, its hosts, the longest-serving first."""
    reads: Table[Any] = msgspec.field(default_factory=Table)
    """For each computed setting, what it read."""
    views: Table[Any] = msgspec.field(default_factory=Table)
    """For each host, and for the site under the empty name, all its views."""

    def inherit(self, earlier: "Revision") -> None:
        """Reuse what an earlier revision has read of the parts that the two share.

        Neither may have unstored changes.
        """
        before = earlier._tables()
        for name, table in self._tables().items():
            if name in before:
                table.inherit(before[name])

    def _tables(self) -> dict[tuple[str, ...], Table[Any]]:
        layers = self.intent.layers
        return {
            **{("intent", layer, kind): it.entries for layer in layers for kind, it in layers[layer].items()},
            **{("outputs", kind): table for kind, table in self.outputs.items()},
            **{(name,): getattr(self, name) for name in ("templates", "members", "reads", "views")},
        }
