"""The configuration store beside reclass-rs. Prints the tables of docs/performance.md."""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import workload

HERE = Path(__file__).resolve().parent
MOORAGE = str(Path(sys.executable).with_name("moorage"))
CHANGE = ["set", "node.db_host=moved.example.org", "--label", "site3", "--json"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def measure(command: list, output: Path) -> Cost:
    """CPU time and peak memory of a whole process. A small one starts it, as a child inherits its parent's peak."""
    timer = (
        "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ); _, status, u = os.wait4(pid, 0);"
        "print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024, file=sys.stderr); sys.exit(status != 0)"
    )
    with output.open("wb") as file:
        words = [sys.executable, "-ISc", timer, *map(str, command)]
        ran = subprocess.run(words, stdout=file, stderr=subprocess.PIPE, text=True, timeout=600)
    if ran.returncode:
        sys.exit(f"{command} failed:\n{ran.stderr}")
    return Cost(*map(float, ran.stderr.split()[-2:]))


def in_turns(commands: dict[str, list], folder: Path, repeats: int) -> dict[str, Cost]:
    """Medians. The commands take turns, so that a busy spell weighs on all alike."""
    rounds = [{name: measure(words, folder / name) for name, words in commands.items()} for _ in range(repeats)]
    return {
        name: Cost(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True))) for name in commands
    }


def install_peer(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True, timeout=300)
    pip = [folder / "bin/python", "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt"]
    subprocess.run(pip, check=True, timeout=600, stderr=subprocess.DEVNULL)
    return folder / "bin/python"


def compare(folder: Path, peer: Path, count: int, repeats: int) -> None:
    workload.write_reclass(folder / "reclass", count)
    workload.write_moorage(folder / "cold", count)
    shutil.copytree(folder / "cold", folder / "stored")
    theirs, stored = [peer, HERE / "peer.py", folder / "reclass"], [MOORAGE, "-C", folder / "stored"]
    measure([*stored, "commit"], folder / "commit")
    whole = {"all": theirs, "render": [MOORAGE, "-C", folder / "cold", "render", "--json"]}
    whole |= {"yaml": [MOORAGE, "-C", folder / "cold", "render"], "dry": [*stored, *CHANGE, "--dry-run"]}
    single = {"one": [*theirs, "h77"], "get": [*stored, "get", "node", "--host", "h77", "--json"]}
    costs = in_turns(whole, folder, repeats) | in_turns(single, folder, 5 * repeats)
    check_equal(folder, count)
    for work, ours, their in (
        ("`render --json`", "render", "all"),
        ("`render`, as YAML", "yaml", "all"),
        ("`set --dry-run`", "dry", "all"),
        ("`get`", "get", "one"),
    ):
        a, b = costs[ours], costs[their]
        print(f"| {count:,} | {work} | {a} | {b} | {b.seconds / a.seconds:.1f} | {b.megabytes / a.megabytes:.1f} |")


def check_equal(folder: Path, count: int) -> None:
    import yaml

    read = {name: json.loads((folder / name).read_text()) for name in ("all", "render", "dry", "one", "get")}
    theirs = {host: {k: v for k, v in values.items() if k != "_reclass_"} for host, values in read["all"].items()}
    ours = {host: views["node"] for host, views in read["render"]["hosts"].items()}
    reached = {(change["host"], change["setting"]) for change in read["dry"]["changes"]}
    expected = {(f"h{i}", name) for i in range(3, count, 10) for name in ("db_host", "db_address", "db_url")}
    same_yaml = yaml.load((folder / "yaml").read_text(), yaml.CSafeLoader) == read["render"]
    if not (
        ours == theirs and len(ours["h77"]) == 30 and read["get"] == theirs["h77"] and reached == expected and same_yaml
    ):
        sys.exit("the outputs differ")


def growth(folder: Path, count: int, peers: bool, repeats: int) -> None:
    workload.write_moorage(folder / "site", count, peers=peers)
    moorage, store, commits = [MOORAGE, "-C", folder / "site"], folder / "site/.moorage", []
    for _ in range(repeats):
        shutil.rmtree(store, ignore_errors=True)
        commits.append(measure([*moorage, "commit"], folder / "out").seconds)
    size, sizes = sum(path.stat().st_size for path in store.iterdir()), []
    get = in_turns({"get": [*moorage, "get", "node", "--host", "h77", "--json"]}, folder, 5 * repeats)["get"]
    for change in (["history"], ["set", "node.rack=moved", "--host", "h77"]):
        measure([*moorage, *change], folder / "out")
        measure([*moorage, "store", "backup", folder / "backup"], folder / "out")
        sizes.append((folder / "backup").stat().st_size)
        os.unlink(folder / "backup")
    cells = (
        f"{statistics.median(commits):.2f} s",
        f"{size / 1e6:.1f} MB",
        f"{get.seconds:.3f} s",
        f"{(sizes[1] - sizes[0]) / 1e3:.1f} kB",
    )
    print(f"| {count:,} | {'yes' if peers else 'no'} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    compileall.compile_dir(HERE.parents[1] / "src", quiet=1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peer = install_peer(folder / "peer")
        print("| Hosts | Work | Moorage | reclass-rs | Times less CPU | Times less memory |\n" + "|---" * 6 + "|")
        for count in options.hosts:
            compare(folder / f"compare{count}", peer, count, options.repeats)
        print("\n| Hosts | Each lists all | First commit | Store | `get` | One value adds |\n" + "|---" * 6 + "|")
        for peers in (False, True):
            for count in options.hosts:
                growth(folder / f"growth{count}{peers}", count, peers, options.repeats)


if __name__ == "__main__":
    main()
