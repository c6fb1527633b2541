"""Services where there is no systemd, or no right to use it."""

from __future__ import annotations

import hashlib
import os
import signal
from contextlib import suppress

from moorage.hosts.remote.files import remove_file
from moorage.hosts.remote.processes import groups_live, groups_of, identity_of
from moorage.hosts.remote.programs import check_program, search_path, start
from moorage.hosts.remote.system import Failure, polling
from moorage.tasks.remote.runner import STOP_TIMEOUT, Runner

_VARIABLE = "MOORAGE_SERVICE"
"""What a service starts inherits this, and is known by it once the service itself has died."""


class Detached(Runner):
    """A process in a session of its own, known again by its number, its start time and the boot."""

    _started = False

    def pid(self) -> int | None:
        noted = self.task_item.mark.get("process")
        return int(noted[0]) if noted and identity_of(noted[0]) == noted else None

    def restart(self) -> None:
        args, cwd = self.task_item.args, os.path.expanduser(self.task_item.args["cwd"])
        # The old one is not stopped for a new one that cannot start.
        check_program(args["run"][0], args.get("env", {}).get("PATH") or search_path(), cwd)
        self._stop()
        with suppress(FileNotFoundError):
            os.replace(self.task_item.private("log"), self.task_item.private("log.1"))
        with open(os.open(self.task_item.private("log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as log:
            env = {**args.get("env", {}), _VARIABLE: self._token()}
            start(args["run"], env, args.get("user", ""), cwd, self._note, stdout=log, stderr=log)

    def _note(self, pid: int) -> None:
        self.task_item.note(process=identity_of(pid))
        self._started = True

    def _token(self) -> str:
        return hashlib.sha256(os.fsencode(self.task_item.private("log"))).hexdigest()[:32]

    def abandon(self) -> None:
        if self._started and self.pid() is None:
            _signal(self._groups(), signal.SIGKILL)

    def reload(self) -> None:
        if pid := self.pid():
            os.kill(pid, signal.SIGHUP)

    def remove(self) -> bool:
        was = self._stop()
        remove_file(self.task_item.private("log"))
        remove_file(self.task_item.private("log.1"))
        return was

    def log(self) -> str:
        with suppress(OSError), open(self.task_item.private("log"), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 65536, 0))
            return file.read().decode(errors="replace")
        return ""

    def _groups(self) -> set[int]:
        noted = self.task_item.mark.get("process")
        return groups_of(noted, f"{_VARIABLE}={self._token()}", self.task_item.private("log")) if noted else set()

    def _stop(self) -> bool:
        if not (groups := self._groups()):
            return False
        for number in (signal.SIGTERM, signal.SIGKILL):
            _signal(groups, number)
            if any(not groups_live(groups) for _ in polling(STOP_TIMEOUT, 0.1)):
                return True
        raise Failure(f"process group {min(groups)} does not end, even when killed")


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)
