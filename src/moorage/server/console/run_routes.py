"""A run's steps by stage, while it goes on and afterwards."""

from typing import NamedTuple

from moorage.engine.protocol import STORE
from moorage.results.api import Page
from moorage.results.runs import ShownStep, SiteStatus
from moorage.server.background.runs import ERROR, StoredRun, events_of, is_live, plan_of, result_of, runs, shown_run
from moorage.server.console import stages
from moorage.server.console.results import RunStages, ShownTarget
from moorage.server.console.status_routes import Staged
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, route


class _SoFar(NamedTuple):
    """A run, with its result or as much of one as is known."""

    run: StoredRun
    steps: list[ShownStep]
    waiting: list[str]
    warnings: list[str]


def _so_far(call: Call) -> _SoFar:
    run = runs(call.runtime.store).get(call.path["id"])
    if result := result_of(run):
        steps = [] if isinstance(result, SiteStatus) else result.steps
        return _SoFar(run, steps, result.waiting, result.warnings)
    plan = plan_of(run)
    events = events_of(run, 0, run.events)
    live = is_live(run)
    steps = stages.steps_so_far(plan.steps if plan else [], events, live=live)
    return _SoFar(run, steps, stages.awaited(events) if live else [], plan.warnings if plan else [])


def _overtaking(call: Call, plan: StoredRun) -> str | None:
    for run in runs(call.runtime.store).newest_first():
        applies = run.kind == "apply" and run.state != ERROR
        reconciled = run.kind == "reconcile" and (run.summary or {}).get("changed")
        if run.id > plan.id and (applies or reconciled):
            return run.id
    return None


@route("GET", "/v1/runs/{id}/stages", READERS, gives=RunStages)
def get_stages(call: Call) -> RunStages:
    """A run, with how many of its steps are in each stage now, on how many hosts."""
    known = _so_far(call)
    run = shown_run(known.run)
    if run.summary:
        run.summary = {key: value for key, value in run.summary.items() if type(value) is not list}
    return RunStages(
        run=run,
        overtaken=_overtaking(call, known.run) if run.kind == "plan" else None,
        steps=stages.counts(known.steps),
        hosts=len({step.host for step in known.steps if step.state != "failed"} - {STORE}),
        waiting=stages.first_few(known.waiting),
        warnings=stages.first_few(known.warnings),
    )


@route("GET", "/v1/runs/{id}/stages/steps", READERS, query=Staged, gives=Page[ShownStep])
def list_staged_steps(call: Call) -> Page[ShownStep]:
    """A run's steps of some stages, by host."""
    return page(stages.by_host(_so_far(call).steps, call.query.stage.split(",")), call.query)


@route("GET", "/v1/runs/{id}/stages/targets", READERS, query=Paged, gives=Page[ShownTarget])
def list_targets(call: Call) -> Page[ShownTarget]:
    """What a run would destroy with the steps that have not run."""
    return page(stages.targets(_so_far(call).steps), call.query)
