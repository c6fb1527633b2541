"""The results of `plan`, `apply`, `destroy` and `status`, and what a server tells of its runs."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.results import Time
from moorage.results.health import HealthCheck, HealthLevel
from moorage.results.problems import Problem
from moorage.results.provenance import Override

StepState = Literal["ready", "deferred", "blocked", "running", "changed", "unchanged", "failed"]
RunKind = Literal["plan", "apply", "status", "destroy", "reconcile"]
RunState = Literal["queued", "asking", "running", "done", "error", "interrupted"]
RunOutcome = Literal["done", "unfinished", "failed", "refused", "interrupted"]
ReconcilerActivity = Literal["idle", "running", "failing", "held", "paused", "absent"]


class ShownStep(Result, schema_name="Step"):
    component: str
    host: str
    task: str
    action: str
    state: StepState
    summary: str = ""
    diff: str = ""
    reason: str = ""
    code: str = ""
    output: str = ""
    destroys: str = ""


class Remarks(Result):
    waiting: list[str]
    warnings: list[str]


class ShownPlan(Remarks, schema_name="Plan"):
    hash: str
    steps: list[ShownStep]
    overrides: list[Override]


class Applied(Remarks):
    """What an apply or a destruction did, with how many of its steps ended in each state."""

    revision: int
    changed: int
    failed: int
    blocked: int
    deferred: int
    steps: list[ShownStep]


class StatusItem(Result):
    component: str
    host: str
    name: str
    state: str
    detail: str


class SiteStatus(Remarks, schema_name="Status"):
    """What runs. `drifted` counts the steps that are due, and `unreachable` says why, by host.

    `health` is the worst level among the `checks`.
    """

    revision: int
    drifted: int
    items_: list[StatusItem]
    unreachable: dict[str, str]
    health: HealthLevel
    checks: list[HealthCheck]


class ShownRun(Result, schema_name="Run"):
    """A run on a server. `summary` is its result, or until it has one its plan, without the steps.

    One that has ended has an `outcome`. `retries` counts the reconciler's tries after a failure that it stands for.
    """

    id: str
    kind: RunKind
    author: str
    server: str
    state: RunState
    revision: int | None
    began: Time
    ended: Time | None
    events: int
    summary: dict[str, Any] | None
    error: Problem | None
    outcome: RunOutcome | UnsetType = UNSET
    retries: int = 0


class RunEvent(Result, schema_name="Event"):
    """One thing that happened in a run. `began` and `ended` have a `step`, and `waiting` has `reasons`."""

    event: Literal["planned", "began", "ended", "waiting"]
    step: ShownStep | UnsetType = UNSET
    reasons: Sequence[str] = ()


class RunEvents(Result, schema_name="Events"):
    """Some of a run's events. `next` is the offset to go on from."""

    items_: list[RunEvent]
    next: int
    state: RunState


class ReconcilerPause(Result, schema_name="Pause"):
    by: str
    time: Time


class ReconcilerStatus(Result, schema_name="Reconciler"):
    """The reconciler. `applied` is the newest revision that the whole site was seen to match; `left` counts steps."""

    revision: int
    state: ReconcilerActivity
    held: list[int]
    paused: ReconcilerPause | None
    server: str | None
    checked: Time | None
    next: Time | None
    applied: int | None
    error: str
    run: str | None
    left: dict[str, int]
    waiting: list[str]
