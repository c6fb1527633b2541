"""What the last run failed at. A look at the hosts shows such a step only as one that is due."""

from dataclasses import replace

from moorage.base.results import extended, replaced
from moorage.engine.status import EXPLAINED
from moorage.results.runs import Applied, ShownStep
from moorage.results.status import SeenUnit
from moorage.server.background.runs import StoredRun, result_of, runs
from moorage.server.console.results import FailedStep
from moorage.server.console.stages import id_of
from moorage.server.console.status import LastSurvey, is_sound
from moorage.store.store import Store


def last_failed_run(store: Store) -> StoredRun | None:
    """The newest run that acted and has a result, if a step of it failed."""
    ended = (run for run in runs(store).newest_first() if run.kind in ("apply", "reconcile") and run.result)
    last = next(ended, None)
    return last if last and (last.summary or {}).get("failed") else None


def with_failures(survey: LastSurvey, run: StoredRun | None) -> LastSurvey:
    """The survey, with the steps that failed in this run and are still due, and their units, shown as failed.

    Those that the failures held up are not shown as ready.
    """
    if not run or not isinstance(result := result_of(run), Applied):
        return survey
    due = {id_of(step) for step in survey.steps if step.state == "ready"}
    failed = {id_of(step): step for step in result.steps if step.state == "failed" and id_of(step) in due}

    stopped = {step.component for step in failed.values()}
    deferred = (step for step in result.steps if step.state == "deferred" and step.component in stopped)
    held = {id_of(step): step for step in deferred if id_of(step) in due}

    def step_with(step: ShownStep) -> ShownStep:
        return failed.get(id_of(step)) or held.get(id_of(step)) or step

    def unit_with(unit: SeenUnit) -> SeenUnit:
        step = failed.get((unit.service, unit.host, unit.name)) or failed.get((unit.kind, unit.host, unit.name))
        return _failed_unit(unit, step) if step else unit

    return replace(
        survey,
        steps=list(map(step_with, survey.steps)),
        units=list(map(unit_with, survey.units)),
        failures=[extended(FailedStep, step, run=run.id) for step in failed.values()],
    )


def _failed_unit(unit: SeenUnit, step: ShownStep) -> SeenUnit:
    """A daemon that could not be stopped still runs, and keeps its state."""
    state = unit.state if is_sound(unit) or unit.state in EXPLAINED else "failed"
    return replaced(unit, state=state, detail=f"cannot {step.action}: {step.reason}")
