"""The `unit` task, which keeps a systemd unit stopped or masked, and the `dropin` task."""

from __future__ import annotations

import re
from typing import Collection

from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import CONTENT, UNIT, Args, Key, TaskDriver, matching, one_of
from moorage.tasks.remote.files import FILE
from moorage.tasks.remote.systemd import UNIT_TIMEOUT, UNITS, Packaged, reload_systemd, unit_identity
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LEAVE, Finding, TaskItem

_SUFFIX = r".*\.(service|socket|timer|path|mount|automount|swap|target|slice|scope|device)"


def _unit(task_item: TaskItem) -> Packaged:
    return Packaged(task_item, task_item.key.split(" ")[2])


def _condition(shown: dict[str, str]) -> dict[str, bool]:
    return {
        "active": shown.get("ActiveState") not in ("inactive", "failed"),
        "enabled": shown.get("UnitFileState") == "enabled",
        "masked": shown.get("UnitFileState") == "masked",
    }


def _look(task_item: TaskItem) -> Finding | None:
    shown = _unit(task_item).show()
    if shown.get("Id", "").partition(".")[0] in ("ssh", "sshd"):
        return Finding(BLOCKED, "stopping the SSH server would lock everybody out; take the task out")
    now = _condition(shown)
    detail = ", ".join(f"it is {name}" for name in ("active", "enabled") if now[name])
    if task_item.args["state"] == "masked" and not now["masked"]:
        return Finding("mask", detail)
    if task_item.args["state"] == "stopped" and now["masked"] and task_item.mark.get("masked"):
        return Finding("unmask", detail)
    if detail:
        return Finding("stop" if now["active"] else "disable", detail)
    return None if task_item.mark.get("before") else Finding(ADOPT)


def _act(task_item: TaskItem, finding: Finding) -> bool:
    unit = _unit(task_item)
    now = _condition(unit.show())
    if not task_item.mark.get("before"):
        # One that a service task of ours ran until now is not to be started again.
        ours = "systemd" in task_item.mark
        task_item.note(before=dict.fromkeys(now, False) if ours else now)
    if finding.action == ADOPT:
        return False
    task_item.changing()
    if now["active"]:
        unit.control("stop")
    if finding.action == "unmask":
        unit.control("unmask")
        task_item.note(masked=False)
    if _condition(unit.show())["enabled"]:
        unit.control("disable")
    if finding.action == "mask":
        task_item.note(masked=True)
        unit.control("mask")
    return True


def _verbs_back(task_item: TaskItem, shown: dict[str, str]) -> list[str]:
    before, now = task_item.mark["before"], _condition(shown)
    verbs = ["unmask"] if now["masked"] and task_item.mark.get("masked") and not before["masked"] else []
    if shown.get("LoadState") == "not-found":
        return verbs
    verbs += ["enable"] if before["enabled"] and not now["enabled"] else []
    return verbs + (["start"] if before["active"] and not now["active"] else [])


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    if not task_item.mark.get("before"):
        return None
    shown = _unit(task_item).show()
    if not (verbs := _verbs_back(task_item, shown)):
        return None
    if _condition(shown)["masked"] and "unmask" not in verbs:
        return Finding(LEAVE, "it was masked on the host")
    return Finding("restore", f"{', '.join(verbs)}, as it was before")


def _remove(task_item: TaskItem) -> bool:
    unit = _unit(task_item)
    task_item.changing()
    if "unmask" in _verbs_back(task_item, unit.show()):
        unit.control("unmask")
    for verb in _verbs_back(task_item, unit.show()):
        unit.control(verb)
    return True


UNIT_TASK = TaskDriver(
    keys={
        "name": Key(UNIT, "The systemd unit", required=True),
        "state": Key(one_of("stopped", "masked"), "Stopped and disabled, or masked as well", required=True),
    },
    label=lambda args: str(args["name"]),
    verb="stop",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    timeout=lambda args: 2.0 * UNIT_TIMEOUT,
    identity=lambda args: unit_identity(args["name"]),
)


def _full_name(unit: str) -> str:
    return unit if re.fullmatch(_SUFFIX, unit) else f"{unit}.service"


def _dropin_path(args: Args) -> str:
    name = re.sub(r"\.conf$", "", str(args.get("name", "moorage")))
    return f"{UNITS}/{_full_name(str(args['unit']))}.d/{name}.conf"


def _look_at_dropin(task_item: TaskItem) -> Finding | None:
    Packaged(task_item, task_item.args["unit"])
    finding = FILE.look(task_item)
    if not finding and task_item.mark.get("unread"):
        return Finding("reload", "systemd has not accepted it yet")
    return finding


def _act_on_dropin(task_item: TaskItem, finding: Finding) -> bool:
    if finding.action == ADOPT:
        return FILE.act(task_item, finding)
    task_item.note(unread=True, state="file")
    if finding.action != "reload":
        FILE.act(task_item, finding)
    reload_systemd()
    unit = task_item.args["unit"]
    loaded = run(["systemctl", "show", "--value", "--property=LoadState", "--", unit], check=False).stdout.strip()
    if loaded in ("bad-setting", "error"):
        raise Failure(
            f"systemd cannot load {unit} with this drop-in; mend its content", Packaged(task_item, unit).log()
        )
    task_item.note(unread=False)
    return True


def _forget_dropin(task_item: TaskItem) -> None:
    """The reload is here, since a crash just after the file went leaves nothing else to do."""
    FILE.forget(task_item)
    reload_systemd()


DROPIN = FILE._replace(
    keys={
        "unit": Key(UNIT, "The systemd unit", required=True),
        "name": Key(matching(r"\w[\w.-]*", "the name of a file", "limits"), "The drop-in's name. By default moorage"),
        "content": Key(CONTENT, "Its text, which may hold links"),
    },
    either=("content", "template"),
    label=_dropin_path,
    look=_look_at_dropin,
    act=_act_on_dropin,
    forget=_forget_dropin,
    complete=lambda args: FILE.complete({**args, "path": _dropin_path(args), "state": "file"}),
    attached=None,
    takes_input=False,
)
