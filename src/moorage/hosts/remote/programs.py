"""Running programs on a host."""

from __future__ import annotations

import errno
import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple

from moorage.hosts.remote.processes import sign_in
from moorage.hosts.remote.system import Failure

_KEPT_BYTES = 8 << 20
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# A shell that waits for a line, and then becomes the program. Running Python in the child instead would need a full
# fork, which costs three times as much. The words are only ever its arguments.
_GATE = 'read -r _ && exec "$@"'
# A shell sets these for itself, so they are given to the program only after it.
_SHELLS_OWN = {"IFS", "LINENO", "OLDPWD", "OPTERR", "OPTIND", "PPID", "PS1", "PS2", "PS4", "PWD", "SHLVL", "_"}
_registers: list[str] = []


class CannotRun(Failure):
    """A program could not be started, as when it is not installed."""

    def __init__(self, program: str, cause: str) -> None:
        super().__init__(f"cannot run {program}: {cause}")


class Ran(NamedTuple):
    status: int
    stdout: str
    stderr: str
    garbled: bool = False
    """Whether the standard output was not UTF-8, so that `stdout` is fit only for messages."""

    @property
    def output(self) -> str:
        return "\n".join(text.rstrip() for text in (self.stdout, self.stderr) if text.strip())


def search_path() -> str:
    return os.pathsep.join(filter(None, (os.environ.get("PATH"), _SYSTEM_PATH)))


def which(program: str, path: str | None = None) -> str | None:
    candidates = (os.path.join(folder, program) for folder in (path or search_path()).split(os.pathsep))
    return next((found for found in candidates if os.path.isfile(found) and os.access(found, os.X_OK)), None)


@contextmanager
def registering(path: str) -> Iterator[None]:
    """Within this, each program that is `run` is noted at `path`, since it would outlive a helper that is killed."""
    _registers.append(path)
    try:
        yield
    finally:
        _registers.pop()


def start(
    words: list[str],
    env: dict[str, str] | None,
    user: str,
    cwd: str,
    note: Callable[[int], None] | None = None,
    **streams: Any,
) -> subprocess.Popen[bytes]:
    """Start a program in a session of its own, so that all it starts can be ended together.

    `note` is given the process's number first. If the helper dies before that returns, the program never runs.
    """
    environment = dict(os.environ, PATH=search_path())
    become = _becoming(user, environment) if user else None
    environment.update(env or {})
    if cwd and not os.path.isdir(cwd):
        raise Failure(f"the working directory {cwd} does not exist")
    program, takes_input = words[0], "stdin" in streams
    if note:
        check_program(program, environment["PATH"], cwd)
        if late := [f"{name}={environment.pop(name)}" for name in env or () if name in _SHELLS_OWN]:
            words = ["/usr/bin/env", *late, *words]
        words = ["/bin/sh", "-c", _GATE if takes_input else f"{_GATE} </dev/null", "moorage", *words]
        streams["stdin"] = subprocess.PIPE
    try:
        process = subprocess.Popen(
            words, env=environment, cwd=cwd or None, start_new_session=True, preexec_fn=become, **streams
        )
    except OSError as error:
        raise CannotRun(program, str(error.strerror)) from None
    if note and process.stdin:
        with ExitStack() as stack:
            stack.enter_context(process.stdin)
            note(process.pid)
            with suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), b"\n")
            if takes_input:
                stack.pop_all()
    return process


def check_program(program: str, path: str, cwd: str) -> None:
    """Fail as starting it would. Behind the gate, that could not be told from the program's own failure."""
    number = errno.ENOENT
    for folder in [""] if "/" in program else path.split(os.pathsep):
        if os.path.exists(found := os.path.join(cwd, folder, program)):
            if os.path.isfile(found) and os.access(found, os.X_OK):
                return _check_interpreter(program, found, cwd)
            number = errno.EACCES
    raise CannotRun(program, os.strerror(number))


def _check_interpreter(program: str, file: str, cwd: str) -> None:
    start = b""
    with suppress(OSError), open(file, "rb", 0) as opened:
        start = opened.read(256)
    if not start.startswith(b"#!"):
        return
    named = os.fsdecode(start[2:].split(b"\n")[0].replace(b"\t", b" ").strip(b" ").split(b" ")[0])
    if named.endswith("\r"):
        raise CannotRun(program, "it has Windows line ends; save it with Unix ones")
    if not os.path.exists(os.path.join(cwd, named)):
        raise CannotRun(program, f"its first line names {named}, which does not exist")


def _becoming(user: str, environment: dict[str, str]) -> Callable[[], None] | None:
    import pwd

    try:
        account = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
    except (KeyError, OverflowError):
        raise Failure(f"there is no user '{user}'; make it with a user task") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid():
        raise Failure(f"only root can run a program as '{user}'; set 'sudo: true' on the host")
    environment.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
    groups = os.getgrouplist(account.pw_name, account.pw_gid)

    def become() -> None:
        os.setgroups(groups)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)

    return become


def run(
    words: list[str],
    *,
    timeout: float = 120,
    check: bool = True,
    stdin: str = "",
    env: dict[str, str] | None = None,
    user: str = "",
    cwd: str = "",
    secret: bool = False,
) -> Ran:
    """Run a program to its end, never through a shell. With `secret`, a failure leaves out its standard output."""
    pipe, deadline = subprocess.PIPE, time.monotonic() + timeout
    note = partial(sign_in, _registers[-1], deadline) if _registers else None
    with start(words, env, user, cwd, note, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        stdout, stderr = _exchange(process, memoryview(stdin.encode()), deadline)
        if timed_out := process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    text = stdout.decode(errors="replace")
    ran = Ran(process.returncode, text, stderr.decode(errors="replace"), text.encode() != stdout)
    said = ran.stderr if secret else ran.output
    if timed_out:
        raise Failure(f"{_brief(words)} timed out after {timeout:g} s, and was killed", said)
    if check and ran.status:
        how = f"failed with status {ran.status}" if ran.status > 0 else f"was killed by signal {-ran.status}"
        raise Failure(f"{_brief(words)} {how}", said)
    return ran


def _brief(words: list[str]) -> str:
    # A word is shown whole or not at all, since half a secret could not be masked.
    return "`" + " ".join(word if len(word) <= 80 and "\n" not in word else "…" for word in words[:12]) + "`"


def _exchange(process: subprocess.Popen[bytes], data: memoryview, deadline: float) -> tuple[bytes, bytes]:
    """This ends with the process, even if a daemon that it started keeps the pipes open."""
    assert process.stdin and process.stdout and process.stderr
    gathered = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    reading, writing = list(gathered), [process.stdin.fileno()]
    while (reading or writing) and time.monotonic() < deadline:
        if writing and not data:
            process.stdin.close()
            writing = []
        ended = process.poll() is not None
        readable, writable, _ = select.select(reading, writing, [], 0 if ended else 0.1)
        if ended and not readable:
            break
        for descriptor in writable:
            try:
                data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]
            except BrokenPipeError:
                data = data[:0]
        for descriptor in readable:
            chunk = os.read(descriptor, 1 << 16)
            gathered[descriptor] += chunk
            del gathered[descriptor][:-_KEPT_BYTES]
            if not chunk:
                reading.remove(descriptor)
        if ended:
            deadline = min(deadline, time.monotonic() + 0.2)
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
    stdout, stderr = map(bytes, gathered.values())
    return stdout, stderr
