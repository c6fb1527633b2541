"""What the hooks of `connect` are called with."""

from typing import NamedTuple


class Exchange(NamedTuple):
    """One HTTP request. `status` is None if no reply came, and `seconds` runs until the reply's headers."""

    service: str
    method: str
    path: str
    status: int | None
    seconds: float
    request_id: str


class Progress(NamedTuple):
    """How far a transfer has got, in bytes. For a wait, `total` is None."""

    what: str
    done: int = 0
    total: int | None = None
