"""Following a run on a server as if it were here."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from moorage.base.errors import MoorageError, refusal
from moorage.client.transport import LONG_POLL, Json, Transport, Unreachable, error_of
from moorage.engine.protocol import Step
from moorage.engine.schedule import Entry
from moorage.reconcile.progress import Progress
from moorage.store.driver import StoreError

_LIVE = ("queued", "asking", "running")
_PATIENCE = 30


def perform(server: Transport, kind: str, options: Json) -> Json:
    progress, confirm = options.pop("progress", None) or Progress(), options.pop("confirm", None)
    lists = {name: [it] for name, it in options.items() if isinstance(it, str) and name != "expect"}
    given = {name: it for name, it in (options | lists).items() if it is not None}
    path = f"/v1/runs/{server.post('/v1/runs', kind=kind, confirm=bool(confirm), **given)['id']}"
    try:
        _follow(server, path, progress, confirm)
    except (Unreachable, StoreError):
        raise
    except BaseException:
        # As it would here, an interruption or a no ends the run.
        with suppress(MoorageError):
            server.post(f"{path}/answer", go=False)
        raise
    run = _patiently(server, path)
    if run["state"] != "done":
        gone = MoorageError(f"the server {run['server']} died during the run; see `moorage reconciler status`")
        raise error_of(run["error"]) if run["error"] else gone
    result: Json = _patiently(server, f"{path}/result")
    return result


def _follow(server: Transport, path: str, progress: Progress, confirm: Callable[[Json], bool] | None) -> None:
    offset, plan = 0, dict[str, Any]()
    while True:
        found = _patiently(server, f"{path}/events", offset=offset, timeout=LONG_POLL)
        for event in found["items"]:
            if event["event"] == "planned":
                progress.planned(plan := _patiently(server, f"{path}/result", of="plan"))
            elif event["event"] == "waiting":
                progress.waiting(event["reasons"])
            elif event["event"] == "began":
                progress.began(_entry(event["step"]).step)
            elif event["event"] == "ended":
                progress.ended(_entry(event["step"]))
        offset = found["next"]
        if found["state"] == "asking" and confirm and plan:
            if not confirm(plan):
                raise refusal("nothing was changed")
            server.post(f"{path}/answer", go=True)
            confirm = None
        elif found["state"] not in _LIVE and not found["items"]:
            return


def _patiently(server: Transport, path: str, **query: Any) -> Any:
    """The run goes on while a server restarts, or another takes its place."""
    deadline = time.monotonic() + LONG_POLL + _PATIENCE
    while True:
        try:
            return server.get(path, **query)
        except (Unreachable, StoreError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _entry(shown: Json) -> Entry:
    names = {key: shown.get(key, "") for key in ("component", "host", "action", "summary", "diff")}
    return Entry(Step(name=shown["task"], **names), shown["state"], shown.get("reason", ""), shown.get("output", ""))
