"""Tasks over SSH, beside pyinfra and Ansible: CPU, round trips, and the controller's size with many hosts."""

import argparse
import contextlib
import ctypes
import itertools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench.measure import MOORAGE, Target, median, need_program, peer, report, row, table
from bench.ssh import workload
from bench.ssh.server import ADDRESSES, SSHD, serving

RUNS = ("First run", "Nothing to do")
WANTED = {20: (1.5, 1.5), 200: (8, 8)}
"""By tasks a host, how many times less CPU than pyinfra each of the runs is to take."""
DELAY = 0.05
_PR_SET_CHILD_SUBREAPER = 36


class Figures(NamedTuple):
    cpu: float
    wall: float
    turns: float
    megabytes: float
    descriptors: float


def command_of(tool: str) -> list:
    if tool == "pyinfra":
        return [peer("pyinfra", "pyinfra==3.10.0") / "pyinfra", "-y", "inventory.py", "deploy.py"]
    if tool == "ansible":
        return [MOORAGE.with_name("ansible-playbook"), "-i", "hosts", "play.yml"]
    return [MOORAGE, "apply", "--yes"]


def spent() -> float:
    """By all processes that have ended, on both sides: we adopt those that outlive their parents."""
    deadline = time.monotonic() + 60
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            time.sleep(0 if os.waitpid(-1, os.WNOHANG)[0] else 0.02)
        sys.exit("a process has outlived its run, so its CPU cannot be counted")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peaks(process: subprocess.Popen) -> tuple[float, int]:
    """The controller's memory and open files."""
    megabytes, descriptors, deadline = 0.0, 0, time.monotonic() + 3600
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, IndexError):
            descriptors = max(descriptors, len(os.listdir(f"/proc/{process.pid}/fd")))
            megabytes = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        time.sleep(0.02)
    return megabytes, descriptors


def run_once(tool: str, folder: Path, hosts: dict[str, str], tasks: int, delay: float, write=None) -> Figures:
    environment = os.environ | {"HOME": str(folder), "MOORAGE_KEY_FILE": f"{folder}/secrets", "LC_ALL": "C.UTF-8"}
    command, before = command_of(tool), spent()
    with serving(folder, folder / "state", delay) as (config, line), (folder / "log").open("w") as log:
        (write or getattr(workload, tool))(folder / "tool", hosts, tasks, folder / "out", config)
        began = time.monotonic()
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, cwd=folder / "tool", env=environment, **streams)
        most, wall = peaks(process), time.monotonic() - began
        if process.poll() != 0:
            process.kill()
            sys.exit(f"{tool} failed:\n{(folder / 'log').read_text()[-3000:]}")
    return Figures(spent() - before, wall, statistics.median(line.turns) if line else 0, *most)


def from_nothing(tool: str, count: int, tasks: int, delay: float = 0, runs: int = 2) -> tuple[list[Figures], dict]:
    """The first run and those after it, and the files that they left on the hosts."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hosts = {f"h{number}": ADDRESSES[number % len(ADDRESSES)] for number in range(count)}
        for path in (folder / "tool", *(folder / "out" / host for host in hosts)):
            path.mkdir(parents=True)
        figures = [run_once(tool, folder, hosts, tasks, delay) for _ in range(runs)]
        files = sorted((folder / "out").glob("*/*"))
        if len(files) != count * tasks:
            sys.exit(f"{tool} made {len(files)} files")
        return figures, {str(it.relative_to(folder)): (it.read_bytes(), it.stat().st_mode) for it in files}


def compare(tools: list[str], tasks: int, rounds: int, delay: float = 0) -> list[list[Figures]]:
    """For each of the runs, each tool's medians. The tools take turns, so that a busy spell slows all."""
    results = [[from_nothing(tool, 10, tasks, delay) for tool in tools] for _ in range(rounds)]
    if any(files != results[0][0][1] for each in results for _, files in each):
        sys.exit("the tools have left different files")
    by_tool = [[figures for figures, _ in each] for each in zip(*results, strict=True)]
    return [[median([figures[run] for figures in each]) for each in by_tool] for run in range(len(RUNS))]


