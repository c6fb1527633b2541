"""Background processes. Each tree has its own cgroup, which tells exactly which processes are the lab's."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .system import PATH, LabError, wait_for

CGROUPS = Path("/sys/fs/cgroup")
PARENT = "moorage-lab-hosts"


def start(group: str, command: Sequence[str], log: Path, environment: Mapping[str, str] | None = None) -> None:
    folders = _folders(group)
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)

    def join() -> None:
        for folder in folders:
            (folder / "cgroup.procs").write_text(str(os.getpid()))

    with log.open("w") as output:
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env={"PATH": PATH, **(environment or {})},
            start_new_session=True,
            preexec_fn=join,
        )


def members(group: str) -> list[int]:
    """Process ids, the outermost cgroups' first: a host's init comes before its services."""
    found: list[int] = []
    for folder in sorted(_tree(_folders(group)[0]), key=lambda folder: len(folder.parts)):
        with contextlib.suppress(OSError):  # A host removes cgroups as its services end.
            found += map(int, (folder / "cgroup.procs").read_text().split())
    return [pid for pid in found if pid > 0]


@contextlib.contextmanager
def frozen(groups: Sequence[str]) -> Iterator[None]:
    """Within this, none of their processes runs."""
    folders = [folder for folder in (_folders(group)[0] for group in groups) if folder.exists()]

    def are_frozen() -> bool:
        return all("frozen 1" in (folder / "cgroup.events").read_text() for folder in folders)

    try:
        for folder in folders:
            (folder / "cgroup.freeze").write_text("1")
        wait_for(are_frozen, 60, "the hosts to stand still", "Look for a process that is stuck in I/O.")
        yield
    finally:
        for folder in folders:
            (folder / "cgroup.freeze").write_text("0")


def kill(group: str) -> None:
    """End a group's processes without warning, and remove its cgroups."""

    def gone() -> bool:
        for pid in members(group):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return all(_remove(folder) for folder in _folders(group))

    wait_for(gone, 60, f"the processes in {_folders(group)[0]} to end", "Look for one stuck in I/O, then try again.")


def kill_all() -> None:
    kill("")


def _folders(group: str) -> list[Path]:
    if (CGROUPS / "cgroup.procs").exists():
        return [CGROUPS / PARENT / group]
    if (CGROUPS / "unified/cgroup.procs").exists():
        return [CGROUPS / name / PARENT / group for name in ("unified", "systemd") if (CGROUPS / name).is_dir()]
    raise LabError(f"the lab needs cgroup v2, mounted on {CGROUPS} or {CGROUPS}/unified.")


def _tree(top: Path) -> list[Path]:
    return [Path(folder) for folder, _, _ in os.walk(top, topdown=False)]


def _remove(top: Path) -> bool:
    for folder in _tree(top):
        with contextlib.suppress(OSError):  # Busy until its last process has ended.
            folder.rmdir()
    return not top.exists()
