"""Running commands, waiting and writing files, with deadlines and readable failures."""

import contextlib
import errno
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class LabError(Exception):
    """A failure to show to the user, without a traceback."""


def say(message: str) -> None:
    print(f"lab/hosts: {message}", file=sys.stderr, flush=True)


def attempt(*command: str | Path, timeout: float = 60) -> subprocess.CompletedProcess[str]:
    """Run a command whose failure is an answer."""
    words = [str(word) for word in command]
    environment = {**os.environ, "PATH": PATH, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    try:
        return subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(words, 124, "", f"no result after {timeout:g} s")


def run(*command: str | Path, timeout: float = 60, cure: str = "Run `lab/hosts down`, then try again.") -> str:
    """Run a command that must succeed, and return its output."""
    result = attempt(*command, timeout=timeout)
    if result.returncode:
        output = tail(result.stdout + result.stderr)
        raise LabError(f"`{shlex.join(result.args)}` failed with status {result.returncode}:\n{output}\n{cure}")
    return result.stdout


def tail(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines()[-15:])


def wait_for(condition: Callable[[], bool], seconds: float, what: str, cure: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {seconds:g} s of waiting for {what}. {cure}")
        time.sleep(0.05)


def write_files(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A link in a root folder may be absolute, and would lead to the machine's own file.
        path.unlink(missing_ok=True)
        path.write_text(text)


def remove_if_empty(folder: Path) -> None:
    """Remove a folder that other labs may have files in."""
    with contextlib.suppress(FileNotFoundError):
        try:
            folder.rmdir()
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
