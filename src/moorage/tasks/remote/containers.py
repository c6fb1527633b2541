"""Containers: services whose program is `podman run`, with their input as the environment."""

from __future__ import annotations

import json
import re
from typing import Any

from moorage.hosts.remote.context import safe_name
from moorage.hosts.remote.files import discard, replace_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure, polling
from moorage.tasks.remote.declaration import COMMAND, ENVIRONMENT, TEXT, Key, TaskDriver, list_of, matching
from moorage.tasks.remote.scripts import require_mapping, variables
from moorage.tasks.remote.services import SERVICE, runner_for
from moorage.tasks.remote.task_item import Finding, TaskItem

_PULL_TIMEOUT = 900


def _name(task_item: TaskItem) -> str:
    context = task_item.context
    return f"moorage-{safe_name(context.site)}.{safe_name(context.host)}.{task_item.name}".replace(":", "_")


def _environment(args: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """What fits podman's file of variables, and what must come through its own environment."""
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in variables(args["input"]).items()}
    texts.update(args.get("env", {}))
    passed = {name: text for name, text in texts.items() if re.search(r"[\r\n]", text) or len(text.encode()) > 32000}
    return {name: text for name, text in texts.items() if name not in passed}, passed


def _as_service(task_item: TaskItem) -> TaskItem:
    args, passed = task_item.args, _environment(task_item.args)[1]
    words = [
        "podman",
        "run",
        "--rm",
        "--replace",
        f"--name={_name(task_item)}",
        f"--env-file={task_item.private('variables')}",
    ]
    words += [f"--env={name}" for name in passed]
    words += [f"--publish={port}" for port in args.get("ports", ())]
    words += [f"--volume={volume}" for volume in args.get("volumes", ())]
    words += [*args.get("options", ()), "--", args["image"], *args.get("run", ())]
    kept: dict[str, Any] = {key: args[key] for key in ("ready", "enabled", "cwd") if key in args}
    item = {
        "key": task_item.key,
        "label": task_item.label,
        "digest": task_item.digest,
        "args": dict(kept, run=words, env=passed),
    }
    return TaskItem(task_item.context, task_item.job, item)


def _look(task_item: TaskItem) -> Finding | None:
    return SERVICE.look(_as_service(task_item))


def _act(task_item: TaskItem, finding: Finding) -> bool:
    if not which("podman"):
        raise Failure("podman is not installed; add a package task before this one")
    if run(["podman", "image", "exists", "--", task_item.args["image"]], check=False).status:
        run(["podman", "pull", "--quiet", "--", task_item.args["image"]], timeout=_PULL_TIMEOUT)
    lines = "".join(f"{name}={text}\n" for name, text in _environment(task_item.args)[0].items())
    task_item.note()
    replace_file(task_item.private("variables"), lines.encode(), 0o600)
    changed = SERVICE.act(_as_service(task_item), finding)
    if "ready" not in task_item.args:
        _await_running(task_item)
    return changed


def _await_running(task_item: TaskItem) -> None:
    """podman takes a while to start a container, or to find that it cannot."""
    runner = runner_for(task_item)
    for _ in polling(60):
        state = run(
            ["podman", "container", "inspect", "--format={{.State.Running}}", "--", _name(task_item)], check=False
        )
        if runner.pid() is None:
            break
        if state.stdout.strip() == "true":
            return
    task_item.note(digest="")
    raise Failure("the container did not start, or ended at once", runner.log())


def _remove(task_item: TaskItem) -> bool:
    was = runner_for(task_item).remove()
    if which("podman"):
        run(["podman", "rm", "--force", "--ignore", "--", _name(task_item)])
    discard(task_item.private("variables"))
    return was


_IMAGE = matching(r"[\w/][!-~]*", "the name of an image", "localhost/app:1")

CONTAINER = TaskDriver(
    keys={
        "image": Key(_IMAGE, "The image", required=True, in_arguments=True),
        "run": Key(COMMAND, "The command in the container, then its arguments"),
        "env": Key(ENVIRONMENT, "Environment variables, beside those of its input"),
        "ports": Key(list_of(TEXT), "The ports to publish", in_arguments=True, harmless=True),
        "volumes": Key(list_of(TEXT), "The volumes to mount", in_arguments=True),
        "options": Key(list_of(TEXT), "More options for `podman run`", in_arguments=True),
        "enabled": SERVICE.keys["enabled"],
        "ready": SERVICE.keys["ready"],
    },
    label=lambda args: str(args["image"]),
    verb="start",
    look=_look,
    act=_act,
    remove=_remove,
    foresee=SERVICE.foresee,
    complete=require_mapping,
    timeout=lambda args: _PULL_TIMEOUT + SERVICE.timeout(args),
    watches=SERVICE.watches,
    minor_actions=SERVICE.minor_actions,
    takes_input=True,
    view_as_input=True,
    keeps_running=True,
)
