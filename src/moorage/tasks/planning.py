"""From tasks and what was seen of them, to steps."""

import json
from typing import Any

from msgspec.structs import replace

from moorage.base.redaction import Redactor
from moorage.base.values import Pending, Secret
from moorage.engine.protocol import Item, Outlook, Situation, Step, Target
from moorage.store.table import REMOVED
from moorage.tasks.diffs import file_diff
from moorage.tasks.drivers import DRIVERS
from moorage.tasks.jobs import Jobs
from moorage.tasks.remote.commands import UNGUARDED
from moorage.tasks.remote.piece import Finding
from moorage.tasks.removal import leftovers, removals
from moorage.tasks.rendering import Rendered
from moorage.tasks.sight import Sight
from moorage.views.columns import output_kind, read_text_value
from moorage.views.language.scope import LinkError, plain
from moorage.views.model import Setting

Moving = dict[tuple[str, str], set[str]]
"""For each component and task, the hosts on which it is about to change something."""


class Planner:
    def __init__(self, jobs: Jobs, situation: Situation, sight: Sight) -> None:
        self._jobs, self._situation, self._sight = jobs, situation, sight
        self._moving: Moving = {}

    def outlooks(self, components: list[str]) -> list[Outlook]:
        """A restart is foreseen from the steps of what it watches, which may themselves be foreseen."""
        while True:
            outlooks, moving = [self._outlook(component) for component in components], Moving()
            for step in (step for outlook in outlooks for step in outlook.steps if not step.quiet):
                if (step.component, step.name) in self._jobs.watched:
                    moving.setdefault((step.component, step.name), set()).add(step.host)
            if moving == self._moving:
                return outlooks
            self._moving = moving

    def _outlook(self, component: str) -> Outlook:
        jobs, situation = self._jobs, self._situation
        work, members = jobs.works.get(component), jobs.members.get(component, {})
        identity = jobs.names[component]
        name = next((name for name, entry in situation.owned.items() if entry["identity"] == identity), component)
        entry = situation.owned.get(name, {})
        outlook = Outlook(component=component, after=tuple(work.after) if work else ())
        outlook.serial = jobs.serial(component) if work else 0
        holding = dict.fromkeys(entry.get("hosts", ()))
        for host in [*members, *(host for host in holding if host not in members)]:
            if not situation.selection.covers(host=host):
                continue
            if host not in situation.hosts:
                del holding[host]
            elif not self._sight.sees(component, host):
                outlook.unknown = True
            elif self._on_host(outlook, host) or host in members:
                holding[host] = None
            else:
                del holding[host]
        self._await_those_run_once(outlook)
        kept = {"after": list(work.after), "keep": work.keep} if work else {"after": [], "keep": False}
        kept = kept if component in jobs.views.templates else {key: entry[key] for key in kept}
        outlook.owns = {name: REMOVED} | {
            component: {"identity": identity, "hosts": [*holding]} | kept if holding else REMOVED
        }
        return outlook

    def _on_host(self, outlook: Outlook, host: str) -> bool:
        """Add a host's steps, and say whether it holds anything that is no longer wanted."""
        jobs, component, marks = self._jobs, outlook.component, self._sight.marks(host) or {}
        results = jobs.on(component, host) if host in jobs.members.get(component, ()) else []
        unsure = {rendered.task.name for rendered in results if rendered.pending or rendered.fault}
        gone = leftovers(marks, jobs.names[component], jobs.wanted(host), unsure)
        steps, last = removals(jobs, component, host, gone, self._target(component, host))
        for rendered in results:
            stirred = any(not step.quiet for step in steps)
            if step := self._step(outlook, host, rendered, stirred):
                steps.append(step)
            if rendered.items or rendered.pending:
                outlook.items.append(_item(component, host, rendered, step))
        outlook.steps += steps + last
        outlook.items += [
            Item(component, host, s.name, "unwanted", s.summary)
            for s in steps + last
            if s.action in ("stop", "remove") and s.call and s.call.function.endswith(":remove")
        ]
        return bool(gone)

    def _target(self, component: str, host: str) -> Target | None:
        views = self._jobs.views
        if component not in views.templates:
            return Target(component, f"component {self._jobs.names[component]}")
        return None if host in views.hosts else Target(host, f"host {host}")

    def _step(self, outlook: Outlook, host: str, rendered: Rendered, stirred: bool) -> Step | None:
        """After a step that changes something, every later task is looked at again in its turn."""
        jobs, component, task = self._jobs, outlook.component, rendered.task
        driver = DRIVERS[task.driver]
        step = Step(component=component, host=host, name=task.name, action=driver.verb)
        if rendered.fault:
            return replace(step, blocked=str(rendered.fault))
        if rendered.pending:
            self._publish(outlook, host, rendered, None)
            return replace(step, summary=driver.label(rendered.shown), waits=rendered.pending.producer)
        if not rendered.items:
            if jobs.outputs(component, task.name) and not task.once:
                self._publish(outlook, host, rendered, None)
                outlook.warnings.append(
                    f"the output of {component}.{task.name} is pending on {host}, where its 'when' is false"
                )
            return None
        stamps, done = self._sight.stamps(host, rendered), self._situation.done.get(step.id)
        settings = [jobs.views.templates[component].settings[name] for name in jobs.outputs(component, task.name)]
        refresh = self._situation.applying and not done and any(s.output and s.output.refresh for s in settings)
        findings = self._findings(component, host, rendered, stamps)
        if done and all(not found or found.detail == UNGUARDED for found in findings) and task.driver == "command":
            if any(findings):
                outlook.warnings.append(f"{component}.{task.name} ran on {host}, and its guard still does not hold")
            findings, stirred = [None] * len(findings), False
        loud = [
            (item, found)
            for item, found in zip(rendered.items, findings, strict=True)
            if found and found.action != "adopt"
        ]
        if problem := self._publish(outlook, host, rendered, not loud and not refresh):
            return replace(step, blocked=problem)
        marks = self._sight.marks(host) or {}
        noted = [marks.get(jobs.key(component, rendered, item)) for item in rendered.items]
        foreign = any(
            mark and (mark["component"], mark["task"]) != (jobs.names[component], task.name) for mark in noted
        )
        if not (any(findings) or stirred or refresh or foreign):
            return None
        step = replace(step, call=jobs.call(component, host, rendered, stamps, refresh=refresh))
        step = replace(step, follows=tuple(watch[1:] for watch in task.watches if watch[1] != component))
        if not loud:
            return replace(step, summary=driver.label(rendered.items[0].shown), quiet=True)
        summaries = [driver.label(item.shown) + (f" ({found.detail})" if found.detail else "") for item, found in loud]
        diffs = [
            (driver.label(item.shown), text)
            for item, found in loud
            if (text := _diff(item, found, marks.get(jobs.key(component, rendered, item), {})))
        ]
        diff = "".join(f"--- {label}\n{text}" if len(loud) > 1 else text for label, text in diffs)
        return replace(step, action=loud[0][1].action, summary="; ".join(summaries), diff=diff)

    def _findings(self, component: str, host: str, rendered: Rendered, stamps: dict[str, str]) -> list[Finding | None]:
        """With what is about to be owed, or is owed because of another host."""
        jobs, marks = self._jobs, self._sight.marks(host) or {}
        findings = self._sight.findings(component, host, rendered)
        for index, item in enumerate(rendered.items if rendered.task.watches else ()):
            seen = marks.get(jobs.key(component, rendered, item), {}).get("seen", {})
            for verb, other, task in rendered.task.watches:
                hosts, name = self._moving.get((other, task), ()), f"{jobs.names[other]}.{task}"
                moves = host in hosts if jobs.is_local(other, task, host) else bool(hosts)
                weaker = not (found := findings[index]) or found.action in ("adopt", "await", "enable", "disable")
                if weaker and (moves or stamps.get(name, seen.get(name)) != seen.get(name)):
                    findings[index] = Finding(verb, f"{task if other == component else f'{other}.{task}'} changes")
        return findings

    def _publish(self, outlook: Outlook, host: str, rendered: Rendered, current: bool | None) -> str:
        """Pass on what a command printed, or make it pending until it has run. Say why it cannot be used."""
        component, task = outlook.component, rendered.task
        hosts = self._jobs.members[component] if task.once else [host]
        view = self._jobs.views.view(component, host) or {}
        for name in self._jobs.outputs(component, task.name):
            value, problem = REMOVED, ""
            setting = self._jobs.views.templates[component].settings[name]
            if current and (text := self._sight.output(component, host, rendered)) is None:
                if type(view[name]) is not Pending:
                    continue
                problem = f"its guard holds, so it has never run, and {component}.{name} is unknown; remove the guard"
            elif current:
                try:
                    value = _parsed(str(text), setting)
                    secrets = (each.reveal() for each in view.values() if type(each) is Secret)
                    tainted = setting.secret or rendered.items[0].secret or Redactor(secrets)(str(text)) != text
                    value = Secret(value) if tainted else value
                except LinkError as error:
                    problem = f"{component}.{name}: {error.message}; {error.cure}"
            kind = output_kind(f"{component}.{name}", generated=False)
            outlook.outputs.setdefault(kind, {}).update(dict.fromkeys(hosts, value))
            if problem:
                return problem
        return ""

    def _await_those_run_once(self, outlook: Outlook) -> None:
        """On the other hosts, the tasks that follow one that runs once wait for it."""
        work = self._jobs.works.get(outlook.component)
        order = {task.name: index for index, task in enumerate(work.tasks if work else ())}
        loud = [step for step in outlook.steps if not step.quiet and step.name in order]
        for leader in (step for step in loud if work and work.tasks[order[step.name]].once):
            if not outlook.serial or leader.host == loud[0].host:
                outlook.steps = [
                    replace(step, waits=step.waits or f"{leader.name} on {leader.host}")
                    if step.host != leader.host and order.get(step.name, -1) > order[leader.name]
                    else step
                    for step in outlook.steps
                ]


def _parsed(text: str, setting: Setting) -> Any:
    if not (setting.output and setting.output.json):
        value = read_text_value(text, setting.schema)
    else:
        try:
            value = plain(json.loads(text))
        except (ValueError, RecursionError):
            raise LinkError(
                "what the command printed is not JSON", "mend the command, or write 'parse: text'"
            ) from None
    return value


def _diff(item: Any, found: Finding, mark: dict[str, Any]) -> str:
    if "content" not in item.shown or "path" not in item.shown:
        return ""
    return file_diff(found.old, str(item.shown["content"]), mark, secret=bool(item.secret & {"content", "input"}))


def _item(component: str, host: str, rendered: Rendered, step: Step | None) -> Item:
    task = rendered.task
    if step and not step.quiet:
        state = "pending" if rendered.pending else "stopped" if step.action == "start" else "drifted"
        return Item(component, host, task.name, state, f"{step.action} {step.summary}")
    state = "running" if task.driver in ("service", "container") else "ok"
    return Item(component, host, task.name, state, DRIVERS[task.driver].label(rendered.items[0].shown))
