"""Following a run on a server as if it were here."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from moorage.base.errors import MoorageError, refusal
from moorage.base.results import from_json
from moorage.client.transport import LONG_POLL, Json, Transport, Unreachable, error_of
from moorage.engine.protocol import Step
from moorage.engine.reasons import Failure, LeftRunning
from moorage.engine.schedule import Entry
from moorage.reconcile.progress import Progress
from moorage.results.runs import RunEvent, RunEvents, ShownPlan, ShownRun, ShownStep
from moorage.store.driver import StoreError

_LIVE = ("queued", "asking", "running")
_PATIENCE = 30


def perform(server: Transport, kind: str, options: Json) -> Any:
    """Start a run, follow it to its end, and return its result as decoded JSON."""
    progress = options.pop("progress", None) or Progress()
    confirm = options.pop("confirm", None)
    lists = {name: [it] for name, it in options.items() if isinstance(it, str) and name != "expect"}
    given = {name: it for name, it in (options | lists).items() if it is not None}
    started = from_json(ShownRun, server.post("/v1/runs", kind=kind, confirm=bool(confirm), **given))
    path = f"/v1/runs/{started.id}"
    try:
        _follow(server, path, progress, confirm)
    except (Unreachable, StoreError):
        raise
    except BaseException:
        # As it would here, an interruption or a no ends the run.
        with suppress(MoorageError):
            server.post(f"{path}/answer", go=False)
        raise
    run = from_json(ShownRun, _patiently(server, path))
    if run.state == "done":
        return _patiently(server, f"{path}/result")
    if run.error:
        raise error_of(run.error)
    raise MoorageError(f"the server {run.server} died during the run; see `moorage reconciler status`")


def _follow(server: Transport, path: str, progress: Progress, confirm: Callable[[ShownPlan], bool] | None) -> None:
    offset = 0
    plan: ShownPlan | None = None
    while True:
        found = from_json(RunEvents, _patiently(server, f"{path}/events", offset=offset, timeout=LONG_POLL))
        for event in found.items_:
            if event.event == "planned":
                plan = from_json(ShownPlan, _patiently(server, f"{path}/result", of="plan"))
                progress.planned(plan)
            else:
                _pass_on(event, progress)
        offset = found.next
        if found.state == "asking" and confirm and plan:
            if not confirm(plan):
                raise refusal("nothing was changed")
            server.post(f"{path}/answer", go=True)
            confirm = None
        elif found.state not in _LIVE and not found.items_:
            return


def _pass_on(event: RunEvent, progress: Progress) -> None:
    match event.event, event.step:
        case "waiting", _:
            progress.waiting(list(event.reasons))
        case "began", ShownStep() as step:
            progress.began(_entry(step).step)
        case "ended", ShownStep() as step:
            progress.ended(_entry(step))


def _patiently(server: Transport, path: str, **query: Any) -> Any:
    """A GET that is retried, since the run goes on while a server restarts, or another takes its place."""
    deadline = time.monotonic() + LONG_POLL + _PATIENCE
    while True:
        try:
            return server.get(path, **query)
        except (Unreachable, StoreError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _entry(shown: ShownStep) -> Entry:
    step = Step(
        component=shown.component,
        host=shown.host,
        name=shown.task,
        action=shown.action,
        summary=shown.summary,
        diff=shown.diff,
    )
    failure = LeftRunning if shown.code == LeftRunning.code else Failure
    return Entry(step, shown.state, failure(shown.reason) if shown.reason else None, shown.output)
