"""From tasks and what was seen of them, to steps."""

from collections.abc import Iterable, Iterator
from operator import is_
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import ComponentPlan, Follows, Item, PlanContext, Step
from moorage.engine.reasons import Obstacle, Wait
from moorage.store.table import REMOVED
from moorage.tasks.barriers import coordinate
from moorage.tasks.diffs import described
from moorage.tasks.disruption import DOWN, left_out
from moorage.tasks.doubted import DOUBTED, guarded, still_doubted
from moorage.tasks.drains import Drains
from moorage.tasks.grants import Grants, destruction
from moorage.tasks.jobs import Jobs
from moorage.tasks.model import Task
from moorage.tasks.observing import Observed
from moorage.tasks.once import Once
from moorage.tasks.outputs import Printed
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LEAVE, PROTECT, Finding
from moorage.tasks.removal import abandonment, leftovers, removals
from moorage.tasks.rendering import Rendered
from moorage.tasks.requirements import unmet

Changing = dict[tuple[str, str], set[str]]
"""For each component and task, the hosts on which it is about to change something."""


class Planner:
    def __init__(self, jobs: Jobs, context: PlanContext, observed: Observed) -> None:
        self._jobs, self._context, self._observed = jobs, context, observed
        self._changing: Changing = {}
        self._drains = Drains(jobs, context, observed)

    def component_plans(self, components: list[str]) -> list[ComponentPlan]:
        """Plan until nothing is added: a watched task's step leads to a restart, which others may watch in turn."""
        planned: dict[str, ComponentPlan] = {}
        stale = components
        while stale:
            planned |= {component: self._component_plan(component) for component in stale}
            before, self._changing = self._changing, self._about_to_change(planned.values())
            news = {task for task in self._jobs.watched if before.get(task) != self._changing.get(task)}
            stale = [name for name in components if not news.isdisjoint(self._jobs.watches.get(name, ()))]
        return list(planned.values())

    def _about_to_change(self, component_plans: Iterable[ComponentPlan]) -> Changing:
        changing = Changing()
        for step in (step for component_plan in component_plans for step in component_plan.steps if not step.quiet):
            watched = (step.component, step.name) in self._jobs.watched and step.host in self._context.hosts
            if watched and step.action not in (PROTECT, LEAVE, "forget"):
                changing.setdefault((step.component, step.name), set()).add(step.host)
        return changing

    def _component_plan(self, component: str) -> ComponentPlan:
        jobs, context = self._jobs, self._context
        work, members = jobs.works.get(component), jobs.members.get(component, {})
        identity = jobs.names[component]
        name = next((name for name, entry in context.owned.items() if entry["identity"] == identity), component)
        entry = context.owned.get(name, {})
        component_plan = ComponentPlan(component=component, after=tuple(work.after) if work else ())
        # One that can spare all its hosts is not held up by one that fails, or cannot be seen.
        spares_all = not work or (work.serial_percent and work.serial == 100)
        component_plan.serial = 0 if spares_all else jobs.serial(component)
        component_plan.outputs_stay = component in jobs.self_contained
        grants = Grants(jobs, context, self._observed, component, entry)
        once = Once(jobs, self._observed, component, entry)
        holding = dict.fromkeys(entry.get("hosts", ()))
        for host in [*members, *(host for host in holding if host not in members)]:
            if host in context.selection.spared:
                component_plan.warnings.append(left_out(context.disruptions[host]))
            if not context.selection.covers(host=host):
                continue
            if work and work.keep and host not in members:
                if not self._abandon(component_plan, host, grants):
                    del holding[host]
            elif host not in context.hosts:
                if not context.presence.keeps(host):
                    holding.pop(host, None)
                component_plan.unknown |= host in holding and host not in members
                component_plan.steps += self._foreseen(component, host) if host in members else []
            elif not self._observed.sees(component, host):
                component_plan.unknown = True
            elif self._add_host(component_plan, host, grants, once) or self._stays(component, host):
                holding[host] = None
            else:
                holding.pop(host, None)
        self._drains.coordinate(component_plan, grants.of_the_host)
        if work:
            coordinate(component_plan, work, members)
        self._await_those_run_once(component_plan)
        self._forget_what_is_no_longer_once(component_plan, once)
        if doubted := entry.get(DOUBTED, []):
            component_plan.steps = [guarded(step, doubted) for step in component_plan.steps]
            if context.selection.covers_every_host and not component_plan.unknown:
                doubted = still_doubted(doubted, component_plan.steps)
        kept = {"after": list(work.after), "keep": work.keep} if work else {"after": [], "keep": False}
        kept = kept if component in jobs.views.templates else {key: entry[key] for key in kept}
        notes = {"stranded": {host: it for host, it in grants.stranded.items() if host in holding}, "once": once.done}
        notes[DOUBTED] = doubted
        owned = {"identity": identity, "hosts": [*holding]} | kept | {key: it for key, it in notes.items() if it}
        component_plan.owns = {name: REMOVED} | {component: owned if holding else REMOVED}
        return component_plan

    def _abandon(self, component_plan: ComponentPlan, host: str, grants: Grants) -> bool:
        """Under `on_remove: keep`, say whether anything is left to do before a host that has left is forgotten."""
        component, context = component_plan.component, self._context
        step = abandonment(self._jobs, component, host, grants.for_abandoning(host))
        there = host in self._jobs.views.hosts and host in context.hosts and not context.presence.releasing(host)
        if not there or step.id in context.done:
            return False
        if self._observed.sees(component, host):
            component_plan.steps.append(step)
        else:
            component_plan.unknown = True
        return True

    def _stays(self, component: str, host: str) -> bool:
        return host in self._jobs.members.get(component, ()) and not self._context.presence.releasing(host)

    def _foreseen(self, component: str, host: str) -> Iterator[Step]:
        """All of its tasks, on a machine that is not there yet."""
        for rendered in self._jobs.on(component, host):
            if rendered.items or rendered.pending or rendered.fault:
                driver = rendered.task.declaration
                shown = rendered.items[0].shown if rendered.items else rendered.shown
                yield Step(
                    component=component,
                    host=host,
                    name=rendered.task.name,
                    action=driver.verb,
                    summary="" if rendered.fault else driver.label(shown),
                    fingerprint=self._jobs.fingerprint(component, host, rendered),
                    waits=Wait(self._context.presence.absent[host]),
                )

    def _add_host(self, component_plan: ComponentPlan, host: str, grants: Grants, once: Once) -> bool:
        """Add a host's steps, and say whether it holds anything that is no longer wanted.

        They are planned again only if the host was looked at again, as it is after any step there.
        """
        component, context = component_plan.component, self._context
        unusual = context.refused or once.done or host in grants.stranded or host in context.presence.leaving
        if unusual or component not in self._jobs.self_contained:
            return self._on_host(component_plan, host, grants, once)
        plans, answers = self._jobs.hosts[host].plans, self._observed.answers(component, host)
        moving = [each for each in self._jobs.watches[component] if host in self._changing.get(each, ())]
        key = component, context.applying, *moving
        seen, part = plans.get(key, ([], None))
        unwanted = False
        if part is None or not all(map(is_, seen, answers)):
            part = ComponentPlan(component=component)
            # Whether a removal needs a grant depends on other hosts, so that is not kept.
            if not (unwanted := self._on_host(part, host, grants, once)):
                plans[key] = answers, part
        _add(component_plan, part)
        return unwanted

    def _on_host(self, component_plan: ComponentPlan, host: str, grants: Grants, once: Once) -> bool:
        jobs, component, marks = self._jobs, component_plan.component, self._observed.marks(host) or {}
        stays = not self._context.presence.releasing(host)
        results = jobs.on(component, host) if self._stays(component, host) else []
        unsure = {rendered.task.name for rendered in results if rendered.pending or rendered.fault}
        gone = leftovers(marks, jobs.names[component], jobs.wanted(host) if stays else (), unsure)
        steps, last = removals(jobs, component, host, gone, grants.targets(host, gone))
        unwanted = [step for step in steps + last if step.action in ("stop", "remove", "restore")]
        for rendered in results:
            after_change = any(not step.quiet for step in steps)
            if step := self._step(component_plan, host, rendered, after_change, once):
                steps.append(step)
            if rendered.items or rendered.pending:
                component_plan.items.append(_item(component, host, rendered, step))
        component_plan.steps += steps + last
        component_plan.items += [Item(component, host, step.name, "unwanted", step.summary) for step in unwanted]
        return bool(gone)

    def _step(
        self, component_plan: ComponentPlan, host: str, rendered: Rendered, after_change: bool, once: Once
    ) -> Step | None:
        """After a step that changes something, every later task is looked at again in its turn."""
        component, task, context = component_plan.component, rendered.task, self._context
        driver, text = task.declaration, self._observed.output(component, host, rendered)
        step = Step(component=component, host=host, name=task.name, action=driver.verb)
        printed = Printed(self._jobs, component, host, rendered, text, context.refused)
        if rendered.fault:
            return step.blocked_by(str(rendered.fault))
        if rendered.items:
            inherited = any(mark.get("inherited") for mark in self._marks(component, host, rendered))
            if inherited or self._inherits(component, host, rendered, once):
                return self._step_when_done(component_plan, step, rendered, printed, once)
            planned = self._step_for_items(component_plan, step, rendered, printed, after_change)
            if not planned or planned.quiet:
                once.note(host, rendered)
            return planned
        if rendered.pending or not task.once:
            printed.publish(component_plan.outputs, current=False)
        if rendered.pending:
            fingerprint = self._jobs.fingerprint(component, host, rendered)
            return replace(
                step,
                summary=driver.label(rendered.shown),
                waits=Wait(rendered.pending.producer),
                fingerprint=fingerprint,
            )
        if printed.settings and not task.once:
            component_plan.warnings.append(
                f"the output of {component}.{task.name} is pending on {host}, where its 'when' is false"
            )
        return None

    def _step_for_items(
        self, component_plan: ComponentPlan, step: Step, rendered: Rendered, printed: Printed, after_change: bool
    ) -> Step | None:
        jobs, (component, host, name), task = self._jobs, step.id, rendered.task
        stamps, done = self._observed.stamps(host, rendered), step.id in self._context.done
        findings = self._findings(component, host, rendered, stamps)
        if done and task.declaration.output and all(not found or found.by_guard for found in findings):
            if any(findings):
                component_plan.warnings.append(f"{component}.{name} ran on {host}, and its guard still does not hold")
            findings, after_change = [None] * len(findings), False
        # An output that cannot be used counts as none, so the command gets one more try in each run.
        retry = bool(printed.problem) and not done and not any(findings) and not task.guards
        findings = [Finding("run", "its last output was refused")] if retry else findings
        refresh = printed.refreshed and not done and self._context.applying
        component_plan.provisional |= printed.refreshed and not self._context.applying
        visible = any(found and found.action != ADOPT for found in findings)
        printed.publish(component_plan.outputs, current=not visible and not refresh)
        if printed.problem and not visible and not refresh:
            return step.blocked_by(printed.problem)
        if blocked := next((found for found in findings if found and found.action == BLOCKED), None):
            item = rendered.items[findings.index(blocked)]
            if task.declaration.refuses_the_run:
                return unmet(jobs.views, step, task, item, blocked.detail)
            return replace(step, summary=item.label, blocked=Obstacle(blocked.detail))
        marks = self._marks(component, host, rendered)
        foreign = any(mark and (mark["component"], mark["task"]) != (jobs.names[component], name) for mark in marks)
        if not (any(findings) or after_change or refresh or foreign):
            return None
        follows = tuple(watch[1:] for watch in task.watches if watch[1] != component)
        target = destruction(jobs, component, rendered, findings)
        leaving = self._leaving(component, host, task) if task.declaration.takes_over else []
        call = jobs.call(
            component, host, rendered, stamps, refresh=refresh, retry=retry, leaving=leaving, granted=bool(target)
        )
        step = replace(step, quotes_its_host=any(found and found.by_guard and found.detail for found in findings))
        step = replace(step, call=call, destroys=target, timing=Follows(follows) if follows else None)
        if not visible:
            return replace(step, summary=rendered.items[0].label, quiet=True)
        return replace(
            described(step, rendered, findings, marks), fingerprint=jobs.fingerprint(component, host, rendered)
        )

    def _leaving(self, component: str, host: str, task: Task) -> list[str]:
        """The keys of the component's marks that have this task's driver, and are no longer wanted."""
        jobs = self._jobs
        unsure = {each.task.name for each in jobs.on(component, host) if each.pending or each.fault}
        gone = leftovers(self._observed.marks(host) or {}, jobs.names[component], jobs.wanted(host), unsure)
        edits = bool(task.declaration.disturbed)
        return [key for key, mark in gone.items() if mark["driver"] == task.driver or (edits and "written" in mark)]

    def _inherits(self, component: str, host: str, rendered: Rendered, once: Once) -> bool:
        """A task that has lost its `once` would run on all the other hosts, unless its guard holds there."""
        if not once.is_handed_over(host, rendered):
            return False
        return rendered.task.once or any(self._observed.findings(component, host, rendered))

    def _step_when_done(
        self, component_plan: ComponentPlan, step: Step, rendered: Rendered, printed: Printed, once: Once
    ) -> Step | None:
        """The step for a task that was done once on another host. It gets no quiet step, which might run it."""
        jobs, (component, host, name) = self._jobs, step.id
        stamps, inherited = self._observed.stamps(host, rendered), any(self._marks(component, host, rendered))
        former = once.done[name].host if name in once.done else host
        known = printed.inherit(former)
        printed.publish(component_plan.outputs, current=known)
        due = any(self._findings(component, host, rendered, stamps))
        if due and rendered.task.once and not inherited:
            due = once.has_changed(host, rendered)
        label = listing([item.label for item in rendered.items])
        if due or not known:
            return replace(
                step,
                summary=f"{label} (again: it was done once already{'' if known else ', but its output is lost'})",
                call=jobs.call(component, host, rendered, stamps, refresh=not known),
                fingerprint=jobs.fingerprint(component, host, rendered),
                destroys=once.target(rendered),
            )
        if inherited:
            once.note(host, rendered)
            return None
        component_plan.warnings.append(f"{component}.{name} was done once, on {former}, and is not run again on {host}")
        return replace(step, summary=label, call=jobs.inheritance(component, host, rendered, stamps), quiet=True)

    def _marks(self, component: str, host: str, rendered: Rendered) -> list[dict[str, Any]]:
        marks = self._observed.marks(host) or {}
        return [marks.get(self._jobs.key(component, rendered, item), {}) for item in rendered.items]

    def _findings(self, component: str, host: str, rendered: Rendered, stamps: dict[str, str]) -> list[Finding | None]:
        """The host's findings, with the restarts that planned steps or changes on other hosts will ask for."""
        jobs, marks = self._jobs, self._observed.marks(host) or {}
        findings = self._observed.findings(component, host, rendered)
        for index, item in enumerate(rendered.items if rendered.task.watches else ()):
            seen = marks.get(jobs.key(component, rendered, item), {}).get("seen", {})
            for verb, other, task in rendered.task.watches:
                hosts, name = self._changing.get((other, task), ()), f"{jobs.names[other]}.{task}"
                moves = host in hosts if jobs.is_local(other, task, host) else bool(hosts)
                weaker = not (found := findings[index]) or found.action in (
                    ADOPT,
                    *rendered.task.declaration.minor_actions,
                )
                if weaker and (moves or stamps.get(name, seen.get(name)) != seen.get(name)):
                    findings[index] = Finding(verb, f"{task if other == component else f'{other}.{task}'} changes")
        return findings

    def _forget_what_is_no_longer_once(self, component_plan: ComponentPlan, once: Once) -> None:
        """Drop the records of tasks that have lost `once`, when no step needs a grant for them any more."""
        if not once.done or component_plan.unknown or not self._context.selection.covers_every_host:
            return
        work = self._jobs.works.get(component_plan.component)
        if work and not any(step.destroys for step in component_plan.steps):
            once.forget([task.name for task in work.tasks if not task.once])

    def _await_those_run_once(self, component_plan: ComponentPlan) -> None:
        """On the other hosts, the tasks that follow one that runs once wait for it."""
        work = self._jobs.works.get(component_plan.component)
        order = {task.name: index for index, task in enumerate(work.tasks if work else ())}
        visible = [step for step in component_plan.steps if not step.quiet and step.name in order]
        for leader in (step for step in visible if work and work.tasks[order[step.name]].once):
            if not component_plan.serial or leader.host == visible[0].host:
                component_plan.steps = [
                    step.also_waiting_for(f"{leader.name} on {leader.host}")
                    if step.host != leader.host and order.get(step.name, -1) > order[leader.name]
                    else step
                    for step in component_plan.steps
                ]


def _add(whole: ComponentPlan, part: ComponentPlan) -> None:
    whole.steps += part.steps
    whole.items += part.items
    whole.warnings += part.warnings
    whole.provisional |= part.provisional
    for kind, values in part.outputs.items():
        whole.outputs.setdefault(kind, {}).update(values)


def _item(component: str, host: str, rendered: Rendered, step: Step | None) -> Item:
    task = rendered.task
    serves = task.declaration.keeps_running
    if step and not step.quiet:
        state = "stopped" if step.action == "start" else "drifted"
        if rendered.pending:
            state = "pending"
        is_up = step.action not in DOWN and not rendered.pending if serves else None
        return Item(component, host, task.name, state, f"{step.action} {step.summary}", is_up)
    return Item(component, host, task.name, "running" if serves else "ok", rendered.items[0].label, serves or None)
