"""The note that each run leaves on the monitors' hosts: Ceph's part of the ledger, and the orchestrator's overrides.

Those hosts have the administrator's key, so the note gives them no power over the cluster that they lacked. It cannot
say how a host is reached.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from moorage.base.host import Host
from moorage.ceph.model import SERVICE, Spec
from moorage.ceph.orders import Orders
from moorage.ceph.state import RECORD, ClusterRecord
from moorage.engine.recovery import Note
from moorage.store.intent import OVERRIDES
from moorage.views.stored import Views

_KEEPERS = 3


class NotedHost(Struct, frozen=True, omit_defaults=True):
    address: str
    labels: tuple[str, ...] = ()
    location: dict[str, str] = {}


class Noted(Struct, frozen=True):
    ledger: dict[str, dict[str, Any]]
    hosts: dict[str, NotedHost | None] = {}
    services: dict[str, dict[str, Any] | None] = {}
    """The overrides, by name. None withdraws what the files declare."""

    @property
    def record(self) -> ClusterRecord:
        return msgspec.convert(self.ledger[RECORD], ClusterRecord)


def note_of(views: Views, section: Mapping[str, Any]) -> Note | None:
    if not section.get(RECORD, {}).get("formed"):
        return None
    intent = views.revision.intent
    hosts = intent.declared(OVERRIDES, "host", Host).items()
    specs = intent.declared(OVERRIDES, SERVICE, Spec).items()
    noted = Noted(
        ledger=dict(section),
        hosts={name: host and NotedHost(host.address, host.labels, host.location) for name, host in hosts},
        services={name: spec and spec.document for name, spec in specs if not spec or _is_plain(spec.document)},
    )
    return Note(sorted(noted.record.mons)[:_KEEPERS], msgspec.json.decode(msgspec.json.encode(noted)))


def _is_plain(document: Any) -> bool:
    """Whether a document holds no secret."""
    try:
        msgspec.json.encode(document)
    except TypeError:
        return False
    return True


def newest(notes: Mapping[str, Any], fsid: str, monitors: Mapping[str, str]) -> Noted | None:
    """The newest note on this cluster that a monitor's host has, and that this release can read."""
    for data in (data for host, data in notes.items() if host in monitors):
        try:
            noted = msgspec.convert(data, Noted)
            Orders(noted.ledger)
            if noted.record.fsid == fsid:
                return noted
        except (msgspec.ValidationError, KeyError):
            continue
    return None
