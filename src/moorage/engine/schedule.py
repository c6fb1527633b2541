"""Which steps are safe now, which must wait, and which are blocked."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import ComponentPlan, Step, Target

READY, DEFERRED, BLOCKED = "ready", "deferred", "blocked"
CHANGED, UNCHANGED, FAILED = "changed", "unchanged", "failed"


class Entry(Struct, frozen=True):
    """A step with its state, and the reason for it."""

    step: Step
    state: str
    reason: str = ""
    output: str = ""

    def as_json(self) -> dict[str, Any]:
        step = self.step
        names = {"component": step.component, "host": step.host, "task": step.name, "action": step.action}
        details = {"summary": step.summary, "diff": step.diff, "reason": self.reason, "output": self.output}
        details["destroys"] = step.destroys.name if step.destroys else ""
        return names | {"state": self.state} | {key: value for key, value in details.items() if value}


class Plan(Struct, frozen=True):
    entries: list[Entry]
    complete: frozenset[str]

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
        """The hash covers what is shown, and `wanted`, which stands for what is not: the secrets that steps carry."""
        steps = [entry.step for entry in self.shown]
        content = [(step.id, step.action, step.summary, step.diff, step.form, step.destroys) for step in steps]
        return hashlib.sha256(msgspec.json.encode([content, wanted if steps else ""])).hexdigest()[:16]


def schedule(component_plans: Iterable[ComponentPlan], granted: Collection[str], failed: Collection[Step]) -> Plan:
    """`granted` holds identities, and `failed` the steps that have failed in this run, which are not tried again."""
    by_name = {component_plan.component: component_plan for component_plan in _with_objections(list(component_plans))}
    after = {name: list(component_plan.after) for name, component_plan in by_name.items()}
    for name, component_plan in by_name.items():
        for later in by_name.keys() & component_plan.before:
            after[later].append(name)
    order = _in_order(after)
    complete: set[str] = set()
    usable: set[str] = set()
    unmet: dict[str, list[str]] = {}
    for name in order:
        component_plan = by_name[name]
        unmet[name] = [other for other in after[name] if other in unmet and other not in usable]
        busy = component_plan.waiting or component_plan.unknown or any(not step.quiet for step in component_plan.steps)
        if (component_plan.usable or not busy) and not unmet[name] and all(step.component != name for step in failed):
            usable.add(name)
            if not busy:
                complete.add(name)

    watched = {name: {other for step in by_name[name].steps for other, _ in step.follows} for name in order}
    order = _in_order({name: [*watched[name].union(after[name])] for name in order})

    incomplete = [name for name in order if name not in complete]

    def entries(leading: Collection[tuple[str, str]]) -> list[Entry]:
        gates = (_gate(by_name[name], unmet[name], incomplete, granted, failed, leading) for name in order)
        return [entry for gate in gates for entry in gate]

    unfollowed = entries(())
    # Waiting to follow another step saves a second restart. It gives way where that step is not about to run.
    followed = entries({(e.step.component, e.step.name) for e in unfollowed if e.state == READY and not e.step.quiet})
    stalled = not any(entry.state == READY and not entry.step.quiet for entry in followed)
    return Plan(unfollowed if stalled else followed, frozenset(complete))


def _with_objections(component_plans: list[ComponentPlan]) -> list[ComponentPlan]:
    """What one component cannot give up, no other begins to."""
    objectors = {
        it.destroys: it
        for component_plan in component_plans
        for it in component_plan.steps
        if it.destroys and it.blocked
    }

    def heeding(step: Step) -> Step:
        objector = objectors.get(step.destroys) if step.destroys else None
        held = objector and objector.component != step.component and not step.blocked
        return replace(step, blocked=f"{objector.component} cannot give it up") if objector and held else step

    return [replace(it, steps=list(map(heeding, it.steps))) for it in component_plans] if objectors else component_plans


def _in_order(after: dict[str, list[str]]) -> list[str]:
    """A cycle, as of components that watch each other's tasks, is broken anywhere."""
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
    incomplete: list[str],
    granted: Collection[str],
    failed: Collection[Step],
    leading: Collection[tuple[str, str]],
) -> Iterator[Entry]:
    failures = [step for step in failed if step.component == component_plan.component]
    held = {(step.host, step.lane): f"{step.name} failed" for step in failures}
    turn = _turn(component_plan, failures)
    for step in component_plan.steps:
        if any(step.id == failure.id for failure in failures):
            continue
        follows = [".".join(other) for other in step.follows if other in leading]
        waits = f"waits for {step.waits}" if step.waits else ""
        waits = f"after {listing(unmet)}" if unmet and not step.unordered else waits
        waits = held.get((step.host, step.lane)) or waits or turn.get(step.host, "")
        follows += [name for name in incomplete if name != step.component] if step.last else []
        waits = waits or (f"after {listing(follows)}" if follows else "")
        if step.blocked:
            entry = Entry(step, BLOCKED, step.blocked)
        elif step.destroys and step.destroys.identity not in granted:
            entry = Entry(step, BLOCKED, f"needs --allow-destroy {step.destroys.name}")
        else:
            entry = Entry(step, DEFERRED if waits else READY, waits)
        if entry.state != READY:
            held.setdefault((step.host, step.lane), f"{step.name} is blocked" if entry.state == BLOCKED else waits)
        yield entry


def _turn(component_plan: ComponentPlan, failures: list[Step]) -> dict[str, str]:
    """Under `serial`, why each host whose turn has not come is waiting."""
    if not component_plan.serial:
        return {}
    hosts = list(dict.fromkeys(step.host for step in component_plan.steps if not step.quiet))
    if failures or component_plan.unknown:
        cause = f"it failed on {failures[0].host}" if failures else "one of its hosts cannot be seen"
        return dict.fromkeys(hosts, f"serial: stopped, as {cause}")
    return dict.fromkeys(hosts[component_plan.serial :], f"serial: after {listing(hosts[: component_plan.serial], 3)}")
