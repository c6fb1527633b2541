"""What is asked of a host, and what it answers."""

from collections.abc import Callable
from contextlib import ExitStack
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, NamedTuple, ParamSpec

from msgspec import Struct

from moorage.base.host import Host

if TYPE_CHECKING:
    from moorage.hosts.remote.context import Context

P = ParamSpec("P")


class Call(Struct, frozen=True):
    """`function` is `MODULE:NAME` in a `remote` package. `args` are JSON data, and may hold secrets."""

    function: str
    args: dict[str, Any] = {}
    timeout: float = 120.0
    here: bool = False
    """Whether it is about the host, but runs in this process, and its function may be in any module."""
    modules: tuple[str, ...] = ()
    """Remote modules that the function will import by name. The host has to ask for any that is not named here."""
    supply: Callable[[str], bytes] | None = None
    """Answers the function's `context.fetch`. Equal calls must have equal ones."""
    independent: bool = False
    """Whether it runs `here`, and may do so at the same time as any other call of its batch."""

    def is_of(self, function: Callable[..., object]) -> bool:
        return self.function == _name_of(function)

    def __repr__(self) -> str:
        return f"Call({self.function})"


def host_call(function: "Callable[Concatenate[Context, P], object]", timeout: float = 120) -> Callable[P, Call]:
    """Give the result the function's arguments, by name, to get the call that runs it on a host."""
    return _binder(function, timeout, here=False)


def controller_call(function: "Callable[Concatenate[Here, P], object]") -> Callable[P, Call]:
    """As `host_call`, for a function that runs in this process."""
    return _binder(function, 120, here=True)


def independent_call(function: "Callable[Concatenate[Here, P], object]") -> Callable[P, Call]:
    """As `controller_call`, for a function that needs no order among the other calls to its cloud."""
    return _binder(function, 120, here=True, independent=True)


def _binder(
    function: Callable[..., object], timeout: float, *, here: bool, independent: bool = False
) -> Callable[..., Call]:
    def bind(**arguments: Any) -> Call:
        return Call(_name_of(function), arguments, timeout, here, independent=independent)

    return bind


def _name_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__name__}"


class Request(Struct, frozen=True):
    """A call in a batch. After one fails, the rest of its lane, if it has one, is skipped."""

    call: Call
    doing: str
    lane: str = ""
    writes: bool = False


class Trouble(Enum):
    """Why a host was lost, or has refused the store."""

    SSH = "ssh"
    SUDO = "sudo"
    PYTHON = "python"
    INTERRUPTED = "interrupted"
    """Ctrl-C came during a call, which the host goes on with."""
    CLAIMED = "claimed"
    SUPERSEDED = "superseded"
    """Another store has claimed the host, or `recover` has taken it from this very store."""


REFUSALS = (Trouble.CLAIMED, Trouble.SUPERSEDED)


class Reply(Struct, frozen=True):
    """With `lost`, the host stopped answering, and the call may or may not have taken effect."""

    state: Literal["done", "failed", "skipped", "lost"]
    value: Any = None
    error: str = ""
    output: str = ""
    trouble: Trouble = Trouble.SSH
    last_fence: int = 0
    """Of the last run that the host has seen from this store, or from a copy of it."""


class Here(NamedTuple):
    """What a call that runs in this process is given first. All of it lasts for one run."""

    base: Path
    answers: Callable[[str, Host, Call], Reply]
    """Makes one call on a host, with little patience, and with no harm done if it is silent."""
    memory: dict[str, Any]
    cleanup: ExitStack


class Claim(Struct, frozen=True):
    """Who is asking. Without a fence, it only looks."""

    store: str = ""
    fence: int = 0
    accept: bool = False
    recovering: bool = False
    """Whether the store takes the place of the one that has the host, which the host refuses from then on."""