def beside(tool: str, tasks: int, rounds: int) -> list[float]:
    ratios = []
    for name, (ours, theirs) in zip(RUNS, compare(["moorage", tool], tasks, rounds), strict=True):
        ratios.append(theirs.cpu / ours.cpu)
        row(tasks, name, f"{ours.cpu:.1f} s", f"{theirs.cpu:.1f} s", f"{ratios[-1]:.1f}")
    return ratios


def pyinfra(options: argparse.Namespace) -> Iterator[Target]:
    table("Tasks a host", "Work", "Moorage's CPU", "pyinfra's", "Times less")
    for tasks in options.tasks:
        ratios = beside("pyinfra", tasks, options.rounds)
        for name, ratio, wanted in zip(RUNS, ratios, WANTED.get(tasks, ()), strict=False):
            yield Target(f"{tasks} tasks, {name.lower()}: times less CPU than pyinfra", ratio, at_least=wanted)


def ansible(options: argparse.Namespace) -> Iterator[Target]:
    table("Tasks a host", "Work", "Moorage's CPU", "Ansible's", "Times less")
    beside("ansible", options.tasks[0], 1)
    yield from ()


def delayed(options: argparse.Namespace) -> Iterator[Target]:
    table("Tasks a host", f"Work, {DELAY * 1000:.0f} ms away", "Tool", "Wall time", "Round trips")
    turns = []
    for tasks in options.tasks:
        # The peer's turns grow with the tasks, so the larger size would only add minutes of waiting.
        tools = ["moorage", "pyinfra"] if tasks == options.tasks[0] else ["moorage"]
        runs = compare(tools, tasks, 1, DELAY)
        turns.append(runs[1][0].turns)
        for name, each in zip(RUNS, runs, strict=True):
            for tool, figures in zip(tools, each, strict=True):
                row(tasks, name, tool.replace("moo", "Moo"), f"{figures.wall:.1f} s", round(figures.turns))
    yield Target("Round trips that more tasks add to a run with nothing to do", turns[-1] - turns[0], at_most=0)


def scale(options: argparse.Namespace) -> Iterator[Target]:
    table(f"Hosts, {options.tasks[0]} tasks each", "First run", "The controller's memory", "Its open files")
    for count in options.hosts:
        (figures,), _ = from_nothing("moorage", count, options.tasks[0], runs=1)
        row(count, f"{figures.wall:.1f} s", f"{figures.megabytes:.0f} MB", figures.descriptors)
    yield Target(f"Open files with {count} hosts, under the usual limit", figures.descriptors, at_most=1024)


def sending(form: str, files: int, megabytes: int) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hosts = {f"h{number}": address for number, address in enumerate(ADDRESSES)}
        (folder / "tool").mkdir()
        size = megabytes * 1_000_000 // files
        figures = run_once("moorage", folder, hosts, files, 0, partial(workload.large_files, form, size))
        for host, number in itertools.product(hosts, range(files)):
            if (folder / "out" / host / f"f{number}").read_text() != workload.large_text(form, size, number, host):
                sys.exit(f"file {number} on {host} has other content")
        return figures


def contents(options: argparse.Namespace) -> Iterator[Target]:
    table("To ten hosts, as", "Files", "The controller's memory for 5 MB", "For 50 MB", "MB more for each MB")
    for form, files in (("source", 1), *((form, 50) for form in workload.FORMS)):
        few, many = (sending(form, files, megabytes).megabytes for megabytes in (5, 50))
        row(workload.FORMS[form], files, f"{few:.0f} MB", f"{many:.0f} MB", f"{(many - few) / 45:.1f}")
    yield from ()


def main() -> None:
    parts = {part.__name__: part for part in (pyinfra, ansible, delayed, scale, contents)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tasks", type=int, nargs="+", default=list(WANTED))
    parser.add_argument("--hosts", type=int, nargs="+", default=[10, 200, 400], help="for `scale`")
    options = parser.parse_args()
    need_program(SSHD, "openssh-server")
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    report([target for name in options.only for target in parts[name](options)])


if __name__ == "__main__":
    main()
