"""An operation: one write of the orchestrator, with the conditions on which it ends. Any process can judge it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.planning.steps import PREPARING
from moorage.ceph.planning.subjects import OfCluster, OfSetup, OfUpgrade
from moorage.engine.protocol import Step
from moorage.engine.schedule import BLOCKED, DEFERRED, FAILED, READY, Entry
from moorage.orchestrator.conditions.base import Condition, World
from moorage.orchestrator.errors import OrchestratorError

_LAST_LINES = 12
_STORED = 0.1
"""The part of an operation that is done once it is stored."""
_AFTER_A_FAILURE = "Fix that, then repeat the command. Meanwhile `apply` and `orch resume` retry what was stored."


class Operation(Struct, frozen=True):
    """One write: its result and its end conditions. It gets its id and origin when it is stored."""

    result: Any
    conditions: Sequence[Condition] = ()

    id: str = ""
    name: str = ""
    """The method of the interface that asked for it."""
    author: str = ""
    time: str = ""
    server: str = ""
    """The server that took it, if one did."""

    effective: bool = False
    error: str = ""
    fraction: float = _STORED
    message: str = "stored"
    most_left: int = 1
    """The most things that it has been seen to wait for at once, from which `fraction` follows."""

    @property
    def is_open(self) -> bool:
        return not (self.effective or self.error)

    @property
    def hosts(self) -> set[str]:
        return {host for condition in self.conditions for host in condition.needed_hosts()}

    def left(self, world: World) -> list[str]:
        return [what for condition in self.conditions for what in condition.left(world)]

    def stands(self, world: World) -> bool:
        return all(condition.stands(world) for condition in self.conditions)


def together(result: Any, operations: Iterable[Operation]) -> Operation:
    return Operation(result, [condition for operation in operations for condition in operation.conditions])


def judged(operation: Operation, world: World, entries: list[Entry]) -> Operation:
    """The operation as it stands in this world. `entries` are the steps that have failed, and those that are left."""
    try:
        left = _remaining(operation, world, entries)
    except OrchestratorError as error:
        return replace(operation, error=str(error), message=str(error))
    most_left = max(operation.most_left, len(left))
    fraction = max(operation.fraction, 1 - (1 - _STORED) * len(left) / most_left)
    message = f"waiting for: {listing(left, 3)}" if left else "done"
    return replace(operation, effective=not left, fraction=fraction, message=message, most_left=most_left)


def _remaining(operation: Operation, world: World, entries: list[Entry]) -> list[str]:
    if not operation.stands(world):
        raise OrchestratorError("a later write has superseded this one")
    if found := obstacles(operation, entries):
        raise OrchestratorError("\n".join([*found, _AFTER_A_FAILURE]))
    steps = map(_described, _needed(operation, entries, READY, DEFERRED))
    return list(dict.fromkeys([*operation.left(world), *steps]))


def obstacles(operation: Operation, entries: Iterable[Entry]) -> list[str]:
    """The steps that the operation needs, and that have failed or are blocked."""
    return [
        "\n    | ".join([f"cannot {_described(entry)}", *entry.output.splitlines()[-_LAST_LINES:]])
        for entry in _needed(operation, entries, FAILED, BLOCKED)
    ]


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
    what = " ".join(filter(None, (step.action, step.name, step.host and f"on {step.host}")))
    return f"{what}: {entry.reason}" if entry.reason else what
