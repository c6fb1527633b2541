"""Services under systemd."""

from __future__ import annotations

import hashlib
import os
import re

from moorage.hosts.remote.context import safe_name
from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import check_program, run, search_path
from moorage.hosts.remote.system import Failure, has_systemd
from moorage.tasks.remote.declaration import Args
from moorage.tasks.remote.runner import STOP_TIMEOUT, Runner
from moorage.tasks.remote.task_item import TaskItem

UNIT_TIMEOUT = 180
UNITS = "/etc/systemd/system"
_RUNNING = ("active", "reloading", "refreshing")
_LONGEST_NAME = 255
_EXEC = ["/bin/sh", "-c", 'exec "$@"', "moorage"]


class Packaged(Runner):
    """A systemd unit that something else installed."""

    def __init__(self, task_item: TaskItem, unit: str) -> None:
        super().__init__(task_item)
        self.unit = unit
        if not has_systemd():
            raise Failure(
                f"the unit {unit} needs systemd and root; set 'sudo: true' on the host, or give a service 'run'"
            )

    def pid(self) -> int | None:
        shown = self.show()
        return int(shown.get("MainPID", 0)) if shown.get("ActiveState") in _RUNNING else None

    def misenabled(self) -> bool:
        # A static or generated unit can be neither. One that is enabled at run time is not after the next boot.
        wrong = ("disabled", "enabled-runtime") if self.task_item.args.get("enabled", True) else ("enabled",)
        return self.show().get("UnitFileState") in wrong

    def enable(self) -> None:
        if self.misenabled():
            self.control("enable" if self.task_item.args.get("enabled", True) else "disable")

    def restart(self) -> None:
        if self.task_item.mark.get("masked"):
            # A `unit` task did that, and this one has taken its place.
            self.control("unmask")
        if self.task_item.mark.get("before"):
            self.task_item.note(masked=False, before=None)
        self._reread()
        self.control("reset-failed", check=False)
        self.control("restart")

    def reload(self) -> None:
        self._reread()
        self.control("reload-or-restart")

    def remove(self) -> bool:
        shown = self.show()
        # Stopping this one would lock everybody out.
        if shown.get("Id", "").partition(".")[0] in ("ssh", "sshd"):
            return False
        # One whose file was deleted by hand may still run.
        if shown.get("LoadState") == "not-found" and shown.get("ActiveState") in ("inactive", "failed"):
            return False
        self.control("stop")
        if shown.get("UnitFileState") == "enabled":
            self.control("disable")
        return shown.get("ActiveState") != "inactive"

    def log(self) -> str:
        return run(
            ["journalctl", "--no-pager", "-q", "-n", "20", "-o", "cat", f"--unit={self.unit}"], check=False
        ).output

    def _reread(self) -> None:
        shown = self.show()
        if shown.get("NeedDaemonReload") == "yes" or shown.get("LoadState") != "loaded":
            reload_systemd()

    def show(self) -> dict[str, str]:
        wanted = "--property=Id,ActiveState,LoadState,MainPID,UnitFileState,NeedDaemonReload"
        lines = run(["systemctl", "show", wanted, "--", self.unit]).stdout.splitlines()
        return dict(line.partition("=")[::2] for line in lines)

    def control(self, verb: str, check: bool = True) -> None:
        # systemctl refuses to enable an alias, such as Debian's `redis` or `bind9`.
        unit = self.show().get("Id", self.unit) if verb in ("enable", "disable") else self.unit
        # systemctl itself waits for a unit that says when it is ready.
        timeout = max(UNIT_TIMEOUT, self.task_item.args.get("ready", {}).get("timeout", 0))
        try:
            run(["systemctl", verb, "--", unit], check=check, timeout=timeout)
        except Failure as failure:
            raise Failure(str(failure), f"{failure.output}\n{self.log()}") from None


