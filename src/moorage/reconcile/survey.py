"""Looking and planning until the plan stops changing. Nothing is changed, on hosts or in the store."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from moorage.base.errors import Fault, InputError, MoorageError
from moorage.base.host import Host
from moorage.base.memory import uncollected
from moorage.base.values import same
from moorage.engine.kind import Kind
from moorage.engine.planning import contexts_for
from moorage.engine.protocol import (
    ComponentPlan,
    Observation,
    PlanContext,
    Probe,
    Selection,
    Step,
    StepId,
    clouds_among,
    hosts_among,
)
from moorage.engine.reasons import Failure
from moorage.engine.schedule import FAILED, Circumstances, Entry, Plan, schedule
from moorage.hosts.calls import Call, Reply
from moorage.hosts.fleet import Fleet
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.masking import Masker
from moorage.reconcile.probing import Prober
from moorage.store.revision import Revision
from moorage.store.sections import GRANTS, HOSTS
from moorage.store.table import REMOVED
from moorage.views.stored import FACTS, Views, outputs

Outputs = dict[str, dict[str, Any]]
Learn = Callable[[Revision, Outputs], Revision]
"""A revision with some outputs changed, in memory. It raises if what follows from them is refused."""

_MOST_PASSES = 100


class Survey(NamedTuple):
    plan: Plan
    component_plans: list[ComponentPlan]
    unseen: list[Entry]
    """A failure for each host or cloud that could not be looked at."""
    context: PlanContext

    @property
    def hosts(self) -> Mapping[str, Host]:
        return self.context.hosts

    @property
    def selection(self) -> Selection:
        return self.context.selection

    @property
    def waiting(self) -> list[str]:
        return [f"{it.component}: {what}" for it in self.component_plans for what in it.waiting]

    @property
    def warnings(self) -> list[str]:
        found = [warning for it in self.component_plans for warning in it.warnings]
        found += [f"apply refreshes an output of {name}, from which more may follow" for name in self.provisional]
        return list(dict.fromkeys(found))

    @property
    def faults(self) -> list[Fault]:
        of_steps = [entry.step.fault for entry in self.plan.entries if entry.step.fault]
        return list(dict.fromkeys([*(fault for it in self.component_plans for fault in it.faults), *of_steps]))

    @property
    def provisional(self) -> list[str]:
        return [it.component for it in self.component_plans if it.provisional]


class Surveyor:
    """Observes and plans. `revision` is what is wanted, with all that was learned; `learned` is yet to be stored."""

    def __init__(
        self, kinds: list[Kind], fleet: Fleet, learn: Learn, selection: Selection, *, destroying: bool = False
    ) -> None:
        self.masker = Masker(kinds)
        self.prober = Prober(fleet, self.masker)
        self.selection = selection
        self.destroying = destroying
        self.applying = False
        self.done: dict[StepId, Call] = {}
        self.failed: list[Step] = []
        self.forgotten: Collection[str] = ()
        """The hosts and clouds that are gone for good."""
        self.revision = Revision()
        self.learned: Outputs = {}
        self.must_store = False
        """Whether any of that could be lost, or be used elsewhere than on the host that keeps it."""
        self.seen: dict[str, tuple[PlanContext, Observation]] = {}
        """For each kind, what its last plan was made from."""
        self.planned: list[tuple[Kind, list[ComponentPlan]]] = []
        self._kinds = kinds
        self._learn = learn

    def start(self, revision: Revision) -> None:
        self.revision = revision
        self.learned = {}

    @uncollected()
    def survey(self, ledger: Ledger) -> Survey:
        usable: frozenset[str] = frozenset()
        known: Collection[str] | None = None
        refused: dict[tuple[str, str], str] = {}
        observations = {kind.name: Observation() for kind in self._kinds}
        for _ in range(_MOST_PASSES):
            contexts = contexts_for(self._kinds, self._context(ledger, refused), ledger.sections, observations)
            context = contexts[self._kinds[0].name]
            wanted = {kind.name: kind.observe(contexts[kind.name], observations[kind.name]) for kind in self._kinds}
            due = {name: [p for p in each if _is_due(p, usable, known)] for name, each in wanted.items()}
            probes = [probe for each in due.values() for probe in each]
            looked = self.prober.look(probes, context.hosts)
            before = observations
            observations = {name: self.prober.observation(each) for name, each in due.items()}
            if looked or any(_keys(before[name]) != _keys(observations[name]) for name in observations):
                continue
            planned = [
                (kind, _component_plans(kind, contexts[kind.name], observations[kind.name])) for kind in self._kinds
            ]
            component_plans = [component_plan for _, each in planned for component_plan in each]
            releasing = set(filter(context.presence.releasing, context.presence.leaving))
            plan = schedule(component_plans, Circumstances(ledger[GRANTS], self.failed, context.clearances, releasing))
            usable = plan.usable
            known = {component_plan.component for component_plan in component_plans}
            now_due = sum(_is_due(probe, usable, known) for each in wanted.values() for probe in each)
            if not self._take_outputs(component_plans, refused) and now_due <= len(probes):
                owns = {
                    kind.name: {k: v for component_plan in each for k, v in component_plan.owns.items()}
                    for kind, each in planned
                }
                # What the ledger says bears on the plan, as when one request's end lets the next begin.
                if not [name for name, entries in owns.items() if ledger.edit(name, entries)]:
                    self.seen = {name: (contexts[name], observations[name]) for name in contexts}
                    self.planned = planned
                    return self._result(plan, component_plans, probes, context, ledger)
        raise MoorageError("the plan keeps changing; look for outputs that depend on each other in a circle")

    def _context(self, ledger: Ledger, refused: dict[tuple[str, str], str]) -> PlanContext:
        views = Views.of(self.revision)
        self.masker.learn(views)
        remembered = {name: host for name, host in ledger.remembered_hosts().items() if name not in self.forgotten}
        return PlanContext(
            views=views,
            owned={},
            hosts=remembered | views.hosts.whole(),
            selection=self.selection,
            done=self.done,
            refused=refused,
            applying=self.applying,
            destroying=self.destroying,
            failed={step.id for step in self.failed},
            held=ledger.holders(),
            forgotten=hosts_among(self.forgotten),
            forgotten_clouds=clouds_among(self.forgotten),
        )

    def _take_outputs(self, component_plans: list[ComponentPlan], refused: dict[tuple[str, str], str]) -> bool:
        news: Outputs = {}
        for component_plan in component_plans:
            for kind, entries in component_plan.outputs.items():
                stored = outputs(self.revision, kind).some(entries)
                if changes := {host: it for host, it in entries.items() if not same(stored.get(host, REMOVED), it)}:
                    news.setdefault(kind, {}).update(changes)
                    self.must_store |= not component_plan.outputs_stay
        try:
            self._take(news)
        except InputError:
            # Facts that do not fit stop everything. A command's output stops only what needs it.
            self._take({FACTS: news.get(FACTS, {})})
            for kind, host in [(name, host) for name in news.keys() - {FACTS} for host in news[name]]:
                try:
                    self._take({kind: {host: news[kind][host]}})
                except InputError as error:
                    if (kind, host) in refused:
                        raise
                    refused[kind, host] = str(error.faults[0]._replace(cure=""))
        return bool(news)

    def _take(self, news: Outputs) -> None:
        if hosts := {host for changes in news.values() for host in changes}:
            before, self.revision = self.revision, self._learn(self.revision, news)
            self.must_store |= len(hosts | before.views.differences(self.revision.views)) > 1
        for kind, changes in news.items():
            self.learned.setdefault(kind, {}).update({host: v for host, v in changes.items() if v is not REMOVED})

    def _result(
        self,
        plan: Plan,
        component_plans: list[ComponentPlan],
        probes: list[Probe],
        context: PlanContext,
        ledger: Ledger,
    ) -> Survey:
        hosts = context.hosts
        held = ledger.holders().keys()
        gone = [*self.forgotten, *(context.presence.absent.keys() - held)]
        holding = held & hosts.keys()
        ledger.edit(HOSTS, dict.fromkeys(gone, REMOVED) | {name: hosts[name] for name in holding})
        entries = [replace(entry, step=self.masker.step(entry.step)) for entry in plan.entries]
        unseen = [_unseen(probe, reply, context) for probe, reply in self.prober.failures(probes)]
        return Survey(replace(plan, entries=entries), component_plans, unseen, context)


def _unseen(probe: Probe, reply: Reply, context: PlanContext) -> Entry:
    error = reply.error
    if probe.host in context.hosts and probe.host not in context.views.hosts:
        error += f"; if it is gone for good, pass --forget {probe.host}"
    action = "connect" if reply.state == "lost" else "look"
    step = Step(component="", host=probe.host, cloud=probe.cloud, name="", action=action)
    return Entry(step, FAILED, Failure(error), reply.output)


def _component_plans(kind: Kind, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
    component_plans = kind.plan(context, observation) + kind.release(context, observation)
    return [_watched(each) if each.component in context.selection.watched else each for each in component_plans]


def _watched(component_plan: ComponentPlan) -> ComponentPlan:
    """The plan of a component outside the run, reduced to whether it is complete."""
    behind = component_plan.behind
    warnings = [f"{component_plan.component} is not complete, and is left out of this run"] if behind else []
    return ComponentPlan(
        component=component_plan.component, unknown=behind, after=component_plan.after, warnings=warnings
    )


def _is_due(probe: Probe, usable: Collection[str], known: Collection[str] | None) -> bool:
    """Whether the components that a probe comes after can be used, as for a step. So can one that has no plan."""
    return all(name in usable or (known is not None and name not in known) for name in probe.after)


def _keys(observation: Observation) -> tuple[set[str], set[str]]:
    return set(observation.values), set(observation.errors)
