"""Steps that take away what is marked on a host and no longer wanted there."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call
from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.tasks.jobs import Jobs
from moorage.tasks.remote import jobs as remote_jobs
from moorage.tasks.remote.registry import driver_of_mark
from moorage.tasks.remote.systemd import UNIT_TIMEOUT
from moorage.tasks.remote.task_item import LEAVE, Finding

Marks = dict[str, dict[str, Any]]


def leftovers(marks: Marks, identity: str, wanted: Collection[str], unsure: Collection[str]) -> Marks:
    """A component's marks that are not wanted. Those of the `unsure` tasks, which cannot be rendered yet, stay."""
    ours = ((key, mark) for key, mark in marks.items() if mark["component"] == identity)
    return {key: mark for key, mark in ours if key not in wanted and mark["task"] not in unsure}


def fate_of(mark: dict[str, Any]) -> Finding | None:
    """What its host says that removing it would do. With none, it is only forgotten."""
    return Finding(*mark["fate"]) if mark.get("fate") else None


def keeps_running(mark: dict[str, Any]) -> bool:
    driver = driver_of_mark(mark)
    return driver is not None and driver.keeps_running


def _is_directory(mark: dict[str, Any]) -> bool:
    driver = driver_of_mark(mark)
    return driver is not None and driver.is_directory(mark)


def removals(
    jobs: Jobs, component: str, host: str, marks: Marks, targets: Mapping[str, Target]
) -> tuple[list[Step], list[Step]]:
    """The steps that come before the component's other steps, and those that come after. `targets` are by mark."""
    groups: dict[tuple[str, str, str, Target | None], Marks] = {}
    for key, mark in reversed(marks.items()):
        action = fate.action if (fate := fate_of(mark)) else ""
        groups.setdefault((mark["task"], mark["driver"], action, targets.get(key)), {})[key] = mark
    first, last = list[Step](), list[Step]()
    for (task, driver, action, target), group in groups.items():
        items = [{"key": key, "label": mark["label"], "action": action} for key, mark in group.items()]
        job = jobs.header(component, task, driver) | {"items": items}
        step = Step(
            component=component,
            host=host,
            name=task,
            action=action or "forget",
            summary=listing([_summary(key, mark, target) for key, mark in group.items()]),
            call=host_call(remote_jobs.remove, UNIT_TIMEOUT * len(items))(job=job),
            destroys=target,
        )
        if not action and not target:
            step = replace(step, summary="", quiet=True)
        # These come first because they free a port or a path, or because the run is from a copy of the site.
        first_mark = next(iter(group.values()))
        in_the_way = action and _in_the_way(group, jobs.wanted(host))
        early = keeps_running(first_mark) or (target and target.data) or in_the_way
        (first if early else last).append(step)
    # What is merely forgotten comes last, so that it is still known while the rest waits for a grant.
    first.sort(key=lambda step: not (step.destroys and step.destroys.data))
    return first, sorted(last, key=lambda step: (step.quiet, step.action == LEAVE and not step.destroys))


def abandonment(jobs: Jobs, component: str, host: str, target: Target | None) -> Step:
    """The step for `on_remove: keep`, which touches nothing. The marks stay, so that the component can return."""
    call = host_call(remote_jobs.remove)(job=jobs.header(component, "", "") | {"items": []})
    summary = "all that it has there, and manage it no more"
    return Step(
        component=component, host=host, name="on_remove", action=LEAVE, summary=summary, call=call, destroys=target
    )


def _summary(key: str, mark: dict[str, Any], target: Target | None) -> str:
    """A file of another directory is named in full, as its relative path would be taken for one of this site."""
    name = key.removeprefix(FILE_PREFIX) if target and target.data else mark["label"]
    fate = fate_of(mark)
    return f"{name} ({fate.detail})" if fate and fate.detail else name


def _in_the_way(marks: Marks, wanted: Collection[str]) -> bool:
    """Whether a file stands where a directory is wanted, or the other way round."""
    files = [key for key, mark in marks.items() if not _is_directory(mark)]
    return any(new.startswith(f"{old}/") for new in wanted for old in files) or any(
        old.startswith(f"{new}/") for new in wanted for old in marks
    )
