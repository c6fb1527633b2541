"""What the hosts say of the stores that have applied to them, and what that means for the one at hand."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from moorage.base.errors import listing, refusal


class Spare(Struct, frozen=True):
    """A host's spare copy. `time` is when it last changed."""

    store: str = ""
    time: float = 0.0
    notes: dict[str, Any] = {}
    sealed: str = ""
    former: list[str] = []
    """The last copies under other keys, the newest first."""


class HostRecord(Struct, frozen=True):
    store: str = ""
    fence: int = 0
    """The last run that claimed the host."""
    superseded: list[str] = []
    """The stores from which `recover` has taken it."""
    spare: Spare | None = None
    sites: list[str] = []


class Standing(Struct, frozen=True):
    """The store at hand."""

    id: str
    fence: int
    in_use: bool
    recovered: bool

    def knows(self, record: HostRecord) -> bool:
        """Whether the host's last run is one that the store remembers. A store from an old backup does not."""
        return bool(record.store) and record.store == self.id and record.fence <= self.fence

    def lags(self, record: HostRecord) -> bool:
        """Whether the host has seen a later run of this same store, which is then from an old backup."""
        return record.store == self.id and record.fence > self.fence

    def claimed_by_others(self, records: Mapping[str, HostRecord]) -> list[str]:
        return sorted(name for name, record in records.items() if record.store and not self.knows(record))


def refuse_strangers(standing: Standing, records: Mapping[str, HostRecord]) -> None:
    """Refuse a store that has hosts of its own and no part in the history of the others: its secrets are not theirs."""
    if not standing.in_use or standing.recovered:
        return
    others = {name: it for name, it in records.items() if it.store not in ("", standing.id)}
    if others and not any(standing.id in it.superseded for it in others.values()):
        message = f"this store is in use, and another store applied the site to {listing(sorted(others))}"
        raise refusal(message, "move this store away, and recover into an empty one")


def spares(records: Mapping[str, HostRecord]) -> dict[str, Spare]:
    """The spare copies by host, the newest first, without those of a store that another has since replaced."""
    kept = [(name, it.spare) for name, it in records.items() if it.spare and _is_of_its_line(it, it.spare)]
    return dict(sorted(kept, key=lambda each: -each[1].time))


def _is_of_its_line(record: HostRecord, spare: Spare) -> bool:
    return spare.store == record.store or spare.store in record.superseded


def nothing_to_recover(site: str, records: Mapping[str, HostRecord], silent: Mapping[str, str]) -> Exception:
    """The error for a site of which no trace is found."""
    if silent:
        causes = "".join(f"\n{name}: {error}" for name, error in sorted(silent.items()))
        return refusal(f"no host that answers has a record of the site '{site}', and these do not answer:{causes}")
    others: Collection[str] = sorted({name for record in records.values() for name in record.sites} - {site})
    cure = "if nothing was ever applied, run `moorage apply`"
    if others:
        cure = f"they know {listing(others)}; if this is one of those, write site: {{name: NAME}}"
    return refusal(f"no host has a record of the site '{site}'", cure)
