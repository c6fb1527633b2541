"""Services: running, as declared, restarted when that is owed, and ready."""

from __future__ import annotations

import time
from typing import Any

from moorage.hosts.remote.system import Failure, has_systemd, polling
from moorage.tasks.remote.detached import Detached
from moorage.tasks.remote.piece import ADOPT, Driver, Finding, Piece
from moorage.tasks.remote.readiness import unready
from moorage.tasks.remote.runner import Runner
from moorage.tasks.remote.systemd import Packaged, Unit

_SETTLE = 0.3


def runner_for(piece: Piece) -> Runner:
    """A service keeps the runner that it was started with."""
    if piece.key.split(" ")[1] == "unit":
        return Packaged(piece, piece.key.split(" ")[2])
    return Unit(piece) if piece.mark.get("systemd", has_systemd()) else Detached(piece)


def _look(piece: Piece) -> Finding | None:
    runner = runner_for(piece)
    if runner.pid() is None:
        return Finding("start", "it is not running" if piece.mark.get("digest") else "")
    if "run" in piece.args and piece.mark.get("digest") != piece.digest:
        return Finding("restart", "it has changed" if piece.mark.get("digest") else "its last start failed")
    if runner.altered():
        return Finding("restart", "its unit was changed on the host")
    if owed := piece.owed():
        return Finding(owed, "a task that it watches has changed")
    if runner.misenabled():
        return Finding("enable" if piece.args.get("enabled", True) else "disable")
    if problem := unready(piece.args, _timeout(piece.args)):
        return Finding("await", f"it is not ready: {problem}")
    return None if piece.mark else Finding(ADOPT)


def _act(piece: Piece, finding: Finding) -> bool:
    runner, args = runner_for(piece), piece.args
    piece.note(systemd=not isinstance(runner, Detached))
    # One that is merely slow, as after a boot, gets its time before it is restarted.
    if finding.action == ADOPT or (finding.action == "await" and not _waited_for(runner, args)):
        return False
    if finding.action not in ("enable", "disable"):
        piece.changing()
        taken = finding.action == "start" and "ready" in args and not unready(args, _timeout(args))
        if finding.action == "reload":
            runner.reload()
        else:
            piece.note(digest="")
            runner.restart()
        # If something answered before it started, an answer proves nothing, and it has to outlast a while.
        time.sleep(3 * _SETTLE if taken else 0 if "ready" in args else _SETTLE)
        if problem := _waited_for(runner, args):
            runner.abandon()
            raise Failure(problem, runner.log())
    runner.enable()
    piece.settle()
    return True


def _waited_for(runner: Runner, args: dict[str, Any]) -> str:
    """Why it did not become ready, or nothing."""
    timeout, problem = _timeout(args), ""
    deadline = time.monotonic() + timeout
    for _ in polling(timeout, 0.25):
        problem = unready(args, deadline - time.monotonic())
        if runner.pid() is None:
            return "it ended just after it started (a service must stay in the foreground)"
        if not problem:
            return ""
    return f"it was not ready within {timeout:g} s: {problem}"


def _timeout(args: dict[str, Any]) -> float:
    return float(args.get("ready", {}).get("timeout", 0))


def _remove(piece: Piece) -> bool:
    return runner_for(piece).remove()


SERVICE = Driver(_look, _act, _remove, lambda piece, wanted: Finding("stop"))
