"""Containers: services whose program is `podman run`, with their input as the environment."""

from __future__ import annotations

import json
import re
from typing import Any

from moorage.hosts.remote.context import safe_name
from moorage.hosts.remote.files import discard, replace_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure, polling
from moorage.tasks.remote.piece import Driver, Finding, Piece
from moorage.tasks.remote.scripts import variables
from moorage.tasks.remote.services import SERVICE, runner_for

PULL_TIMEOUT = 900


def _name(piece: Piece) -> str:
    return f"moorage-{safe_name(piece.context.site)}.{safe_name(piece.context.host)}.{piece.name}".replace(":", "_")


def _environment(args: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """What fits podman's file of variables, and what must come through its own environment."""
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in variables(args["input"]).items()}
    texts.update(args.get("env", {}))
    passed = {name: text for name, text in texts.items() if re.search(r"[\r\n]", text) or len(text.encode()) > 32000}
    return {name: text for name, text in texts.items() if name not in passed}, passed


def _as_service(piece: Piece) -> Piece:
    args, passed = piece.args, _environment(piece.args)[1]
    words = ["podman", "run", "--rm", "--replace", f"--name={_name(piece)}", f"--env-file={piece.private('variables')}"]
    words += [f"--env={name}" for name in passed]
    words += [f"--publish={port}" for port in args.get("ports", ())]
    words += [f"--volume={volume}" for volume in args.get("volumes", ())]
    words += [*args.get("options", ()), "--", args["image"], *args.get("run", ())]
    kept: dict[str, Any] = {key: args[key] for key in ("ready", "enabled", "cwd") if key in args}
    item = {"key": piece.key, "label": piece.label, "digest": piece.digest, "args": dict(kept, run=words, env=passed)}
    return Piece(piece.context, piece.job, item)


def _look(piece: Piece) -> Finding | None:
    return SERVICE.look(_as_service(piece))


def _act(piece: Piece, finding: Finding) -> bool:
    if not which("podman"):
        raise Failure("podman is not installed; add a package task before this one")
    if run(["podman", "image", "exists", "--", piece.args["image"]], check=False).status:
        run(["podman", "pull", "--quiet", "--", piece.args["image"]], timeout=PULL_TIMEOUT)
    lines = "".join(f"{name}={text}\n" for name, text in _environment(piece.args)[0].items())
    piece.note()
    replace_file(piece.private("variables"), lines.encode(), 0o600)
    changed = SERVICE.act(_as_service(piece), finding)
    if "ready" not in piece.args:
        _await_running(piece)
    return changed


def _await_running(piece: Piece) -> None:
    """podman takes a while to start a container, or to find that it cannot."""
    runner = runner_for(piece)
    for _ in polling(60):
        state = run(["podman", "container", "inspect", "--format={{.State.Running}}", "--", _name(piece)], check=False)
        if runner.pid() is None:
            break
        if state.stdout.strip() == "true":
            return
    piece.note(digest="")
    raise Failure("the container did not start, or ended at once", runner.log())


def _remove(piece: Piece) -> bool:
    was = runner_for(piece).remove()
    if which("podman"):
        run(["podman", "rm", "--force", "--ignore", "--", _name(piece)])
    discard(piece.private("variables"))
    return was


CONTAINER = Driver(_look, _act, _remove, SERVICE.foresee)
