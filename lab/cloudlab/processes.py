"""The lab's network namespace, and the processes in it."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .install import run
from .places import ADDRESS, LINK, NAMESPACE, OUTSIDE, STATE, LabError

Command = Sequence[str | Path]
_children: list[subprocess.Popen[bytes]] = []


def namespace_exists() -> bool:
    return Path("/run/netns", NAMESPACE).exists()


def make_namespace() -> None:
    """One veth pair and no route beyond it: this machine can reach in, and nothing can get out."""
    run("ip", "netns", "add", NAMESPACE)
    run("ip", "link", "add", LINK, "type", "veth", "peer", "name", "eth0", "netns", NAMESPACE)
    run("ip", "address", "add", f"{OUTSIDE}/30", "dev", LINK)
    run("ip", "link", "set", LINK, "up")
    run("ip", "-n", NAMESPACE, "address", "add", f"{ADDRESS}/30", "dev", "eth0")
    for link in ("lo", "eth0"):
        run("ip", "-n", NAMESPACE, "link", "set", link, "up")


def remove_namespace() -> None:
    def emptied() -> bool:
        pids = run("ip", "netns", "pids", NAMESPACE).split()
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        return not pids

    if namespace_exists():
        until(emptied, "the lab's processes to end", 30)
        if Path("/sys/class/net", LINK).exists():
            run("ip", "link", "delete", LINK)
        run("ip", "netns", "delete", NAMESPACE)


def _spawn(name: str, command: Command, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    base = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "HOME": str(STATE), "TMPDIR": f"{STATE}/tmp"}
    with (STATE / "log" / f"{name}.log").open("ab") as log:
        return subprocess.Popen(
            ["ip", "netns", "exec", NAMESPACE, *command],
            env={**base, **environment},
            cwd=STATE,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def call(name: str, command: Command, environment: Mapping[str, str]) -> None:
    if _spawn(name, command, environment).wait(timeout=900):
        raise LabError(f"{' '.join(map(str, command))} failed:\n{log_tail(name)}")


def start(name: str, command: Command, environment: Mapping[str, str]) -> None:
    _children.append(child := _spawn(name, command, environment))
    (STATE / "pid" / name).write_text(str(child.pid))


def _pid(name: str) -> int | None:
    """The service's process. Its being in our namespace shows that the number has not gone to another."""
    try:
        pid = int((STATE / "pid" / name).read_text())
        ours = any(child.pid == pid and child.poll() is None for child in _children)
        return pid if ours or os.path.samefile(f"/proc/{pid}/ns/net", f"/run/netns/{NAMESPACE}") else None
    except OSError:
        return None


def running(name: str) -> bool:
    return _pid(name) is not None


def stop(name: str, how: signal.Signals = signal.SIGKILL) -> None:
    if pid := _pid(name):
        os.killpg(pid, how)
        until(lambda: not running(name), f"{name} to stop", 60)


def log_tail(name: str) -> str:
    return (STATE / "log" / f"{name}.log").read_text(errors="replace")[-3000:]


def until(ready: Callable[[], object], what: str, seconds: float = 300, needs: Sequence[str] = ()) -> None:
    """Wait for something, but no longer than the processes that it needs are alive."""
    deadline = time.monotonic() + seconds
    while True:
        for name in needs:
            if not running(name):
                raise LabError(f"{name} has stopped:\n{log_tail(name)}")
        if ready():
            return
        if time.monotonic() > deadline:
            raise LabError(f"waited {seconds:.0f} s for {what}; the logs are in {STATE / 'log'}")
        time.sleep(0.3)
