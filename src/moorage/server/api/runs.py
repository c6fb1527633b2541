"""Runs, which reach the hosts, rolling reboots, and the reconciler."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from moorage.base.errors import Absent, Fault, Stale, refusal
from moorage.results.api import Page
from moorage.results.reboots import RebootReport
from moorage.results.runs import (
    Applied,
    ReconcilerStatus,
    RunEvents,
    ShownPlan,
    ShownRun,
    ShownStep,
    SiteStatus,
    StatusItem,
)
from moorage.server.background.execution import Execution
from moorage.server.background.runs import (
    ASKING,
    RUNNING,
    RunResult,
    StoredRun,
    events_of,
    is_live,
    plan_of,
    result_of,
    runs,
    shown_run,
    state_of,
)
from moorage.server.web.paging import Limit, Paged, page
from moorage.server.web.routes import ADMINS, OPERATORS, READERS, Call, Fields, Name, Number, Wait, route
from moorage.server.web.uploads import LARGEST_UPLOAD, Upload
from moorage.site import holds
from moorage.site.workspace import Json
from moorage.store.leases import Busy
from moorage.store.sections import ANSWERS
from moorage.store.store import Edits
from moorage.store.tokens import ADMIN, Token

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Part = Literal["plan", "result"]

_MOST_AT_ONCE, _KEPT_FOR_ADMINS = 16, 4
_NARROWING = {"hosts", "labels", "components", "failed"}
_REACHING = {"parallel", "patience", "accept_store", "forget"}
_ACTING = {"allow_destroy", "timeout", "confirm", "expect"}
_KINDS = {
    "status": (READERS, _NARROWING | _REACHING),
    "plan": (OPERATORS, _NARROWING | _REACHING | {"files", "revision"}),
    "apply": (OPERATORS, _NARROWING | _REACHING | _ACTING | {"files", "revision", "if_revision"}),
    "destroy": (ADMINS, _REACHING | _ACTING),
}


class RunOrder(Fields, frozen=True):
    """A run to start. With neither files nor a revision, it is for the newest revision."""

    kind: Literal["plan", "apply", "status", "destroy"]
    files: Upload | None = None
    revision: Number | None = None
    if_revision: Number | None = None
    expect: Name | None = None
    allow_destroy: bool | tuple[Name, ...] = False
    confirm: Annotated[bool, Meta(description="Show the plan, and wait for an answer")] = False
    hosts: tuple[Name, ...] = ()
    labels: tuple[Name, ...] = ()
    components: tuple[Name, ...] = ()
    failed: bool = False
    forget: tuple[Name, ...] = ()
    accept_store: bool = False
    parallel: Annotated[int, Meta(ge=1, le=1024)] | None = None
    patience: Seconds | None = None
    timeout: Seconds | None = None


class RunFilter(Paged, frozen=True, kw_only=True):
    kind: Name | None = None


class Waiting(Fields, frozen=True):
    timeout: Wait = 0


class Which(Fields, frozen=True):
    of: Part = "result"


class StepFilter(Paged, frozen=True, kw_only=True):
    of: Part | None = None
    state: Name | None = None
    host: Name | None = None
    component: Name | None = None
    destroys: bool | None = None


class Following(Waiting, frozen=True):
    offset: Number = 0
    limit: Limit = 1000


class Answer(Fields, frozen=True):
    go: bool


def _permitted_options(call: Call) -> Json:
    """The options that were given, if they fit the kind of run and the caller's role."""
    body = call.body
    roles, known = _KINDS[body.kind]
    call.require(roles, f"start a run of the kind {body.kind}")
    options = {
        key: it for key, it in asdict(body).items() if key != "kind" and not (it is None or it is False or it == ())
    }
    for name in sorted(options.keys() - known):
        raise refusal(f"a run of the kind {body.kind} takes no '{name}'", "leave it out")
    for name in sorted(options.keys() & {"files", "forget", "accept_store"}):
        call.require(
            ADMINS, f"give '{name}'" if name != "files" else "send files; name a stored revision with --revision"
        )
    if body.files and body.revision is not None:
        raise refusal("a run is for files or for a stored revision", "give one of the two")
    return options


def _most_runs(kind: str, token: Token) -> int:
    """How many runs may be under way. `status` leaves room for runs that act, and all leave room for an admin's."""
    most = _MOST_AT_ONCE // 2 if kind == "status" else _MOST_AT_ONCE
    return most + _KEPT_FOR_ADMINS if token.role == ADMIN else most


@route("POST", "/v1/runs", READERS, body=RunOrder, status=202, largest=LARGEST_UPLOAD, gives=ShownRun)
def start_run(call: Call) -> ShownRun:
    """Begin a plan, an apply, a look at what runs, or the site's destruction."""
    body = call.body
    runtime = call.runtime
    options = _permitted_options(call)
    if not body.files:
        revision = call.views(body.revision).revision
        # Applying an old revision brings back what it runs, just as reverting to it does.
        call.workspace.vet(call.state.head, revision)
    if len(runtime.threads) > _most_runs(body.kind, call.token) or runtime.stopping.is_set():
        raise Busy("this server has too many runs under way, or is stopping; try again later")
    usual = call.runtime.options
    options = {"parallel": usual.parallel, "patience": usual.patience} | options
    execution = Execution(runtime, call.workspace, body.kind, options.pop("files", None), options)
    runtime.spawn(execution.run)
    call.headers["location"] = f"/v1/runs/{execution.recorder.id}"
    return shown_run(execution.recorder.first)


