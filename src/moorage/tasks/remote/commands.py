"""Commands."""

from __future__ import annotations

import os
import time
from typing import Any

from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import Ran, run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.piece import Driver, Finding, Piece

UNGUARDED = "its guard does not hold"
LONGEST_PAUSE = 10
_LONGEST_OUTPUT = 1 << 20


def surroundings(args: dict[str, Any]) -> dict[str, Any]:
    return {"env": args.get("env"), "user": args.get("user", ""), "cwd": os.path.expanduser(args["cwd"])}


def _guard_holds(args: dict[str, Any]) -> bool:
    if "creates" in args and os.path.lexists(os.path.expanduser(args["creates"])):
        return True
    try:
        return (
            "unless" in args
            and not run(args["unless"], check=False, timeout=args["timeout"], **surroundings(args)).status
        )
    except Failure as failure:
        # A guard whose program is not installed yet does not hold. One that hangs decides nothing.
        if str(failure).startswith("cannot run"):
            return False
        raise


def look_by_digest(piece: Piece) -> Finding | None:
    """For what runs once, and again when its rendered form or a watched task changes."""
    if piece.mark.get("digest") != piece.digest:
        return Finding("run", "it has changed" if piece.mark.get("digest") else "")
    return Finding("run", "a task that it watches has changed") if piece.owed() else None


def _look(piece: Piece) -> Finding | None:
    if piece.mark.get("inherited"):
        # On a host where it never ran, a guard that does not hold is no reason to run it.
        finding = look_by_digest(piece)
        return None if finding and not piece.owed() and _guard_holds(piece.args) else finding
    if "creates" not in piece.args and "unless" not in piece.args:
        unheard = piece.job["output"] and saved_output(piece) is None
        return look_by_digest(piece) or (Finding("run", "its output is wanted") if unheard else None)
    if piece.owed():
        return Finding("run", "a task that it watches has changed")
    return None if _guard_holds(piece.args) else Finding("run", UNGUARDED)


def _act(piece: Piece, finding: Finding) -> bool:
    refreshing, before = finding.action == "refresh", saved_output(piece)
    if not refreshing:
        piece.changing()
    # Cut off half-way, it counts as never run, even in the form that it had before.
    # With no mark and no output to leave behind, it counts so already.
    if piece.mark or piece.job["output"]:
        piece.note(**({} if refreshing else {"digest": ""}))
    ran = _attempts(piece.args, piece.job["output"] == "secret")
    if piece.job["output"] and ran.garbled:
        raise Failure("what it printed is not UTF-8 text, which a setting must be; convert it, as with base64")
    changed = not refreshing or ran.stdout != before
    if piece.job["output"] and changed:
        if len(ran.stdout) > _LONGEST_OUTPUT:
            raise Failure(f"it printed more than {_LONGEST_OUTPUT >> 20} MiB, which is too much for a setting")
        if refreshing:
            piece.changing()
        replace_file(piece.private("output"), ran.stdout.encode(), 0o600)
    elif not piece.job["output"]:
        discard(piece.private("output"))
    piece.settle()
    return changed


def _attempts(args: dict[str, Any], secret: bool) -> Ran:
    attempt = 0
    while True:
        try:
            return run(
                args["run"], timeout=args["timeout"], stdin=args.get("stdin", ""), secret=secret, **surroundings(args)
            )
        except Failure as failure:
            if attempt == args.get("retries", 0):
                raise Failure(
                    f"{failure} ({attempt + 1} attempts)" if attempt else str(failure), failure.output
                ) from None
        time.sleep(min(0.5 * 2**attempt, LONGEST_PAUSE))
        attempt += 1


def saved_output(piece: Piece) -> str | None:
    data = read_file(piece.private("output"))
    return None if data is None else data.decode()


def _forget(piece: Piece) -> None:
    discard(piece.private("output"))


COMMAND = Driver(_look, _act, forget=_forget)
