"""Knowing a process again, and finding the program that a dead helper left at work."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any, Collection

_GROUP, _SESSION, _START = 2, 3, 19
_NOTE_BYTES = 160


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
    """A process's number, its start time and the boot."""
    fields = _stat(pid)
    return [pid, fields[_START], _boot()] if fields else None


@lru_cache(maxsize=None)
def _boot() -> str:
    return _read("/proc/sys/kernel/random/boot_id").decode().strip()


def groups_live(groups: Collection[int]) -> bool:
    return any(int(fields[_GROUP]) in groups for _, fields in _living())


def groups_of(leader: list[Any], variable: str, log: str) -> set[int]:
    """The process groups of all that a session's leader started, even if it has died or they have left the session.

    A dead leader's number may have gone to a stranger. So its session counts only if a process in it is the leader,
    or has the leader's `variable` (as NAME=VALUE) or `log`.
    """
    if leader[2] != _boot():
        return set()
    younger = [(pid, fields) for pid, fields in _living() if int(fields[_START]) >= int(leader[1])]
    known = [fields for pid, fields in younger if [pid, fields[_START]] == leader[:2] or _descends(pid, variable, log)]
    if any(int(fields[_SESSION]) == leader[0] for fields in known):
        known += [fields for _, fields in younger if int(fields[_SESSION]) == leader[0]]
    return {int(fields[_GROUP]) for fields in known} - {os.getpgrp()}


def _descends(pid: int, variable: str, log: str) -> bool:
    with suppress(OSError):
        if os.readlink(f"/proc/{pid}/fd/1") == os.path.realpath(log):
            return True
    return os.fsencode(variable) in _read(f"/proc/{pid}/environ").split(b"\0")


def _living() -> list[tuple[int, list[str]]]:
    found = ((int(name), _stat(name)) for name in os.listdir("/proc") if name.isdigit())
    return [(pid, fields) for pid, fields in found if fields]


def sign_in(path: str, deadline: float, pid: int) -> None:
    """This is done before the process becomes its program, so that there is no moment at which it runs unknown."""
    # It is padded to cover the last note, since ext4 writes a file out at once if it was truncated first.
    note = json.dumps([identity_of(pid), deadline]).ljust(_NOTE_BYTES)
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", 0) as file:
        file.write(note.encode())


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