class Unit(Packaged):
    """A systemd unit of our own."""

    def __init__(self, task_item: TaskItem) -> None:
        super().__init__(task_item, unit_name(task_item.context.site, task_item.context.host, task_item.name))
        self._path = os.path.join(UNITS, self.unit)

    def altered(self) -> bool:
        return any(read_file(path) != text.encode() for path, text, _ in self._files())

    def restart(self) -> None:
        # The old one is not stopped for a new one that cannot start.
        check_runnable(self.task_item.args, self._files())
        if self.altered():
            for path, text, mode in self._files():
                replace_file(path, text.encode(), mode)
            reload_systemd()
        super().restart()

    def remove(self) -> bool:
        was = super().remove() or os.path.lexists(self._path)
        discard(self._path)
        discard(self.task_item.private("env"))
        reload_systemd()
        self.control("reset-failed", check=False)
        return was

    def _files(self) -> list[tuple[str, str, int]]:
        lines = [
            "[Unit]",
            f"Description=Moorage: {self.task_item.name}",
            "Wants=network-online.target",
            "After=network-online.target",
            "StartLimitIntervalSec=0",
            "[Service]",
            "Type=exec",
            exec_start(self.task_item.args),
            "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",
            *surrounding_settings(self.task_item),
            "Restart=always",
            "RestartSec=2",
            f"TimeoutStopSec={STOP_TIMEOUT}",
            "[Install]",
            "WantedBy=multi-user.target",
        ]
        return [environment_file(self.task_item), (self._path, "\n".join(lines) + "\n", 0o644)]


def reload_systemd() -> None:
    run(["systemctl", "daemon-reload"])


def unit_identity(unit: str) -> str:
    return "unit " + re.sub(r"\.service$", "", unit)


def check_runnable(args: Args, files: list[tuple[str, str, int]]) -> None:
    if any(_has_noncharacter(text) for _, text, _ in files):
        raise Failure("its 'run', 'cwd' or 'env' holds a Unicode noncharacter, which systemd refuses; use a file")
    path = args.get("env", {}).get("PATH") or search_path()
    check_program(args["run"][0], path, os.path.expanduser(args["cwd"] or "/"))


def exec_start(args: Args) -> str:
    # env(1) starts the program, as systemd takes only some characters in a program's own path.
    # It would take a path with = for a variable, and run the next word.
    words = [*(_EXEC if "=" in args["run"][0] else ()), *args["run"]]
    return "ExecStart=/usr/bin/env -- " + " ".join(map(_unit_word, words))


def surrounding_settings(task_item: TaskItem) -> list[str]:
    """The settings for a program's `env`, `cwd` and `user`."""
    args = task_item.args
    return [
        f"EnvironmentFile={task_item.private('env').replace('%', '%%')}",
        f"WorkingDirectory={os.path.expanduser(args['cwd'] or '/').replace('%', '%%')}/",
        *([f"User={args['user']}"] if args.get("user") else []),
    ]


def environment_file(task_item: TaskItem) -> tuple[str, str, int]:
    """Its path, its text and its mode."""
    variables = "".join(f'{name}="{_quoted(value)}"\n' for name, value in task_item.args.get("env", {}).items())
    return task_item.private("env"), variables, 0o600


def unit_name(site: str, host: str, task_item: str) -> str:
    name = f"moorage-{safe_name(site)}.{safe_name(host)}.{task_item}"
    if len(f"{name}.service") > _LONGEST_NAME:
        name = f"{name[:200]}.{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return f"{name}.service"


def _has_noncharacter(text: str) -> bool:
    return any(0xFDD0 <= ord(c) <= 0xFDEF or ord(c) & 0xFFFE == 0xFFFE for c in text)


def _unit_word(word: str) -> str:
    text = "".join(c if c >= " " and c not in '"\\\x7f' else f"\\x{ord(c):02x}" for c in word)
    return '"' + text.replace("%", "%%").replace("$", "$$") + '"'


def _quoted(value: str) -> str:
    return "".join(f"\\{c}" if c in '"\\$`' else c for c in value)
