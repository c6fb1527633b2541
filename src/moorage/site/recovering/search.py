"""Asking the hosts and the kinds, round after round, until nothing more is found. Nothing is changed."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.errors import InputError, MoorageError
from moorage.base.host import Host
from moorage.engine.commit import Edit
from moorage.engine.facts import Facts
from moorage.engine.kind import Kind
from moorage.engine.protocol import Observation, Probe, Selection
from moorage.engine.recovery import Recovered, RecoveryContext, Seen
from moorage.engine.registry import REGISTRY
from moorage.hosts.calls import host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote import spare as remote_spare
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.masking import Masker
from moorage.reconcile.probing import Prober
from moorage.reconcile.survey import Outputs, Survey, Surveyor
from moorage.results.recovery import Unrecovered
from moorage.site.changing import Changer
from moorage.site.recovering.knowledge import Knowledge, Reviser, learned_in
from moorage.site.recovering.records import HostRecord, Standing, refuse_strangers, spares
from moorage.store import spare
from moorage.store.intent import Intent
from moorage.store.keys import key_path
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.generated import Generated
from moorage.views.stored import Views

_MOST_ROUNDS = 40


class Findings(NamedTuple):
    knowledge: Knowledge
    needed: list[Generated]
    """Every generated value that the site has."""
    ledger: Ledger
    survey: Survey
    """The plan that would follow."""
    by_kind: dict[str, Recovered]


class Search:
    def __init__(self, changer: Changer, fleet: Fleet, reviser: Reviser, files: Edit, standing: Standing) -> None:
        self.revision = Revision()
        """The site as it is known so far."""
        self.records: dict[str, HostRecord] = {}
        self.silent: dict[str, str] = {}
        """Why each host that does not answer does not."""
        self.found: dict[str, None] = {}
        self.trouble_with_copy: Unrecovered | None = None
        self._changer = changer
        self._store = changer.workspace.store
        self._reviser = reviser
        self._files = files
        self._standing = standing
        self._kinds = changer.kinds(Intent(), frozenset(each.name for each in REGISTRY))
        self._surveyor = Surveyor([Facts(), *self._kinds], fleet, self._learn, Selection())
        self._prober = Prober(fleet, Masker())
        self._tried_copy = ""

    def run(self) -> Findings:
        knowledge = self._with_copy(Knowledge(), self._filed_hosts())
        for _ in range(_MOST_ROUNDS):
            findings = self._round(knowledge)
            if findings.knowledge == knowledge:
                return findings
            knowledge = findings.knowledge
        raise MoorageError("what the hosts say keeps changing; wait until no run is under way, and try again")

    def _round(self, knowledge: Knowledge) -> Findings:
        sketch, stand_ins = self._reviser.sketch(knowledge)
        self.revision = self._reviser.outcome(knowledge, stand_ins).revision
        ledger = self._ledger(knowledge)
        owned = {kind.name: ledger[kind.name] for kind in self._kinds}
        self._surveyor.start(self.revision)
        survey = self._surveyor.survey(ledger)
        later = self._with_copy(replace(knowledge, learned=learned_in(self._surveyor.revision)), survey.hosts)
        if later.copy is not knowledge.copy:
            return Findings(later, list(stand_ins), ledger, survey, {})
        shared = replace(self._context(Views.of(sketch), stand_ins, survey.hosts), members=knowledge.members)
        by_kind = {}
        for kind in self._kinds:
            notes = {host: it.notes[kind.name] for host, it in spares(self.records).items() if kind.name in it.notes}
            seen = Seen(*self._surveyor.seen[kind.name])
            stored = self._store.ledger(kind.name).whole() if self._standing.in_use else {}
            context = replace(shared, stored=stored, owned=owned[kind.name], notes=notes, seen=seen)
            by_kind[kind.name] = self._ask(kind, context)
            self.found |= dict.fromkeys(by_kind[kind.name].found)
        return Findings(later.joined(by_kind), list(stand_ins), ledger, survey, by_kind)

    def _learn(self, known: Revision, outputs: Outputs) -> Revision:
        return self._changer.prepare(known, Edit(outputs=outputs), "secrets").revision

    def _filed_hosts(self) -> dict[str, Host]:
        """The hosts that the files alone lead to. The files may need overrides from the spare copy to be complete."""
        declared = self._files.declarations.get("host")
        return {name: host for name, host in declared.entries.items() if host.address} if declared else {}

    def _ledger(self, knowledge: Knowledge) -> Ledger:
        ledger = Ledger(self._store)
        for kind in self._kinds:
            if not self._standing.in_use:
                # An `apply` that reached no host may have recorded a cluster that was never made.
                ledger.edit(kind.name, dict.fromkeys(ledger[kind.name], REMOVED))
            ledger.edit(kind.name, knowledge.owns.get(kind.name, {}))
        return ledger

    def _context(self, views: Views, stand_ins: dict[Generated, str], hosts: Mapping[str, Host]) -> RecoveryContext:
        return RecoveryContext(
            views=views,
            stand_ins=stand_ins,
            hosts={name: hosts[name] for name in self.records},
            silent={
                name: host for name, host in (views.hosts.whole() | dict(hosts)).items() if name not in self.records
            },
            settled={name for name, record in self.records.items() if self._standing.knows(record)},
        )

    def _ask(self, kind: Kind, context: RecoveryContext) -> Recovered:
        observation = Observation()
        probes: list[Probe] = []
        while (wanted := kind.traces(context, observation)) != probes:
            probes = wanted
            self._prober.look(probes, context.hosts)
            observation = self._prober.observation(probes)
        return kind.recover(context, observation)

    def _with_copy(self, knowledge: Knowledge, hosts: Mapping[str, Host]) -> Knowledge:
        """Read the hosts' records, and take the newest spare copy if it has not been tried yet."""
        self._read_records(hosts)
        in_use = self._standing.in_use
        records = {name: it for name, it in self.records.items() if not in_use or self._standing.lags(it)}
        kept = spares(records).values()
        copies = [*(it.sealed for it in kept if it.sealed), *(each for it in kept for each in it.former)]
        sealed = next(filter(spare.can_open, copies), "".join(copies[:1]))
        if not sealed or sealed == self._tried_copy:
            return knowledge
        self._tried_copy = sealed
        self.trouble_with_copy = None
        if not spare.can_open(sealed):
            cure = f"if you still have the old key, put it at {key_path()} and recover into an empty store"
            self.trouble_with_copy = Unrecovered(what="the key to the hosts' spare copy of the store", cure=cure)
            return knowledge
        try:
            with_copy = replace(knowledge, copy=spare.opened(self._store, sealed), copy_is_newer=in_use)
        except (MoorageError, ValueError):
            self.trouble_with_copy = Unrecovered(what="a sound spare copy", cure="the newest has been altered")
            return knowledge
        return self._fitting(with_copy)

    def _fitting(self, knowledge: Knowledge) -> Knowledge:
        """The knowledge without the copy's overrides, if the files have changed so that those no longer fit."""
        assert knowledge.copy
        try:
            self._reviser.sketch(knowledge)
        except InputError as error:
            what = f"a place for the spare copy's overrides ({error.faults[0]._replace(cure='')})"
            self.trouble_with_copy = Unrecovered(what=what, cure="recover with the files as they were last applied")
            return replace(knowledge, copy=replace(knowledge.copy, layers={}), copy_is_newer=False)
        return knowledge

    def _read_records(self, hosts: Mapping[str, Host]) -> None:
        look = host_call(remote_spare.look)()
        probes = {name: Probe(f"record {name}", name, look, "reading its record of the site") for name in hosts}
        self._prober.look(probes.values(), hosts)
        seen = self._prober.observation(probes.values())
        self.silent = {name: seen.errors[it.key] for name, it in probes.items() if it.key in seen.errors}
        self.records = {}
        for name, probe in probes.items():
            try:
                if name not in self.silent:
                    self.records[name] = msgspec.convert(seen.values[probe.key], HostRecord)
            except msgspec.ValidationError as error:
                self.silent[name] = f"its record of the site is damaged ({error}); remove its file 'spare'"
        refuse_strangers(self._standing, self.records)
