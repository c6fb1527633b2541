"""What all code on a host shares: failing, waiting, and knowing whether systemd is there."""

from __future__ import annotations

import os
import time
from typing import Iterator


class Failure(Exception):
    """A call failed in a way that its message explains. `output` is what a program printed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output[-65536:]


def pauses(first: float, longest: float, growth: float = 2) -> Iterator[float]:
    """Pauses that grow up to `longest`, without end. Hosts are not sent `base/backoff.py`, the controller's own."""
    pause = first
    while True:
        yield pause
        pause = min(pause * growth, longest)


def polling(timeout: float, longest: float = 0.5) -> Iterator[None]:
    """Yield at once, then ever more slowly until the time is up."""
    deadline = time.monotonic() + timeout
    backoff = pauses(0.01, longest, 1.5)
    yield
    while time.monotonic() < deadline:
        time.sleep(next(backoff))
        yield


def require_root(to_do: str) -> None:
    if os.geteuid():
        raise Failure(f"only root can {to_do}; set 'sudo: true' on the host")


def has_systemd() -> bool:
    """Whether systemd runs this host and we may use it."""
    return os.geteuid() == 0 and os.path.isdir("/run/systemd/system")
