"""Which steps are safe now, which must wait, and which are blocked."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from moorage.engine.disruption import Clearance
from moorage.engine.protocol import ComponentPlan, Follows, Last, Step, Target
from moorage.engine.reasons import After, LaneStopped, NeedsGrant, Reason, SerialStopped, SerialTurn, Wait
from moorage.results.runs import ShownStep, StepState

READY = "ready"
DEFERRED = "deferred"
BLOCKED = "blocked"
CHANGED = "changed"
UNCHANGED = "unchanged"
FAILED = "failed"


class Entry(Struct, frozen=True):
    """A step with its state, and the reason for it."""

    step: Step
    state: str
    cause: Reason | None = None
    output: str = ""

    @property
    def reason(self) -> str:
        return str(self.cause) if self.cause else ""

    def shown(self) -> ShownStep:
        step = self.step
        return ShownStep(
            component=step.component,
            host=step.place,
            task=step.name,
            action=step.action,
            state=cast(StepState, self.state),
            summary=step.summary,
            diff=step.diff,
            reason=self.reason,
            code=self.cause.code if self.cause else "",
            output=self.output,
            destroys=step.destroys.name if step.destroys else "",
        )


class Plan(Struct, frozen=True):
    entries: list[Entry]
    complete: frozenset[str]
    usable: frozenset[str] = frozenset()
    """The components that hold up no other: the complete ones, and those that do their work meanwhile."""

    @property
    def shown(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.step.quiet]

    @property
    def ready(self) -> list[Step]:
        return [entry.step for entry in self.entries if entry.state == READY]

    @property
    def targets(self) -> list[Target]:
        return list(dict.fromkeys(entry.step.destroys for entry in self.entries if entry.step.destroys))

    def hash(self, wanted: str) -> str:
        """The plan's hash. It covers what is shown, and `wanted`, which stands for the secrets that steps carry."""
        steps = [entry.step for entry in self.shown]
        content = [(step.id, step.action, step.summary, step.diff, step.fingerprint, step.destroys) for step in steps]
        return hashlib.sha256(msgspec.json.encode([content, wanted if steps else ""])).hexdigest()[:16]


class Circumstances(NamedTuple):
    """All that bears on a plan's steps, beyond what the kinds have planned."""

    granted: Collection[str] = ()
    """The identities of the targets that may be destroyed."""
    failed: Collection[Step] = ()
    """The steps that have failed in this run, which are not tried again."""
    clearances: Mapping[str, Clearance] = {}
    releasing: Collection[str] = ()
    """The hosts that are being released. Their steps heed `before`, but not `after`: those may be waiting for them."""


class _Standing(NamedTuple):
    """How far the components are."""

    unmet: dict[str, list[str]]
    """By component, those that it comes after and cannot use yet."""
    complete: frozenset[str]
    usable: frozenset[str]


def schedule(component_plans: Iterable[ComponentPlan], circumstances: Circumstances) -> Plan:
    by_name = {it.component: it for it in component_plans}
    for name in by_name.keys() & {name for it in by_name.values() for name in it.frees}:
        by_name[name] = replace(by_name[name], steps=list(map(_freed, by_name[name].steps)))
    after = {name: list(it.after) for name, it in by_name.items()}
    for name, component_plan in by_name.items():
        for later in by_name.keys() & component_plan.before:
            after[later].append(name)
    unmet, complete, usable = _standing(by_name, after, circumstances.failed)

    order = _in_order({name: [*_followed_components(it), *after[name]] for name, it in by_name.items()})
    incomplete = [name for name in order if name not in complete]

    going_first = {name: [other for other in unmet[name] if name in by_name[other].before] for name in order}

    def entries(leading: Collection[tuple[str, str]]) -> list[Entry]:
        gates = (
            _gate(by_name[name], unmet[name], going_first.get(name, []), incomplete, leading, circumstances)
            for name in order
        )
        return [entry for gate in gates for entry in gate]

    # A cloud outlasts its machines, so a component that it stands on cannot wait for its turn on one of them.
    if circumstances.releasing and _is_deadlocked(entries(()), by_name.values(), circumstances.failed):
        going_first = {}
    if unmet_requirement := next((step for it in by_name.values() for step in it.steps if step.fault), None):
        return Plan([_held_by(unmet_requirement, entry) for entry in entries(())], complete, usable)
    # Waiting to follow another step saves a second restart. It gives way where that step is not about to run.
    unfollowed = entries(())
    followed = entries({(step.component, step.name) for step in _about_to_run(unfollowed)})
    return Plan(followed if _about_to_run(followed) else unfollowed, complete, usable)


def _is_deadlocked(entries: list[Entry], component_plans: Iterable[ComponentPlan], failed: Collection[Step]) -> bool:
    """Whether every step only waits for another, so that neither time nor a person would help."""
    is_troubled = failed or any(it.waiting or it.unknown for it in component_plans)
    return not is_troubled and all(entry.state == DEFERRED or entry.step.quiet for entry in entries)


