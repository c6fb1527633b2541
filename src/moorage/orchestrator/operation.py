"""An operation: one write of the orchestrator, with the conditions on which it ends. Any process can judge it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.planning.steps import PREPARING
from moorage.ceph.planning.subjects import OfCluster, OfErasure, OfSetup, OfUpgrade
from moorage.engine.protocol import Step, StepId
from moorage.engine.schedule import BLOCKED, DEFERRED, FAILED, READY, Entry
from moorage.orchestrator.conditions.base import Condition, Suspended, World
from moorage.orchestrator.errors import OrchestratorError

_LAST_LINES = 12
_MOST_CAUSES = 8
_STORED = 0.1
"""The part of an operation that is done once it is stored."""
_AFTER_A_FAILURE = "Fix that, then repeat the command. Meanwhile `apply` and `orch resume` retry what was stored."

Setback = Literal["failing", "paused", "failed", "superseded"]
"""Why an operation has an error. The first two may pass: a step is tried again, and what is paused may be resumed."""


class Operation(Struct, frozen=True):
    """One write: its result and its end conditions. It gets its id and origin when it is stored."""

    result: Any
    conditions: Sequence[Condition] = ()

    id: str = ""
    name: str = ""
    """The method of the interface that asked for it."""
    title: str = ""
    """What was asked, in words."""
    author: str = ""
    time: str = ""
    server: str = ""
    """The server that took it, if one did."""

    effective: bool = False
    error: str = ""
    setback: Setback | None = None
    failed_steps: Sequence[StepId] = ()
    """It is failing for as long as one of these is still to be done."""
    fraction: float = _STORED
    message: str = "stored"
    most_left: int = 1
    """The most things that it has been seen to wait for at once, from which `fraction` follows."""

    @property
    def is_open(self) -> bool:
        return not (self.effective or self.error)

    @property
    def is_settled(self) -> bool:
        """Whether its outcome is final. One whose error may pass is judged again, and may yet become effective."""
        return not self.is_open and self.setback not in ("failing", "paused")

    @property
    def hosts(self) -> set[str]:
        return {host for condition in self.conditions for host in condition.needed_hosts()}

    def left(self, world: World) -> list[str]:
        return [what for condition in self.conditions for what in condition.left(world)]

    def stands(self, world: World) -> bool:
        return all(condition.stands(world) for condition in self.conditions)


def together(result: Any, operations: Iterable[Operation], title: str = "") -> Operation:
    return Operation(result, [condition for operation in operations for condition in operation.conditions], title=title)


def judged(operation: Operation, world: World, entries: list[Entry]) -> Operation:
    """The operation as it stands in this world. `entries` are the steps that have failed, and those that are left."""
    if not operation.stands(world):
        return _set_back(operation, "superseded", "a later write has superseded this one")
    if hindered := hindered_by(operation, entries):
        return hindered
    if operation.setback == "failing" and any(entry.step.id in operation.failed_steps for entry in entries):
        return operation
    steps = map(_described, _needed(operation, entries, READY, DEFERRED))
    try:
        left = list(dict.fromkeys([*operation.left(world), *steps]))
    except OrchestratorError as error:
        return _set_back(operation, "paused" if isinstance(error, Suspended) else "failed", str(error))
    most_left = max(operation.most_left, len(left))
    return replace(
        operation,
        effective=not left,
        error="",
        setback=None,
        failed_steps=(),
        fraction=max(operation.fraction, 1 - (1 - _STORED) * len(left) / most_left),
        message=f"waiting for: {listing(left, 3)}" if left else "done",
        most_left=most_left,
    )


def hindered_by(operation: Operation, entries: list[Entry]) -> Operation | None:
    """The operation with its error, if it needs one of these steps that has failed or is blocked."""
    if not (causes := first_causes(obstacles(operation, entries))):
        return None
    failed = [entry.step for entry in _needed(operation, entries, FAILED)]
    spent = any(condition.is_tried_once(step) for condition in operation.conditions for step in failed)
    return replace(
        operation,
        error=f"{causes}\n{_AFTER_A_FAILURE}",
        message=causes,
        setback="failed" if spent else "failing",
        failed_steps=[step.id for step in failed],
    )


def _set_back(operation: Operation, setback: Setback, cause: str) -> Operation:
    return replace(operation, error=cause, message=cause, setback=setback, failed_steps=())


def obstacles(operation: Operation, entries: Iterable[Entry]) -> list[str]:
    """The steps that the operation needs, and that have failed or are blocked."""
    return [
        "\n    | ".join([f"cannot {_described(entry)}", *entry.output.splitlines()[-_LAST_LINES:]])
        for entry in _needed(operation, entries, FAILED, BLOCKED)
    ]


def first_causes(causes: list[str]) -> str:
    """One cause a line. Hundreds of hosts may each have one."""
    more = len(causes) - _MOST_CAUSES
    return "\n".join([*causes[:_MOST_CAUSES], f"and {more} more"] if more > 0 else causes)


def _needed(operation: Operation, entries: Iterable[Entry], *states: str) -> Iterator[Entry]:
    hosts = operation.hosts
    for entry in (entry for entry in entries if entry.state in states):
        step = entry.step
        for_everything = isinstance(step.subject, OfCluster) or (step.host in hosts and _prepares_its_host(step))
        if for_everything or any(condition.concerns(step) for condition in operation.conditions):
            yield entry


def _prepares_its_host(step: Step) -> bool:
    """Whether a step prepares its host. A failure to observe the host counts too, and has no component."""
    installs_upgrade = isinstance(step.subject, OfUpgrade) and step.lane == PREPARING
    return not step.component or isinstance(step.subject, OfSetup) or installs_upgrade


def _described(entry: Entry) -> str:
    step = entry.step
    name = step.subject.path if isinstance(step.subject, OfErasure) else step.name
    preposition = {"connect": "to", "look": "at"}.get(step.action, "on")
    what = " ".join(filter(None, (step.action, name, step.host and f"{preposition} {step.host}")))
    return f"{what}: {entry.reason}" if entry.reason else what
