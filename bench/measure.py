"""What every benchmark shares: installing a peer, measuring in turns, and printing tables and targets."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
MOORAGE = Path(sys.executable).with_name("moorage")

# A child's peak of memory starts at its parent's, so a small process stands between.
_METER = """\
import os, sys
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status != 0)
"""

Figures = TypeVar("Figures")


class Cost(NamedTuple):
    seconds: float
    """Of CPU."""
    megabytes: float


class Target(NamedTuple):
    what: str
    measured: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return self.measured <= self.at_most if self.at_least is None else self.measured >= self.at_least


def run(*command: object, environment: Mapping[str, str] | None = None) -> tuple[str, Cost]:
    """What a whole process printed, and what it cost with its children. A failure ends the benchmark."""
    words = [str(word) for word in command]
    metered = [sys.executable, "-ISc", _METER, *words]
    done = subprocess.run(
        metered, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout, Cost(*map(float, done.stderr.split()[-2:]))


def in_turns(works: Mapping[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """Medians of what each work returns: a number, or a named tuple of them. Taking turns, all share a busy spell."""
    results = [{name: work() for name, work in works.items()} for _ in range(rounds)]
    return {name: median([each[name] for each in results]) for name in works}


def median(results: Sequence[Figures]) -> Figures:
    if isinstance(results[0], tuple):
        return type(results[0])(*map(median, zip(*results, strict=True)))
    return statistics.median(results)


def peer(name: str, *requirements: str) -> Path:
    """The `bin` folder of an environment with these, which is kept until they change."""
    folder, wanted = ROOT / ".venv/peers" / name, "\n".join(requirements)
    if not (stamp := folder / "installed").exists() or stamp.read_text() != wanted:
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(folder / "bin/python", "-m", "pip", "install", *requirements)
        stamp.write_text(wanted)
    return folder / "bin"


def need_program(program: str, package: str) -> None:
    """Root gets it installed from Debian's package."""
    if shutil.which(program):
        return
    if os.geteuid():
        sys.exit(f"this needs {program}: apt-get install {package}")
    apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=600")
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", package)


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(f'{it:,}' if isinstance(it, int) else str(it) for it in cells)} |", flush=True)


def report(targets: Iterable[Target]) -> None:
    """A miss is a finding and no failure, since a busy machine can cause one."""
    targets = list(targets)
    table("Target", "Wanted", "Measured", "Result")
    for target in targets:
        wanted = f"at most {target.at_most:g}" if target.at_least is None else f"at least {target.at_least:g}"
        measured = f"{target.measured:,.0f}" if target.measured >= 100 else f"{target.measured:.3g}"
        row(target.what, wanted, measured, "met" if target.met else "**missed**")
