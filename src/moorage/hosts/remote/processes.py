"""Knowing a process again, and finding the program that a dead helper left at work."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", 0) as file:
            return file.read()
    except OSError:
        return b""


def _stat(pid: int | str) -> list[str]:
    """The fields of a living process that follow its name."""
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].decode().split()
    return fields if fields and fields[0] not in "ZX" else []


def identity_of(pid: int) -> list[Any] | None:
    """Its number, its start time and the boot."""
    fields = _stat(pid)
    return [pid, fields[19], _boot()] if fields else None


@lru_cache(maxsize=None)
def _boot() -> str:
    return _read("/proc/sys/kernel/random/boot_id").decode().strip()


def group_lives(group: int) -> bool:
    return any(_stat(name)[2:3] == [str(group)] for name in os.listdir("/proc") if name.isdigit())


def sign_in(path: str, deadline: float, pid: int) -> None:
    """This is done before the process becomes its program, so that there is no moment at which it runs unknown."""
    with suppress(OSError), open(path, "wb", 0) as file:
        file.write(json.dumps([identity_of(pid), deadline]).encode())


def is_at_work(path: str, enforce: bool) -> bool:
    """Whether the program that signed in last still runs. `enforce` kills it if its time is up."""
    try:
        noted, deadline = json.loads(_read(path))
    except ValueError:
        return False
    if not noted or identity_of(noted[0]) != noted:
        return False
    if enforce and time.monotonic() > deadline:
        with suppress(ProcessLookupError):
            os.killpg(noted[0], signal.SIGKILL)
    return True
