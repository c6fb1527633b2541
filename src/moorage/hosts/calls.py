"""What is asked of a host, and what it answers."""

from typing import Any, Literal

from msgspec import Struct


class Call(Struct, frozen=True):
    """`function` is `MODULE:NAME` in a `remote` package. `args` are JSON data, and may hold secrets."""

    function: str
    args: dict[str, Any] = {}
    timeout: float = 120.0

    def __repr__(self) -> str:
        return f"Call({self.function})"


class Request(Struct, frozen=True):
    """A call in a batch. After one fails, the rest of its lane, if it has one, is skipped."""

    call: Call
    doing: str
    lane: str = ""
    writes: bool = False


class Reply(Struct, frozen=True):
    """With `lost`, the host stopped answering, and the call may or may not have taken effect."""

    state: Literal["done", "failed", "skipped", "lost"]
    value: Any = None
    error: str = ""
    output: str = ""


class Claim(Struct, frozen=True):
    """Who is asking. Without a fence, it only looks."""

    store: str = ""
    fence: int = 0
    accept: bool = False
