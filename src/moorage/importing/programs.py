"""Running Ansible or Puppet, with the reader that asks it our questions."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from moorage.base.bundle import bundled
from moorage.base.errors import MoorageError, refusal

T = TypeVar("T")

_MARK = b"\nmoorage-import:"
_MOST_LINES = 8


class _Refusal(msgspec.Struct):
    error: str = ""


def reader(tool: str) -> Path:
    return bundled("integrations") / "importing" / tool


def find(program: str, cure: str, *also_in: str) -> str:
    """The one on PATH comes first, since that is the one that the user runs."""
    folders = [os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable), *also_in]
    if not (path := shutil.which(program, path=os.pathsep.join(folders))):
        raise MoorageError(f"{program} is not installed, and it is what reads these files; {cure}")
    return path


def ask(words: list[str], environment: dict[str, str], stdin: str, timeout: float, shape: type[T]) -> T:
    """The reader's answer. It comes through a pipe, since it holds secrets."""
    program = Path(words[0]).name
    try:
        process = subprocess.Popen(
            words,
            env=os.environ | {"LC_ALL": "C.UTF-8"} | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise MoorageError(f"cannot start {words[0]}: {error.strerror}; install it anew") from None
    with process:
        try:
            output, errors = process.communicate(stdin.encode(), timeout)
        except subprocess.TimeoutExpired:
            raise MoorageError(f"{program} did not end within {timeout:g} s; raise --timeout") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if _MARK not in output:
        lines = [line for line in errors.decode(errors="replace").splitlines() if line.strip()]
        said = "\n  ".join(lines[-_MOST_LINES:])
        raise refusal(f"{program} could not read this, and ended with status {process.returncode}:\n  {said}")
    answer = output.rpartition(_MARK)[2].partition(b"\n")[0]
    try:
        if message := msgspec.json.decode(answer, type=_Refusal).error:
            raise refusal(f"{program} could not read this: {message}")
        return msgspec.json.decode(answer, type=shape)
    except msgspec.DecodeError as error:
        raise refusal(f"{program} gave what a site cannot hold: {error}", "look for text that is not UTF-8") from None


def shown_path(path: str) -> str:
    """From the current directory, if it is under that."""
    relative = os.path.relpath(path) if path else path
    return os.path.normpath(path) if relative.startswith("..") else relative
