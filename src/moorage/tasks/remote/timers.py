"""The `timer` task: a program that systemd runs on a schedule."""

from __future__ import annotations

import os
from typing import Collection

from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.commands import PROCESS_KEYS
from moorage.tasks.remote.declaration import (
    BOOLEAN,
    COMMAND,
    SECONDS,
    Args,
    Key,
    Refused,
    TaskDriver,
    command_label,
    matching,
)
from moorage.tasks.remote.systemd import (
    UNITS,
    Packaged,
    check_runnable,
    environment_file,
    exec_start,
    reload_systemd,
    surrounding_settings,
    unit_name,
)
from moorage.tasks.remote.task_item import Finding, TaskItem

_CALENDAR = matching(r"[\w*][\w*:.,/~+ -]*", "a calendar event of systemd", '"Mon *-*-* 03:00"')


def _stem(task_item: TaskItem) -> str:
    return unit_name(task_item.context.site, task_item.context.host, task_item.name).rpartition(".")[0] + ".job"


def _timer(task_item: TaskItem) -> Packaged:
    return Packaged(task_item, f"{_stem(task_item)}.timer")


def _schedule(args: Args) -> list[str]:
    if "every" in args:
        settings = [f"OnActiveSec={args['every']:f}", f"OnUnitActiveSec={args['every']:f}"]
    else:
        settings = [f"OnCalendar={args['on_calendar']}", f"Persistent={str(args.get('persistent', False)).lower()}"]
    return [*settings, f"RandomizedDelaySec={args.get('randomized_delay', 0):f}", "AccuracySec=1"]


def _files(task_item: TaskItem) -> list[tuple[str, str, int]]:
    description = ["[Unit]", f"Description=Moorage: {task_item.name}"]
    service = [*description, "StartLimitIntervalSec=0", "[Service]", "Type=oneshot", exec_start(task_item.args)]
    service += surrounding_settings(task_item)
    timer = [*description, "[Timer]", *_schedule(task_item.args), "[Install]", "WantedBy=timers.target"]
    return [
        environment_file(task_item),
        (f"{UNITS}/{_stem(task_item)}.service", "\n".join(service) + "\n", 0o644),
        (f"{UNITS}/{_stem(task_item)}.timer", "\n".join(timer) + "\n", 0o644),
    ]


def _look(task_item: TaskItem) -> Finding | None:
    timer, mark = _timer(task_item), task_item.mark
    if not mark:
        return Finding("create")
    if mark.get("digest") != task_item.digest:
        return Finding("update", "it has changed")
    if any(read_file(path) != text.encode() for path, text, _ in _files(task_item)):
        return Finding("update", "its units were changed on the host")
    if timer.pid() is None or timer.misenabled():
        return Finding("start", "its timer is stopped or disabled")
    return None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, files = task_item.args, _files(task_item)
    check_runnable(args, files)
    if "on_calendar" in args:
        parsed = run(["systemd-analyze", "calendar", "--", args["on_calendar"]], check=False)
        if parsed.status:
            raise Failure("systemd does not understand 'on_calendar'; see `man systemd.time`", parsed.output)
    task_item.note(digest="")
    task_item.changing()
    for path, text, mode in files:
        replace_file(path, text.encode(), mode)
    reload_systemd()
    _timer(task_item).restart()
    _timer(task_item).enable()
    task_item.settle()
    return True


def _remove(task_item: TaskItem) -> bool:
    """A run that is under way goes on to its end."""
    timer, stem = _timer(task_item), _stem(task_item)
    timer.remove()
    for path in (f"{UNITS}/{stem}.timer", f"{UNITS}/{stem}.service", task_item.private("env")):
        discard(path)
    discard(os.path.join("/var/lib/systemd/timers", f"stamp-{stem}.timer"))
    reload_systemd()
    run(["systemctl", "reset-failed", "--", f"{stem}.timer", f"{stem}.service"], check=False)
    return True


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    return Finding("stop")


def _complete(args: Args) -> Args:
    if "persistent" in args and "every" in args:
        raise Refused("'persistent' goes with 'on_calendar', not with 'every'", "remove it")
    return args


TIMER = TaskDriver(
    keys={
        "run": Key(COMMAND, "The program, then its arguments. No shell is involved", required=True),
        **PROCESS_KEYS,
        "on_calendar": Key(_CALENDAR, "When it runs, as systemd's OnCalendar", harmless=True),
        "every": Key(SECONDS, "The time from one start to the next", harmless=True),
        "persistent": Key(BOOLEAN, "Whether a run that was missed while the host was off is made up", harmless=True),
        "randomized_delay": Key(SECONDS, "The most by which each run is put off, at random", harmless=True),
    },
    either=("on_calendar", "every"),
    label=lambda args: f"{command_label(args['run'])}, {args.get('on_calendar') or 'every ' + str(args['every'])}",
    verb="create",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    complete=_complete,
    timeout=lambda args: 360.0,
    keeps_running=True,
)
