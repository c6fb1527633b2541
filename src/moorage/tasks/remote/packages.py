"""The `package` task. Only a hold leaves a mark, since packages stay when their task goes."""

from __future__ import annotations

from typing import Collection

from moorage.hosts.remote.package_manager import PREVIEW_TIMEOUT, TIMEOUT, Wanted
from moorage.hosts.remote.packages import install, missing, present, remove, require_manager
from moorage.hosts.remote.system import require_root
from moorage.tasks.remote.declaration import (
    BOOLEAN,
    Args,
    Key,
    Refused,
    TaskDriver,
    command_label,
    list_of,
    matching,
    one_of,
)
from moorage.tasks.remote.task_item import Finding, TaskItem, some_of

_NAME = matching(
    r"[A-Za-z0-9]([A-Za-z0-9_+.-]*[A-Za-z0-9_+])?(:[a-z0-9_-]+)?(=[\w.+:~^-]+)?", "NAME or NAME=VERSION", "[nginx]"
)
_UNIT = matching(r"[A-Za-z0-9_][A-Za-z0-9_.:@*-]*", "the name of a systemd unit, in which * is any text", "[nginx]")


def _bare(names: list[str]) -> list[str]:
    return [Wanted.parse(name).name for name in names]


def _upgrades(names: list[str]) -> dict[str, str]:
    installed = sorted({it.name for it in present(names)})
    return require_manager().upgrades(installed) if installed else {}


def _our_holds(task_item: TaskItem) -> list[str]:
    noted = task_item.mark.get("held", [])
    return sorted(set(noted) & set(require_manager().held())) if noted else []


def _to_hold(args: Args) -> list[str]:
    return _bare(args["names"]) if args.get("hold") else []


def _look(task_item: TaskItem) -> Finding | None:
    args, names = task_item.args, task_item.args["names"]
    holds = set(_to_hold(args))
    unheld = sorted(holds - set(require_manager().held())) if holds else []
    if args.get("state") == "absent":
        if names and present(names):
            return Finding("remove")
    elif args.get("state") == "latest" and (upgrades := _upgrades(names)):
        versions = {it.name: it.version for it in present(names)}
        return Finding("upgrade", ", ".join(f"{name} {versions[name]} -> {new}" for name, new in upgrades.items()))
    elif names and missing(names):
        return Finding("install")
    if unheld:
        return Finding("hold", some_of(unheld))
    released = sorted(set(_our_holds(task_item)) - holds)
    return Finding("unhold", some_of(released)) if released else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, names, manager = task_item.args, task_item.args["names"], require_manager()
    require_root("change packages")
    moves = finding.action in ("install", "upgrade", "remove")
    holds = _to_hold(args)
    moving = _bare(missing(names)) if moves and holds else []
    if released := [name for name in _our_holds(task_item) if name not in holds or name in moving]:
        manager.hold(released, False)
    try:
        if moves:
            task_item.changing()
            _move(args, finding)
    finally:
        if holds or task_item.mark:
            _hold(task_item, [it.name for it in present(holds)])
    return True


def _move(args: Args, finding: Finding) -> None:
    names = args["names"]
    spared = [pattern for unit in args.get("without_starting", ()) for pattern in _spellings(unit)]
    if finding.action == "remove":
        remove(names)
    elif args.get("state") == "latest":
        require_manager().refresh()
        install([*names, *(f"{name}={version}" for name, version in _upgrades(names).items())], spared)
    else:
        install(names, spared)


def _spellings(unit: str) -> list[str]:
    """Packages' scripts name a service with its suffix or without."""
    bare = unit.rpartition(".")[0] if unit.endswith(".service") else unit
    return [bare, f"{bare}.service"]


def _hold(task_item: TaskItem, names: list[str]) -> None:
    """A hold that somebody else has set is theirs, and stays when the task goes."""
    manager = require_manager()
    new = sorted(set(names) - set(manager.held()))
    task_item.note(held=sorted({*_our_holds(task_item), *new}))
    if new:
        manager.hold(new, True)


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    held = _our_holds(task_item)
    return Finding("restore", f"unhold {some_of(held)}") if held else None


def _remove(task_item: TaskItem) -> bool:
    require_manager().hold(_our_holds(task_item), False)
    return True


def _complete(args: Args) -> Args:
    if args.get("hold") and args.get("state", "present") != "present":
        raise Refused(f"'hold' does not go with 'state: {args['state']}'", "remove one of the two")
    if args.get("state") == "latest" and any("=" in name for name in args["names"]):
        raise Refused("'state: latest' does not go with NAME=VERSION", "remove one of the two")
    return args


PACKAGE = TaskDriver(
    keys={
        "names": Key(list_of(_NAME), "The packages, each NAME or NAME=VERSION", required=True, in_arguments=True),
        "state": Key(
            one_of("present", "latest", "absent"), "Whether they are installed, and the newest", harmless=True
        ),
        "hold": Key(BOOLEAN, "Whether other upgrades of the host leave them at their versions", harmless=True),
        "without_starting": Key(list_of(_UNIT), "Units that the packages' scripts must not start or restart"),
    },
    label=lambda args: command_label(args["names"]),
    verb="install",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    complete=_complete,
    timeout=lambda args: 2.0 * TIMEOUT,
    look_timeout=lambda args: 2.0 * PREVIEW_TIMEOUT if args.get("state") == "latest" else 0.0,
)