def _held_by(faulty: Step, entry: Entry) -> Entry:
    """A fault stops every step, also in a run that has no files to refuse."""
    wait = Wait(f"{faulty.component}.{faulty.name} to hold on {faulty.place}")
    return Entry(entry.step, DEFERRED, wait) if entry.state == READY else entry


def _about_to_run(entries: list[Entry]) -> list[Step]:
    return [entry.step for entry in entries if entry.state == READY and not entry.step.quiet]


def _followed_components(component_plan: ComponentPlan) -> set[str]:
    timings = (step.timing for step in component_plan.steps)
    return {component for timing in timings if isinstance(timing, Follows) for component, _ in timing.steps}


def _standing(by_name: Mapping[str, ComponentPlan], after: dict[str, list[str]], failed: Collection[Step]) -> _Standing:
    troubled = {step.component for step in failed}
    complete: set[str] = set()
    usable: set[str] = set()
    unmet: dict[str, list[str]] = {}
    for name in _in_order(after):
        component_plan = by_name[name]
        unmet[name] = [other for other in after[name] if other in unmet and other not in usable]
        if unmet[name] or name in troubled:
            continue
        if not component_plan.behind:
            complete.add(name)
        if component_plan.usable or not component_plan.behind:
            usable.add(name)
    return _Standing(unmet, frozenset(complete), frozenset(usable))


def _in_order(after: dict[str, list[str]]) -> list[str]:
    """The names, each after those that it depends on. A cycle, as between watchers, is broken anywhere."""
    order: dict[str, None] = {}
    entered: set[str] = set()
    stack = [(name, False) for name in sorted(after, reverse=True)]
    while stack:
        name, ready = stack.pop()
        if ready:
            order[name] = None
        elif name in after and name not in entered:
            entered.add(name)
            stack += [(name, True), *((other, False) for other in sorted(after[name], reverse=True))]
    return list(order)


def _gate(
    component_plan: ComponentPlan,
    unmet: list[str],
    going_first: list[str],
    incomplete: list[str],
    leading: Collection[tuple[str, str]],
    circumstances: Circumstances,
) -> Iterator[Entry]:
    failures = [step for step in circumstances.failed if step.component == component_plan.component]
    failed = {step.id for step in failures}
    stopped: dict[tuple[str, str], Reason] = {(it.place, it.lane): LaneStopped(it.name, failed=True) for it in failures}
    turns = _turns(component_plan, failures)
    for step in component_plan.steps:
        if step.id in failed:
            continue
        lane = step.place, step.lane
        if obstacle := _obstacle(step, circumstances):
            stopped.setdefault(lane, LaneStopped(step.name, failed=False))
            yield Entry(step, BLOCKED, obstacle)
            continue
        awaited = going_first if step.host in circumstances.releasing else unmet
        prerequisites = After(tuple(awaited)) if awaited else None
        wait = stopped.get(lane) or prerequisites or step.waits or turns.get(step.place)
        if wait := wait or _timing(step, incomplete, leading):
            stopped.setdefault(lane, wait)
        yield Entry(step, DEFERRED if wait else READY, wait)


def _freed(step: Step) -> Step:
    """The step without its need of a grant for its own component."""
    return replace(step, destroys=None) if step.destroys and step.destroys.name == step.component else step


def _obstacle(step: Step, circumstances: Circumstances) -> Reason | None:
    if step.blocked:
        return step.blocked
    if step.disrupts and (clearance := circumstances.clearances.get(step.host)):
        for veto in clearance.vetoes:
            if veto.component != step.component:
                return veto
    if step.destroys and step.destroys.identity not in circumstances.granted:
        return NeedsGrant(step.destroys.name)
    return None


def _timing(step: Step, incomplete: list[str], leading: Collection[tuple[str, str]]) -> After | None:
    match step.timing:
        case Follows(steps):
            names = [".".join(other) for other in steps if other in leading]
        case Last():
            names = [name for name in incomplete if name != step.component]
        case _:
            return None
    return After(tuple(names)) if names else None


def _turns(component_plan: ComponentPlan, failures: list[Step]) -> dict[str, Reason]:
    """Under `serial`, why each host whose turn has not come is waiting."""
    if not (serial := component_plan.serial):
        return {}
    hosts = list(dict.fromkeys(step.place for step in component_plan.steps if not step.quiet))
    if failures:
        return dict.fromkeys(hosts, SerialStopped(failures[0].place))
    if component_plan.unknown:
        return dict.fromkeys(hosts, SerialStopped())
    hosts = [host for host in hosts if host not in component_plan.parked]
    going = [host for host in hosts if host in component_plan.first] or hosts[:serial]
    return dict.fromkeys(set(hosts).difference(going), SerialTurn(tuple(going)))
