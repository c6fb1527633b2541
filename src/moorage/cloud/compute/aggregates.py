"""Host aggregates: an administrator's groups of hypervisors."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud.core.collection import Collection, Diff, outcome, without
from moorage.cloud.core.records import Change, Raw, Record, Result, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi

# Nova keeps an aggregate's zone among its metadata.
_ZONE_KEY = "availability_zone"


class Aggregate(Record, frozen=True, kw_only=True):
    """Its `id` is a number. Placement knows it by its `uuid`."""

    uuid: str = ""
    zone: str = ""
    hosts: tuple[str, ...] = ()
    metadata: Mapping[str, str] = empty()
    created_at: datetime | None = None


class Aggregates(Collection[Aggregate]):
    """`hosts` are all of its hosts. `add_host` and `remove_host` leave the others alone."""

    _declared = ResourceApi(
        Aggregate, "aggregate", "compute", "/os-aggregates", "aggregate", "aggregates",
        wire={"zone": _ZONE_KEY},
        derived={
            "hosts": lambda raw: sorted(raw.get("hosts") or ()),
            "metadata": lambda raw: without(raw.get("metadata") or {}, _ZONE_KEY),
        },
        editable="name zone hosts metadata",
        later="hosts metadata",
        queries="",
        free_ids=True,
        affects="zones",
        holds="service",
        guarded={"hosts": "any"},
    )  # fmt: skip

    def add_host(self, ref: str | Aggregate, /, host: str, *, dry_run: bool = False) -> Result[Aggregate]:
        """Put a compute host into it."""
        with self._transport.bounded():
            aggregate = self.get(ref)
            return self._with_hosts(aggregate, {*aggregate.hosts, host}, dry_run)

    def remove_host(self, ref: str | Aggregate, /, host: str, *, dry_run: bool = False) -> Result[Aggregate]:
        """Take a compute host out of it."""
        with self._transport.bounded():
            aggregate = self.get(ref)
            return self._with_hosts(aggregate, set(aggregate.hosts) - {host}, dry_run)

    def _with_hosts(self, aggregate: Aggregate, hosts: Iterable[str], dry_run: bool) -> Result[Aggregate]:
        return outcome(*self._converge(aggregate, {"hosts": tuple(sorted(hosts))}, True, dry_run))

    def _raw(self, identifier: str) -> Raw | None:
        # Nova rejects any other id.
        return super()._raw(identifier) if identifier.isdecimal() else None

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = super()._wanted(name, fields)
        if _ZONE_KEY in wanted.get("metadata", ()):
            raise refusal(f"'{_ZONE_KEY}' cannot be a key of an aggregate's metadata", "give it as zone")
        return wanted

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(wanted if wanted.get("zone") else without(wanted, "zone"), mark)

    def _diff(self, record: Aggregate, wanted: Fields) -> Diff:
        if record.zone and wanted.get("zone") == "":
            message = f"aggregate '{record.name}' is zone {record.zone}, and nova cannot take its zone away"
            raise refusal(message, "give a zone, or delete the aggregate first")
        return super()._diff(record, wanted)

    def _apply(self, record: Aggregate, diff: Diff) -> None:
        super()._apply(record, without(diff, "hosts", "metadata"))
        # Metadata comes before hosts, since it decides what may be scheduled on them.
        if change := diff.get("metadata"):
            entries = dict.fromkeys(change.old) | change.new
            body = {"set_metadata": {"metadata": entries}}
            self._send("POST", f"{self._item(record)}/action", json=body, repeatable=True)
        old, new = map(set, diff.get("hosts", ((), ())))
        for host in sorted(new - old):
            self._move(record, host, joining=True)
        for host in sorted(old - new):
            self._move(record, host, joining=False)

    def _move(self, aggregate: Aggregate, host: str, *, joining: bool) -> None:
        action = "add_host" if joining else "remove_host"
        self._action(aggregate, action, {"host": host}, lambda now: (host in now.hosts) == joining)

    def _deleted_with(self, record: Aggregate) -> Diff:
        return {"hosts": Change(record.hosts, ())} if record.hosts else {}

    def _request_removal(self, record: Aggregate) -> None:
        # Read again, since a create that failed half way knows nothing of the hosts that it added.
        if now := self._by_id(record.id):
            self._apply(now, self._deleted_with(now))
            super()._request_removal(now)