@route("GET", "/v1/runs", READERS, query=RunFilter, gives=Page[ShownRun])
def list_runs(call: Call) -> Page[ShownRun]:
    """The last runs, the newest first."""
    found = [shown_run(run) for run in runs(call.runtime.store).newest_first() if call.query.kind in (None, run.kind)]
    return page(found, call.query)


def _run(call: Call) -> StoredRun:
    return runs(call.runtime.store).get(call.path["id"])


def _has_ended_or_asks(run: StoredRun) -> bool:
    return not is_live(run) or run.state == ASKING


@route("GET", "/v1/runs/{id}", READERS, query=Waiting, gives=ShownRun)
async def get_run(call: Call) -> ShownRun:
    """A run. With a timeout, once it has ended or asks."""
    return shown_run(await call.runtime.until(lambda: _run(call), _has_ended_or_asks, call.query.timeout))


def _part(run: StoredRun, name: Part) -> RunResult:
    found = plan_of(run) if name == "plan" else result_of(run)
    if found is None:
        raise Absent(Fault(None, f"the run has no {name}", f"its state is {state_of(run)}"))
    return found


@route("GET", "/v1/runs/{id}/result", READERS, query=Which, gives=(ShownPlan, Applied, SiteStatus))
def get_result(call: Call) -> RunResult:
    """All that a run gave, or the plan that it showed first."""
    return _part(_run(call), call.query.of)


@route(
    "GET",
    "/v1/runs/{id}/steps",
    READERS,
    query=StepFilter,
    gives=(Page[ShownStep], Page[StatusItem]),
)
def list_steps(call: Call) -> Page[ShownStep] | Page[StatusItem]:
    """The steps of a run's result or, until it has one, of its plan."""
    run = _run(call)
    query = call.query
    part = _part(run, query.of) if query.of else result_of(run) or plan_of(run)
    if isinstance(part, SiteStatus):
        return page([item for item in part.items_ if _is_chosen(item, query)], query)
    return page([step for step in (part.steps if part else ()) if _is_chosen(step, query)], query)


def _is_chosen(step: ShownStep | StatusItem, query: StepFilter) -> bool:
    destroys = isinstance(step, ShownStep) and bool(step.destroys)
    return (
        query.state in (None, step.state)
        and query.host in (None, step.host)
        and query.component in (None, step.component)
        and query.destroys in (None, destroys)
    )


@route("GET", "/v1/runs/{id}/events", READERS, query=Following, gives=RunEvents)
async def follow_run(call: Call) -> RunEvents:
    """What has happened in a run, from an offset on. With a timeout, once there is something."""
    query = call.query
    first_state = None

    def read() -> tuple[RunEvents, bool]:
        """The events, and whether there is news to answer with."""
        nonlocal first_state
        run = _run(call)
        events = events_of(run, query.offset, query.limit)
        state = state_of(run)
        first_state = first_state or state
        asks = run.state == ASKING and run.id not in call.runtime.store.ledger(ANSWERS)
        news = bool(events) or not is_live(run) or asks or state != first_state
        return RunEvents(items_=events, next=query.offset + len(events), state=state), news

    found, _ = await call.runtime.until(read, lambda answer: answer[1], query.timeout)
    return found


@route("POST", "/v1/runs/{id}/answer", OPERATORS, body=Answer, controls=True, gives=ShownRun)
def answer_run(call: Call) -> ShownRun:
    """Let a run that asks go on, or stop any run before its next step."""
    run = _run(call)
    if not (state_of(run) == ASKING if call.body.go else is_live(run)):
        raise Stale(Fault(None, f"the run is not waiting for that: its state is {state_of(run)}"))
    if call.body.go and run.author != call.token.author:
        call.require(ADMINS, "approve another's run")
    store = call.runtime.store
    edits: Edits = {ANSWERS: {run.id: call.body.go}}
    # The run holds its revision when it ends, but its server may die before that.
    if not call.body.go and run.kind == "apply" and run.state == RUNNING:
        edits = {**edits, **holds.stopped(store, call.state.head.number, {})}
    store.record(edits)
    return shown_run(run)


@route("GET", "/v1/reboot", READERS, gives=RebootReport)
def get_reboot(call: Call) -> RebootReport:
    """How far the last rolling reboot has come, host by host."""
    return call.site.reboot_status()


@route("POST", "/v1/reboot/pause", OPERATORS, controls=True, gives=RebootReport)
def pause_reboot(call: Call) -> RebootReport:
    """Let the hosts that are down come back, and begin no other until the reboot is resumed."""
    return call.site.pause_reboot()


@route("POST", "/v1/reboot/stop", OPERATORS, controls=True, gives=RebootReport)
def stop_reboot(call: Call) -> RebootReport:
    """Let the hosts that are down come back, and end the reboot."""
    return call.site.stop_reboot()


@route("GET", "/v1/reconciler", READERS, gives=ReconcilerStatus)
def get_reconciler(call: Call) -> ReconcilerStatus:
    """What the reconciler is doing, and what it has left."""
    return call.site.reconciler()


@route("POST", "/v1/reconciler/pause", OPERATORS, controls=True, gives=ReconcilerStatus)
def pause_reconciler(call: Call) -> ReconcilerStatus:
    """Let the reconciler end the steps under way, and begin no other."""
    return call.site.pause_reconciler()


@route("POST", "/v1/reconciler/resume", OPERATORS, gives=ReconcilerStatus)
def resume_reconciler(call: Call) -> ReconcilerStatus:
    """End a pause, and have the reconciler look at once."""
    return call.site.resume_reconciler()
