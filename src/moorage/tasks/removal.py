"""Steps that take away what is marked on a host and no longer wanted there."""

import os
from collections.abc import Collection
from typing import Any

from moorage.base.errors import listing
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import Call
from moorage.tasks.jobs import REMOTE, Jobs
from moorage.tasks.remote.piece import PREFIX
from moorage.tasks.remote.systemd import UNIT_TIMEOUT

Marks = dict[str, dict[str, Any]]

_RUNNING = ("service", "container")


def leftovers(marks: Marks, identity: str, wanted: Collection[str], unsure: Collection[str]) -> Marks:
    """`unsure` are the tasks whose form is not known yet."""
    ours = ((key, mark) for key, mark in marks.items() if mark["component"] == identity)
    return {key: mark for key, mark in ours if key not in wanted and mark["task"] not in unsure}


def removals(
    jobs: Jobs, component: str, host: str, marks: Marks, target: Target | None
) -> tuple[list[Step], list[Step]]:
    """Those that come before the component's other steps, as they free a port or a path, and those that come after."""
    groups: dict[tuple[str, str], Marks] = {}
    for key, mark in reversed(marks.items()):
        groups.setdefault((mark["task"], mark["driver"]), {})[key] = mark
    first, last = list[Step](), list[Step]()
    for (task, driver), group in groups.items():
        items = [{"key": key, "label": mark["label"]} for key, mark in group.items()]
        job = jobs.header(component, task, driver) | {"items": items}
        ours = {key: mark["label"] for key, mark in group.items() if driver in _RUNNING or mark.get("created")}
        labels = [_told_apart(key, label, jobs.wanted(host)) for key, label in ours.items()]
        step = Step(
            component=component,
            host=host,
            name=task,
            action="stop" if driver in _RUNNING else "remove" if labels else "forget",
            summary=listing(labels),
            call=Call(f"{REMOTE}:remove", {"job": job}, UNIT_TIMEOUT * len(items)),
            destroys=target if labels else None,
            quiet=not labels,
        )
        (first if driver in _RUNNING or (driver == "file" and _in_the_way(group, jobs.wanted(host))) else last).append(
            step
        )
    # What is merely forgotten comes last, so that it is still known while the rest waits for a grant.
    return first, sorted(last, key=lambda step: step.quiet)


def _told_apart(key: str, label: str, wanted: Collection[str]) -> str:
    """A relative path in full, if it could be taken for one that is still wanted, as when the site has moved."""
    files, end = f"{PREFIX}file ", os.path.normpath(f"/{label}")
    if label.startswith(("/", "~/")) or not (key.startswith(files) and key.endswith(end)):
        return label
    return key.removeprefix(files) if any(other != key and other.endswith(end) for other in wanted) else label


def _in_the_way(marks: Marks, wanted: Collection[str]) -> bool:
    """Whether a file stands where a directory is wanted, or the other way round."""
    files = [key for key, mark in marks.items() if mark.get("state") != "directory"]
    return any(new.startswith(f"{old}/") for new in wanted for old in files) or any(
        old.startswith(f"{new}/") for new in wanted for old in marks
    )
