"""Why a step is not taken now. Code decides by a reason's type; people read its text, and scripts its code."""

from typing import ClassVar

from msgspec import Struct

from moorage.base.errors import listing


class Reason(Struct, frozen=True):
    code: ClassVar[str]


# Why a step is deferred


class Wait(Reason, frozen=True):
    """The step is foreseen, but something else must happen first."""

    code = "waiting"
    what: str

    def __str__(self) -> str:
        return f"waits for {self.what}"


class Settling(Wait, frozen=True):
    """A wait that ends with time alone, so the run keeps polling."""


class After(Reason, frozen=True):
    """Other components, or steps of theirs, come first."""

    code = "after"
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"after {listing(self.names)}"


class LaneStopped(Reason, frozen=True):
    """An earlier step in the same lane has failed, or is blocked."""

    code = "earlier-step"
    step: str
    failed: bool

    def __str__(self) -> str:
        return f"{self.step} failed" if self.failed else f"{self.step} is blocked"


class SerialTurn(Reason, frozen=True):
    """Under `serial`, other hosts come first."""

    code = "serial"
    hosts: tuple[str, ...]

    def __str__(self) -> str:
        return f"serial: after {listing(self.hosts, 3)}"


class SerialStopped(Reason, frozen=True):
    """Under `serial`, the rollout has stopped: at a host where it failed, or else because one cannot be seen."""

    code = "serial-stopped"
    failed_on: str = ""

    def __str__(self) -> str:
        cause = f"it failed on {self.failed_on}" if self.failed_on else "one of its hosts cannot be seen"
        return f"serial: stopped, as {cause}"


# Why a step is blocked


class Obstacle(Reason, frozen=True):
    """The step cannot be done until a person acts. The cause includes the cure."""

    code = "obstacle"
    cause: str

    def __str__(self) -> str:
        return self.cause


class NeedsGrant(Reason, frozen=True):
    code = "needs-grant"
    target: str

    def __str__(self) -> str:
        return f"needs --allow-destroy {self.target}"


class Veto(Reason, frozen=True):
    """A component cannot spare the host that the step would take out of service."""

    code = "veto"
    component: str
    cause: str

    def __str__(self) -> str:
        return f"{self.component} cannot give it up: {self.cause}"


# Why a step has failed


class Failure(Reason, frozen=True):
    code = "failed"
    error: str

    def __str__(self) -> str:
        return self.error


class LeftRunning(Failure, frozen=True):
    """The run was interrupted, and the host goes on with the step."""

    code = "interrupted"


def wait_for(what: str | Wait) -> Wait | None:
    """A wait, unless `what` is empty."""
    if isinstance(what, Wait):
        return what
    return Wait(what) if what else None


def obstacle(cause: str) -> Obstacle | None:
    """An obstacle, unless `cause` is empty."""
    return Obstacle(cause) if cause else None
