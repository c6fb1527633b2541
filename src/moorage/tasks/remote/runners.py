"""The three ways in which a service is kept running."""

from __future__ import annotations

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

from moorage.hosts.remote.context import safe_name
from moorage.hosts.remote.processes import group_lives, identity_of
from moorage.hosts.remote.system import (
    Failure,
    discard,
    has_systemd,
    polling,
    read_file,
    remove_file,
    replace_file,
    run,
    start,
    which,
)
from moorage.tasks.remote.piece import Piece

STOP_TIMEOUT = 20
UNIT_TIMEOUT = 180
_UNITS = "/etc/systemd/system"
# The program starts only once its process has been noted, so that none is ever lost.
_GATE = ["/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "moorage"]
_EXEC = ["/bin/sh", "-c", 'exec "$@"', "moorage"]


class Runner:
    def __init__(self, piece: Piece) -> None:
        self.piece = piece

    def pid(self) -> int | None:
        """None if it is not running. A unit may be active with no process, and then this is 0."""
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    def reload(self) -> None:
        raise NotImplementedError

    def remove(self) -> bool:
        """Say whether it was running."""
        raise NotImplementedError

    def log(self) -> str:
        raise NotImplementedError

    def altered(self) -> bool:
        """Whether its definition on the host differs from the declared one."""
        return False

    def misenabled(self) -> bool:
        return False

    def enable(self) -> None:
        return None

    def abandon(self) -> None:
        """Clear up after a start that has just failed."""
        return


class Packaged(Runner):
    """A systemd unit that something else installed."""

    def __init__(self, piece: Piece, unit: str) -> None:
        super().__init__(piece)
        self.unit = unit
        if not has_systemd():
            raise Failure(f"the unit {unit} needs systemd and root; set 'sudo: true' on the host, or use 'run'")

    def pid(self) -> int | None:
        shown = self._show()
        return int(shown.get("MainPID", 0)) if shown.get("ActiveState") in ("active", "reloading") else None

    def misenabled(self) -> bool:
        # A static or generated unit can be neither.
        return self._show().get("UnitFileState") == ("disabled" if self.piece.args.get("enabled", True) else "enabled")

    def enable(self) -> None:
        if self.misenabled():
            self._control("enable" if self.piece.args.get("enabled", True) else "disable")

    def restart(self) -> None:
        self._reread()
        self._control("reset-failed", check=False)
        self._control("restart")

    def reload(self) -> None:
        self._reread()
        self._control("reload-or-restart")

    def remove(self) -> bool:
        shown = self._show()
        # Stopping this one would lock everybody out.
        if shown.get("Id", "").partition(".")[0] in ("ssh", "sshd"):
            return False
        # One whose file was deleted by hand may still run.
        if shown.get("LoadState") == "not-found" and shown.get("ActiveState") in ("inactive", "failed"):
            return False
        self._control("stop")
        if shown.get("UnitFileState") == "enabled":
            self._control("disable")
        return shown.get("ActiveState") != "inactive"

    def log(self) -> str:
        return run(
            ["journalctl", "--no-pager", "-q", "-n", "20", "-o", "cat", f"--unit={self.unit}"], check=False
        ).output

    def _reread(self) -> None:
        shown = self._show()
        if shown.get("NeedDaemonReload") == "yes" or shown.get("LoadState") != "loaded":
            run(["systemctl", "daemon-reload"])

    def _show(self) -> dict[str, str]:
        wanted = "--property=Id,ActiveState,LoadState,MainPID,UnitFileState,NeedDaemonReload"
        lines = run(["systemctl", "show", wanted, "--", self.unit]).stdout.splitlines()
        return dict(line.partition("=")[::2] for line in lines)

    def _control(self, verb: str, check: bool = True) -> None:
        try:
            run(["systemctl", verb, "--", self.unit], check=check, timeout=UNIT_TIMEOUT)
        except Failure as failure:
            raise Failure(str(failure), f"{failure.output}\n{self.log()}") from None


class Unit(Packaged):
    """A systemd unit of our own."""

    def __init__(self, piece: Piece) -> None:
        context = piece.context
        super().__init__(piece, f"moorage-{safe_name(context.site)}.{safe_name(context.host)}.{piece.name}.service")
        self._path = os.path.join(_UNITS, self.unit)

    def altered(self) -> bool:
        return any(read_file(path) != text.encode() for path, text, _ in self._files())

    def restart(self) -> None:
        if self.altered():
            for path, text, mode in self._files():
                replace_file(path, text.encode(), mode)
            run(["systemctl", "daemon-reload"])
        super().restart()

    def remove(self) -> bool:
        was = super().remove() or os.path.lexists(self._path)
        discard(self._path)
        discard(self.piece.private("env"))
        run(["systemctl", "daemon-reload"])
        self._control("reset-failed", check=False)
        return was

    def _files(self) -> list[tuple[str, str, int]]:
        args, environment = self.piece.args, self.piece.private("env")
        # env(1) starts the program, as systemd takes only some characters in a program's own path.
        # It would take a path with = for a variable, and run the next word.
        words = [*(_EXEC if "=" in args["run"][0] else ()), *args["run"]]
        lines = [
            "[Unit]",
            f"Description=Moorage: {self.piece.name}",
            "Wants=network-online.target",
            "After=network-online.target",
            "StartLimitIntervalSec=0",
            "[Service]",
            "Type=exec",
            "ExecStart=/usr/bin/env -- " + " ".join(map(_unit_word, words)),
            "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",
            f"EnvironmentFile={environment.replace('%', '%%')}",
            f"WorkingDirectory={os.path.expanduser(args['cwd'] or '/').replace('%', '%%')}/",
            *([f"User={args['user']}"] if args.get("user") else []),
            "Restart=always",
            "RestartSec=2",
            f"TimeoutStopSec={STOP_TIMEOUT}",
            "[Install]",
            "WantedBy=multi-user.target",
        ]
        variables = "".join(f'{name}="{_quoted(value)}"\n' for name, value in args.get("env", {}).items())
        return [(environment, variables, 0o600), (self._path, "\n".join(lines) + "\n", 0o644)]


def _unit_word(word: str) -> str:
    text = "".join(c if c >= " " and c not in '"\\\x7f' else f"\\x{ord(c):02x}" for c in word)
    return '"' + text.replace("%", "%%").replace("$", "$$") + '"'


def _quoted(value: str) -> str:
    return "".join(f"\\{c}" if c in '"\\$`' else c for c in value)


class Detached(Runner):
    """A process in a session of its own, known again by its number, its start time and the boot."""

    _started = False

    def pid(self) -> int | None:
        noted = self.piece.mark.get("process")
        return int(noted[0]) if noted and identity_of(noted[0]) == noted else None

    def restart(self) -> None:
        args = self.piece.args
        cwd, program = os.path.expanduser(args["cwd"]), args["run"][0]
        if not which(
            os.path.join(cwd or ".", program) if "/" in program else program,
            "." if "/" in program else args.get("env", {}).get("PATH"),
        ):
            raise Failure(f"cannot run {program}: there is no such program")
        self._stop()
        with suppress(FileNotFoundError):
            os.replace(self.piece.private("log"), self.piece.private("log.1"))
        with open(os.open(self.piece.private("log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as log:
            streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            process = start([*_GATE, *args["run"]], args.get("env"), args.get("user", ""), cwd, **streams)
        assert process.stdin
        with process.stdin as gate:
            self.piece.note(process=identity_of(process.pid))
            gate.write(b"\n")
        self._started = True

    def abandon(self) -> None:
        # What it forked would never be found again.
        noted = self.piece.mark.get("process")
        if self._started and noted and self.pid() is None:
            with suppress(ProcessLookupError):
                os.killpg(noted[0], signal.SIGKILL)

    def reload(self) -> None:
        if pid := self.pid():
            os.kill(pid, signal.SIGHUP)

    def remove(self) -> bool:
        was = self._stop()
        remove_file(self.piece.private("log"))
        remove_file(self.piece.private("log.1"))
        return was

    def log(self) -> str:
        with suppress(OSError), open(self.piece.private("log"), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 65536, 0))
            return file.read().decode(errors="replace")
        return ""

    def _stop(self) -> bool:
        if not (pid := self.pid()):
            return False
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.killpg(pid, number)
            if any(not group_lives(pid) for _ in polling(STOP_TIMEOUT, 0.1)):
                return True
        raise Failure(f"process {pid} does not end, even when killed")


def runner_for(piece: Piece) -> Runner:
    """A service keeps the runner that it was started with."""
    if piece.key.split(" ")[1] == "unit":
        return Packaged(piece, piece.key.split(" ")[2])
    return Unit(piece) if piece.mark.get("systemd", has_systemd()) else Detached(piece)
