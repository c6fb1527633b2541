"""Naming a process in the store, so that another on the same machine can tell at once that it has died."""

import os
from pathlib import Path

import msgspec


class Process(msgspec.Struct, frozen=True):
    name: str
    machine: str
    pid: int
    started: str

    @classmethod
    def this(cls, name: str) -> "Process":
        return cls(name, _machine(), os.getpid(), _started(os.getpid()))

    def is_dead(self) -> bool:
        """Whether it is known to have ended. That is never so for one on another machine."""
        return self.machine == _machine() and _started(self.pid) not in (self.started, "unknown")


def _machine() -> str:
    """An id of this boot and PID namespace. Two processes with the same id mean the same process by a PID."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    except OSError:
        return os.uname().nodename


def _started(pid: int) -> str:
    """When a process started, which tells it from a later one with its id. Empty if it has ended."""
    try:
        os.kill(pid, 0)
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except ProcessLookupError:
        return ""
    except OSError:
        return "unknown"
    return "" if fields[0] == "Z" else fields[19]
