"""Leaving a spare copy of the store, and the kinds' notes, on a few hosts. `recover` starts from those."""

import time
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import MoorageError
from moorage.engine.lost_values import LOST
from moorage.engine.recovery import Note
from moorage.engine.registry import kinds_among
from moorage.hosts.calls import Call, Request, host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote import spare as remote_spare
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.survey import Survey
from moorage.store import spare
from moorage.store.sections import HOSTS, RECOVERY
from moorage.store.store import Store
from moorage.views.generated import generated_kinds
from moorage.views.stored import Views

KEEPERS = 3


class Spares:
    """The spare copies during one run. A host is called only when what it should keep has changed in that run."""

    def __init__(self, store: Store, fleet: Fleet) -> None:
        self._store = store
        self._fleet = fleet
        self._sent: dict[str, tuple[dict[str, Any], str | None]] = {}
        self._failures: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        return [f"{host} has no current spare copy of the store: {error}" for host, error in self._failures.items()]

    def update(self, survey: Survey, ledger: Ledger) -> None:
        if survey.context.destroying or not ledger[HOSTS]:
            return
        notes = _notes(survey.context.views, ledger)
        copy = self._copy()
        if not notes and not copy:
            return
        version: str | None = spare.version_of(copy) if copy else ""
        if ledger[RECOVERY].get(LOST):
            # The copy that the hosts have may hold what is lost, and the key to it may yet turn up.
            version = None
        seal = cache(partial(self._sealed, copy))
        due = {}
        for host in _keepers(notes, ledger):
            wanted = {kind: note.data for kind, note in notes.items() if host in note.hosts}, version
            if self._sent.get(host) != wanted and self._may_call(host, survey):
                due[host] = wanted
        requests = {host: [_request(replace(_call(*wanted), supply=seal))] for host, wanted in due.items()}
        for host, (reply,) in self._fleet.run(requests, survey.hosts).items():
            self._failures.pop(host, None)
            if reply.state == "failed":
                self._failures[host] = reply.error
            if reply.value or reply.state != "done":
                self._sent[host] = due[host]

    def _copy(self) -> bytes:
        """The copy of the newest revision. A store without secrets has no key to seal one under."""
        if not self._store.root().key:
            return b""
        revision = self._store.revision()
        return spare.copy_of(self._store, revision, generated_kinds(revision))

    def _sealed(self, copy: bytes, version: str) -> bytes:
        if version != spare.version_of(copy):
            raise MoorageError("the host has asked for another copy than the one that it was offered")
        return spare.sealed(self._store, copy).encode()

    def _may_call(self, host: str, survey: Survey) -> bool:
        seen = host not in self._fleet.lost and all(entry.step.host != host for entry in survey.unseen)
        return seen and host in survey.hosts and survey.selection.covers(host=host)


def _notes(views: Views, ledger: Ledger) -> dict[str, Note]:
    kinds = kinds_among([name for name, section in ledger.sections.items() if section])
    return {kind.name: note for kind in kinds if (note := kind.note(views, ledger[kind.name]))}


def _keepers(notes: Mapping[str, Note], ledger: Ledger) -> list[str]:
    """The hosts that the notes are for, and as many others as it takes to have enough."""
    chosen = dict.fromkeys(host for note in notes.values() for host in note.hosts if host in ledger[HOSTS])
    others = sorted(ledger[HOSTS].keys() - chosen.keys())
    return [*chosen, *others[: max(KEEPERS - len(chosen), 0)]]


def _call(notes: dict[str, Any], version: str | None) -> Call:
    return host_call(remote_spare.keep)(time=time.time(), notes=notes, version=version)


def _request(call: Call) -> Request:
    return Request(call, "leaving a spare copy of the store")
