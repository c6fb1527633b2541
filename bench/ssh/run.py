"""Tasks over SSH, beside pyinfra and Ansible. It needs openssh-server. Prints the tables of docs/performance.md."""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import workload
from server import ADDRESSES, serving

HERE = Path(__file__).resolve().parent
BIN, PEERS = Path(sys.executable).parent, HERE.parents[1] / ".venv/peers/ssh"
COMMANDS = {
    "moorage": [BIN / "moorage", "apply", "--yes"],
    "pyinfra": [PEERS / "bin/pyinfra", "-y", "inventory.py", "deploy.py"],
    "ansible": [BIN / "ansible-playbook", "-i", "hosts", "play.yml"],
}
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    cpu: float
    wall: float
    turns: float
    megabytes: float
    descriptors: float


def spent() -> float:
    """By all processes that have ended, on both sides: we adopt those that outlive their parents."""
    deadline = time.monotonic() + 60
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            time.sleep(0 if os.waitpid(-1, os.WNOHANG)[0] else 0.02)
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


def twice(tool: str, count: int, tasks: int, delay: float) -> tuple[list[Cost], dict[str, tuple[bytes, int]]]:
    """The first run and an unchanged one, and what they left on the hosts."""
    with tempfile.TemporaryDirectory() as name:
        folder, costs = Path(name), []
        hosts = {f"h{number}": ADDRESSES[number % len(ADDRESSES)] for number in range(count)}
        for path in (folder / "tool", *(folder / "out" / host for host in hosts)):
            path.mkdir(parents=True)
        environment = os.environ | {"HOME": name, "MOORAGE_KEY_FILE": f"{name}/secrets"}
        for _ in range(2):
            before = spent()
            with serving(folder, folder / "state", delay) as (config, line), (folder / "log").open("w") as log:
                getattr(workload, tool)(folder / "tool", hosts, tasks, folder / "out", config)
                began = time.monotonic()
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                process = subprocess.Popen(COMMANDS[tool], cwd=folder / "tool", env=environment, **streams)
                most, wall = peaks(process), time.monotonic() - began
                if process.poll() != 0:
                    process.kill()
                    sys.exit(f"{tool} failed:\n{(folder / 'log').read_text()[-3000:]}")
            costs.append(Cost(spent() - before, wall, statistics.median(line.turns) if line else 0, *most))
        files = sorted((folder / "out").glob("*/*"))
        if len(files) != count * tasks:
            sys.exit(f"{tool} made {len(files)} files")
        return costs, {str(it.relative_to(folder)): (it.read_bytes(), it.stat().st_mode) for it in files}


def compare(tools: list[str], tasks: int, rounds: int, delay: float = 0.0) -> list[dict[str, Cost]]:
    """Medians, of the first run and of the second. The tools take turns, so that a busy spell slows all."""
    runs = [{tool: twice(tool, 10, tasks, delay) for tool in tools} for _ in range(rounds)]
    if any(left != runs[0]["moorage"][1] for each in runs for _, left in each.values()):
        sys.exit("the tools have left different files")
    return [
        {tool: Cost(*map(statistics.median, zip(*(it[tool][0][run] for it in runs), strict=True))) for tool in tools}
        for run in (0, 1)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("parts", nargs="*", default=["cpu", "ansible", "delay", "scale"])
    options = parser.parse_args()
    if not (PEERS / "bin/pyinfra").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS / "bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    names = ("First run", "Nothing to do")
    print("| Tasks a host | Work | Peer | Moorage's CPU | The peer's | Times less |\n|---|---|---|---|---|---|")
    cases = [("pyinfra", 20, options.rounds), ("pyinfra", 200, options.rounds)] * ("cpu" in options.parts)
    for peer, tasks, rounds in cases + [("ansible", 20, 1)] * ("ansible" in options.parts):
        for name, costs in zip(names, compare(["moorage", peer], tasks, rounds), strict=True):
            ours, theirs = costs["moorage"].cpu, costs[peer].cpu
            print(f"| {tasks} | {name} | {peer} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} |", flush=True)
    print("\n| Tasks a host | Work, 50 ms away | Moorage | Turns | pyinfra | Turns |\n|---|---|---|---|---|---|")
    for tasks in (20, 200) * ("delay" in options.parts):
        for name, costs in zip(names, compare(["moorage", "pyinfra"], tasks, 1, 0.05), strict=True):
            cells = " | ".join(f"{cost.wall:.1f} s | {cost.turns:.0f}" for cost in costs.values())
            print(f"| {tasks} | {name} | {cells} |", flush=True)
    print("\n| Hosts, 20 tasks each | First run | The controller's memory | Its open files |\n|---|---|---|---|")
    for count in (10, 200, 400) * ("scale" in options.parts):
        cost = twice("moorage", count, 20, 0.0)[0][0]
        print(f"| {count} | {cost.wall:.1f} s | {cost.megabytes:.0f} MB | {cost.descriptors} |", flush=True)


if __name__ == "__main__":
    main()
