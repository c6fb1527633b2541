"""The configuration store beside reclass-rs."""

import argparse
import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from bench.config import workload
from bench.measure import MOORAGE, Cost, Target, in_turns, median, peer, report, row, run, table

HERE = Path(__file__).resolve().parent
CHANGE = ["set", "node.db_host=moved.example.org", "--label", "site3", "--dry-run", "--json"]
GET = ["get", "node", "--host", "h77", "--json"]
HIERA = ["inventory", "--json", "--site-wide", "--host=h77"]
FLOOR = (
    "import gc, sys; gc.disable(); sys.modules['typing_extensions'] = None; import hashlib, msgspec, pathlib, sqlite3"
)
"""What `get` must import of others' code, with none of ours."""
PAIRS = {
    "render": ("`render --json`", "all"),
    "yaml": ("`render`, as YAML", "all"),
    "dry": ("`set --dry-run`", "all"),
    "get": ("`get`", "one"),
    "hiera": ("`inventory --host`", "one"),
    "floor": ("Only importing what `get` needs", "one"),
}
"""For each of our commands, its title and the peer's."""


class Growth(NamedTuple):
    commit: float
    megabytes: float
    get: float
    added_kilobytes: float


def reclass(folder: Path) -> list:
    """The command that renders every host, or those whose names are added."""
    return [peer("reclass", "reclass-rs==0.11.0") / "python", HERE / "peer.py", folder]


def compare(folder: Path, count: int, repeats: int) -> dict[str, Cost]:
    """How many times less each of our commands needs."""
    workload.write_reclass(folder / "reclass", count)
    workload.write_moorage(folder / "cold", count)
    shutil.copytree(folder / "cold", folder / "stored")
    theirs, cold, stored = (
        reclass(folder / "reclass"),
        [MOORAGE, "-C", folder / "cold"],
        [MOORAGE, "-C", folder / "stored"],
    )
    run(*stored, "commit")
    printed = {}

    def cost(name: str, command: list) -> Cost:
        printed[name], spent = run(*command)
        return spent

    whole = {"all": theirs, "render": [*cold, "render", "--json"], "yaml": [*cold, "render"], "dry": [*stored, *CHANGE]}
    single = {
        "one": [*theirs, "h77"],
        "get": [*stored, *GET],
        "hiera": [*stored, *HIERA],
        "floor": [sys.executable, "-c", FLOOR],
    }
    costs, ratios = {}, {}
    for commands, rounds in ((whole, repeats), (single, 5 * repeats)):
        costs |= in_turns({name: partial(cost, name, command) for name, command in commands.items()}, rounds)
    check_equal(printed, count)
    for name, (title, other) in PAIRS.items():
        pair = costs[name], costs[other]
        ratios[name] = Cost(pair[1].seconds / pair[0].seconds, pair[1].megabytes / pair[0].megabytes)
        shown = (f"{each.seconds:.3f} s, {each.megabytes:.0f} MB" for each in pair)
        row(count, title, *shown, *(f"{ratio:.1f}" for ratio in ratios[name]))
    return ratios


def check_equal(printed: dict[str, str], count: int) -> None:
    read = {name: json.loads(printed[name]) for name in ("all", "render", "dry", "get", "hiera")}
    theirs = {host: {k: v for k, v in values.items() if k != "_reclass_"} for host, values in read["all"].items()}
    ours = {host: views["node"] for host, views in read["render"]["hosts"].items()}
    reached = {(change["host"], change["setting"]) for change in read["dry"]["changes"]}
    linked = ("db_host", "db_address", "db_url")
    agree = {
        "render": ours == theirs and len(ours["h77"]) == 30,
        "yaml": yaml.load(printed["yaml"], yaml.CSafeLoader) == read["render"],
        "dry": reached == {(f"h{number}", name) for number in range(3, count, 10) for name in linked},
        "get": read["get"] == theirs["h77"],
        "hiera": read["hiera"]["hosts"]["h77"]["views"]["node"] == theirs["h77"],
    }
    if wrong := [PAIRS[name][0] for name, so in agree.items() if not so]:
        sys.exit(f"the output is not the peer's, for {', '.join(wrong)}")


def growth(folder: Path, count: int, peers: bool, repeats: int) -> Growth:
    workload.write_moorage(folder / "site", count, peers=peers)
    moorage, store = partial(run, MOORAGE, "-C", folder / "site"), folder / "site/.moorage"

    def first_commit() -> float:
        shutil.rmtree(store, ignore_errors=True)
        return moorage("commit")[1].seconds

    def backup_bytes() -> int:
        moorage("store", "backup", folder / "backup")
        return (folder / "backup").stat().st_size

    commit = median([first_commit() for _ in range(repeats)])
    size, before = sum(path.stat().st_size for path in store.iterdir()), backup_bytes()
    get = median([moorage(*GET)[1].seconds for _ in range(5 * repeats)])
    moorage("set", "node.rack=moved", "--host", "h77")
    added = backup_bytes() - before
    row(
        count,
        "yes" if peers else "no",
        f"{commit:.2f} s",
        f"{size / 1e6:.1f} MB",
        f"{get:.3f} s",
        f"{added / 1e3:.1f} kB",
    )
    return Growth(commit, size / 1e6, get, added / 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000, help="also measured: a tenth as many")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    counts = options.hosts // 10, options.hosts
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        table("Hosts", "Work", "Moorage", "reclass-rs", "Times less CPU", "Times less memory")
        small, less = (compare(folder / f"compare{count}", count, options.repeats) for count in counts)
        targets = [
            Target("`render`: times less CPU", less["render"].seconds, at_least=5),
            Target("`render`: times less memory", less["render"].megabytes, at_least=2),
            Target("`set --dry-run`: times less CPU", less["dry"].seconds, at_least=30),
            Target("`get`: times less CPU", less["get"].seconds, at_least=1.3),
            Target("`get` on a tenth of the hosts: times less CPU", small["get"].seconds, at_least=1),
        ]
        table("Hosts", "Every host lists all hosts", "First commit", "Store", "`get`", "One value adds")
        for peers in (False, True):
            few, many = (growth(folder / f"growth{count}{peers}", count, peers, options.repeats) for count in counts)
            case = "Ten times the hosts" + (", each listing all" if peers else "")
            targets += [
                Target(f"{case}: CPU of a commit", many.commit / few.commit, at_most=12),
                Target(f"{case}: size of the store", many.megabytes / few.megabytes, at_most=12),
                Target(f"{case}: CPU of `get`", many.get / few.get, at_most=1.5),
            ]
    report(targets)


if __name__ == "__main__":
    main()
