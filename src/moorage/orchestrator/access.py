"""The orchestrator's I/O: reading a site into a draft, looking at hosts, storing a draft, and running a round."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.errors import InputError, listing, refusal
from moorage.base.host import Host
from moorage.ceph import implied
from moorage.ceph.kind import Ceph
from moorage.ceph.model import CLUSTER, COMPONENT, SERVICE, Cluster, Spec
from moorage.ceph.observing import snapshot_of
from moorage.ceph.orders import Orders, Pause, Upgrade
from moorage.ceph.remote import host as remote_host
from moorage.ceph.remote import versions as remote_versions
from moorage.ceph.remote import zap as remote_zap
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import RECORD, HostState
from moorage.ceph.templates import placed
from moorage.ceph.wanted import wanted_of
from moorage.engine.commit import Declared, Edit
from moorage.engine.schedule import Entry
from moorage.hosts.calls import Call, Claim, Reply, Request, host_call
from moorage.hosts.fleet import Fleet
from moorage.orchestrator.conditions.base import World
from moorage.orchestrator.draft import Draft, Filed
from moorage.orchestrator.operation import first_causes
from moorage.results.runs import ShownPlan
from moorage.site import files, holds
from moorage.site.changing import Changer
from moorage.site.login import seed
from moorage.site.options import RunOptions
from moorage.site.running import Run, as_plan, converge, opening_run
from moorage.site.workspace import Json, Workspace
from moorage.store.intent import FILES, OVERRIDES
from moorage.store.leases import Busy
from moorage.store.revision import Revision
from moorage.store.sections import HOSTS
from moorage.store.store import Edits
from moorage.store.table import REMOVED
from moorage.views.stored import Views, located

_IDLE_SECONDS = 1.0


class Round(NamedTuple):
    world: World
    entries: list[Entry]
    """What failed, and what is left."""
    plan: ShownPlan


class SiteAccess:
    """Access to a site for one `wait`. Until something has been committed, the files stand in for the store."""

    def __init__(self, workspace: Workspace, options: RunOptions, *, from_files: bool = False) -> None:
        self.workspace = workspace
        self._options = options
        self._changer = Changer(workspace)
        self.head = workspace.store.revision()
        if from_files or not self.head.number:
            self.head = files.from_files(self._changer, self.head, files.read_files(self._changer), "secrets").revision
        self._ledger = dict(workspace.store.ledger(COMPONENT).whole())
        self.orders = Orders(self._ledger, self.head.number)
        self._snapshots: dict[frozenset[str], CephSnapshot | None] = {}

    def draft(self) -> Draft:
        intent = self.head.intent
        views = Views.of(self.head)
        filed = Filed(
            intent.declared(FILES, "host", Host).whole(),
            intent.declared(FILES, SERVICE, Spec).whole(),
            intent.merged(CLUSTER, Cluster).get(COMPONENT),
            intent.merged("host_defaults", Host).get("host") or Host(""),
        )
        prefix = placed("")
        return Draft(
            self,
            filed,
            dict(views.declared_hosts.whole()),
            dict(intent.merged(SERVICE, Spec).whole()),
            {order.key: order for order in self.orders},
            {name.removeprefix(prefix): views.members(name) for name in views.templates if name.startswith(prefix)},
            self._ledger.get(RECORD, {}).get("formed", False),
            labels=views.labels,
        )

    def ask(
        self, hosts: Mapping[str, Host], question: Call, doing: str, claim: Claim | None = None
    ) -> dict[str, Reply]:
        """Make one call on each host. Only with a `claim` may it change them."""
        site = Views.of(self.head).site_name or self.workspace.path.resolve().name
        with Fleet(
            site,
            self.workspace.path,
            parallel=self._options.parallel,
            patience=self._options.patience,
            seed=seed(self.workspace, lambda: self.head),
        ) as fleet:
            fleet.claim = claim or Claim(self.workspace.store.root().id)
            replies = fleet.run({name: [Request(question, doing, writes=bool(claim))] for name in hosts}, hosts)
        return {name: reply for name, (reply,) in replies.items()}

    def answers(self, hosts: Mapping[str, Host], question: Call, doing: str, claim: Claim | None = None) -> Json:
        replies = self.ask(hosts, question, doing, claim)
        if failed := [f"{name}: {reply.error}" for name, reply in replies.items() if reply.state != "done"]:
            raise refusal(first_causes(failed))
        return {name: reply.value for name, reply in replies.items()}

    def disks(self, hosts: Mapping[str, Host], paths: list[str]) -> dict[str, HostState]:
        found = self.answers(hosts, host_call(remote_host.disks)(paths=paths), "looking at its disks")
        return msgspec.convert(found, dict[str, HostState])

    def content_if_idle(self, name: str, host: Host, identity: str) -> str:
        return str(
            self.answers(
                {name: host},
                host_call(remote_zap.content_if_idle)(identity=identity),
                "checking whether a disk is in use",
            )[name]
        )

    def offers(self, hosts: Mapping[str, Host]) -> Json:
        return self.answers(hosts, host_call(remote_versions.offers, 900)(), "asking apt for Ceph's versions")

    def snapshot(self, draft: Draft) -> CephSnapshot | None:
        """The cluster as it is, without contacting the hosts that the draft has given up."""
        if (key := frozenset(draft.forgotten)) not in self._snapshots:
            self._snapshots[key] = self._look(self.head, self._edits(draft, 0) if key else {}).world.snapshot
        return self._snapshots[key]

    def recalled(self, name: str, oldest: float) -> tuple[float, Any] | None:
        """A cached observation and its age, unless it is over `oldest` seconds old or a run or a commit has
        come since.
        """
        found = self.workspace.store.recall(name)
        fresh = found and found[1][0] == self._era() and 0 <= time.time() - found[0] <= oldest
        return (time.time() - found[0], found[1][1]) if found and fresh else None

    def remember(self, observations: Json) -> None:
        era = self._era()
        if self.head.number:
            self.workspace.store.remember({name: [era, value] for name, value in observations.items()})

    def _era(self) -> list[int]:
        return [self.workspace.store.root().fence, self.head.number]

    def checked(self, draft: Draft) -> Revision:
        """The revision that a draft leads to. Raises every fault in it."""
        return self._changer.prepare(self.head, self._edit(draft), "secrets").revision

    def rehearse(self, draft: Draft) -> Round:
        return self._look(self.checked(draft), self._edits(draft, 0))

    def store(self, draft: Draft, message: str, operations: Edits) -> bool:
        """Write a draft's declarations, its orders and the operations that asked for them, in one write.

        False if what it was made from is no longer the newest.
        """
        store = self.workspace.store
        edit = self._edit(draft)
        changer = self._changer
        if not self.head.number:
            files.commit(self.workspace, "", False, None, False)
            return False
        edits = {**self._edits(draft, self.head.number + 1 if edit.declarations else 0), **operations}
        if edit.declarations or not self._only_halts(draft):
            self._refuse_if_held()
        try:
            changer.store(lambda old: changer.prepare(old, edit), message, self.head.number, edits=edits)
        except InputError:
            if store.root().head == self.head.number:
                raise
            return False
        for warning in draft.warnings:
            self.workspace.notify(f"Warning: {warning}")
        return True

    def _only_halts(self, draft: Draft) -> bool:
        before = {order.key: order for order in self.orders}
        new = [order for key, order in draft.orders.items() if before.get(key) != order]
        halts = (type(it) is Pause or (type(it) is Upgrade and (it.paused or it.cancelled)) for it in new)
        return before.keys() <= draft.orders.keys() and all(halts)

    def _refuse_if_held(self) -> None:
        if held := holds.over(Ceph, self.workspace.store):
            cure = f"apply it with `moorage apply`, or take it back with `moorage revert {held[0] - 1}`"
            raise refusal(f"revision {held[0]} is held, and this would bring the cluster to it", cure)

    def _as_declared(self, name: str, machine: Host) -> Host:
        """A machine without what was learned of its server, such as the user that it has until a new one works."""
        if machine.address:
            machine = machine.logged_in_as(self.head.intent.merged("host", Host)[name].ssh.user)
        return located(machine, None)

    def _edit(self, draft: Draft) -> Edit:
        """The edit of the overrides that a draft needs. There is an override only where it differs from the files."""
        declarations = {}
        hosts = {name: self._as_declared(name, host) if host.group else host for name, host in draft.hosts.items()}
        for kind, of, wanted, filed in (
            ("host", Host, hosts, draft.filed.hosts),
            (SERVICE, Spec, draft.specs, draft.filed.specs),
        ):
            entries: Json = {
                name: wanted.get(name) for name in {*wanted, *filed} if wanted.get(name) != filed.get(name)
            }
            if entries != dict(self.head.intent.declared(OVERRIDES, kind, of).whole()):
                declarations[kind] = Declared(entries, of)
        return Edit(OVERRIDES, declarations)

    def _edits(self, draft: Draft, revision: int) -> Edits:
        before = {order.key: order for order in self.orders}
        new = {key: replace(it, revision=revision) for key, it in draft.orders.items() if before.get(key) != it}
        orders = msgspec.json.decode(msgspec.json.encode(new)) | dict.fromkeys(before.keys() - draft.orders, REMOVED)
        return {COMPONENT: orders, HOSTS: dict.fromkeys(draft.forgotten, REMOVED)}

    def _look(self, revision: Revision, edits: Edits) -> Round:
        if not wanted_of(Views.of(revision)):
            return self._without_cluster(revision)
        with opening_run(self._changer, revision, self._narrowed(), edits=edits) as run:
            return _round(run, [*run.survey.unseen, *run.survey.plan.shown])

    def look(self) -> Round:
        return self._look(self.head, {})

    def advance(self) -> Round:
        """Take every step that is safe now. If another process is applying, or a revision is held, only observe."""
        if not wanted_of(Views.of(self.head)):
            return self._without_cluster(self.head)
        with opening_run(self._changer, self.head, self._narrowed()) as run:
            entries = [*run.survey.unseen, *run.survey.plan.shown]
            with suppress(Busy):
                entries = converge(run, self._unless_held, [], stale=False)[1].entries
            return _round(run, entries)

    def _unless_held(self) -> Revision:
        """The newest revision, unless one is held. The holds are read second, so that they are no older than it."""
        newest = self.workspace.store.revision()
        if holds.over(Ceph, self.workspace.store):
            raise Busy("a revision is held")
        return newest

    def _narrowed(self) -> RunOptions:
        return self._options._replace(components=[COMPONENT], timeout=_IDLE_SECONDS)

    def _without_cluster(self, revision: Revision) -> Round:
        if self._ledger.get(RECORD) and revision is not self.head and wanted_of(Views.of(self.head)):
            hosts = listing(self._ledger[RECORD].get("hosts", ()))
            raise refusal(f"nothing would declare the cluster on {hosts} any more", "add `ceph: {}` to the files first")
        world = World(Views.of(revision).hosts.whole(), {}, self.orders, None)
        return Round(world, [], ShownPlan(hash="", steps=[], waiting=[], overrides=[], warnings=[]))


def _round(run: Run, entries: list[Entry]) -> Round:
    context, observation = run.surveyor.seen[COMPONENT]
    wanted = wanted_of(context.views)
    views = context.views
    snapshot = snapshot_of(wanted, context, observation) if wanted else None
    specs = views.revision.intent.merged(SERVICE, Spec).whole()
    orders = snapshot.orders if snapshot else Orders()
    plans = (plan for _, each in run.surveyor.planned for plan in each)
    daemons = list(implied.daemons(wanted, orders, views, plans)) if wanted else []
    world = World(views.hosts.whole(), specs, orders, snapshot, daemons)
    return Round(world, entries, as_plan(run, run.survey))
