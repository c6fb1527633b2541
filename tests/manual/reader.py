"""Follows a page as its reader would, in an empty directory: saves its files, and runs its commands and programs."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import free_port

_PORT = "8471"
"""The one port that pages listen on. A free one takes its place, so that tests can run side by side."""

# Pages name hosts and servers that are not ours. Neither ssh nor Python is let through to them.
_NO_SSH = '#!/bin/sh\necho "ssh $*" >> "$(dirname "$0")/stopped"\nexit 255\n'
_NO_CONNECTIONS = """\
import os, sys

def stop(event, args):
    if event == "socket.connect" and isinstance(args[1], tuple):
        event, args = "socket.getaddrinfo", args[1]
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", "localhost", None):
        with open(os.path.join(os.path.dirname(__file__), "stopped"), "a") as file:
            print(args[0], file=file)
        raise PermissionError("the manual's tests stay on loopback")

sys.addaudithook(stop)
"""
_KEEP_STATE = 'status=$?; declare -p -x > "$READER/state"; pwd > "$READER/directory"; exit $status'


class Reader:
    def __init__(self, folder):
        self.home, self._tools, self._port, self._status = folder / "home", folder / "tools", str(free_port()), 0
        self.here = self.home
        self.home.mkdir(parents=True)
        self._tools.mkdir()
        (self._tools / "state").touch()
        (self._tools / "sitecustomize.py").write_text(_NO_CONNECTIONS)
        (self._tools / "ssh").write_text(_NO_SSH)
        (self._tools / "ssh").chmod(0o755)
        self._environment = {
            "PATH": os.pathsep.join([str(self._tools), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(self._tools), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep),
            "READER": str(self._tools),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            **{name: os.environ[name] for name in ("MOORAGE_KEY_FILE", "MOORAGE_STATE_DIR")},
        }

    def follow(self, blocks, having=""):
        """A block that needs something is run only by a test that has it."""
        try:
            for block in blocks:
                if block.file and not block.file.startswith("/"):
                    self._save(block)
                elif block.language == "console" and block.needs in ("", having):
                    self._type(block)
                elif block.language == "python" and not block.needs:
                    status, printed = self._shell('python3 -c "$1"', block.text)
                    assert status == 0, f"{block.at}: {printed}"
            for site in self.home.rglob("site.yaml"):
                status, printed = self._shell('moorage -C "$1" check --no-secrets', site.parent)
                assert (status, printed) == (0, "No faults.\n"), f"{site}: {printed}"
        except BaseException:
            # A page that failed half-way may have left a service running.
            for store in self.home.rglob(".moorage"):
                self._bash('moorage -C "$1" destroy --yes', store.parent)
            raise

    def _save(self, block):
        (self.here / block.file).parent.mkdir(parents=True, exist_ok=True)
        (self.here / block.file).write_text(block.text)

    def _type(self, block):
        """A command must succeed, unless `echo $?` follows it. In what it prints, `...` stands for any text."""
        session = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
        assert session and block.text.startswith("$ "), f"{block.at}: it must begin with a command"
        for (command, shown), (following, _) in zip(session, [*session[1:], ("", "")], strict=True):
            status, printed = self._shell(command)
            report = f"{block.at}: $ {command}\n{printed}"
            assert status == 0 or following == "echo $?", f"{report}ended with status {status}"
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{report}is not\n{shown}"

    def _shell(self, command, *arguments):
        for file in self.home.rglob("*.yaml"):
            file.write_text(file.read_text().replace(_PORT, self._port))
        ran = self._bash(command.replace(_PORT, self._port), *arguments)
        stopped = self._tools / "stopped"
        assert not stopped.exists(), f"`{command}` tried to leave this machine: {stopped.read_text()}"
        self._status = ran.returncode
        self.here = Path((self._tools / "directory").read_text().rstrip("\n"))
        return ran.returncode, ran.stdout.replace(self._port, _PORT)

    def _bash(self, command, *arguments):
        """It has the variables, the directory and the `$?` that the last command left."""
        script = f'set -a; . "$READER/state"; (exit {self._status}); {command}\n{_KEEP_STATE}'
        return subprocess.run(
            ["bash", "-c", script, "bash", *arguments],
            cwd=self.here,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=100,
        )
