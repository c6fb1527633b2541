"""Commits and small changes on a site with tasks, beside ansible-core and compiled Jinja2."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.fleet import workload
from bench.measure import MOORAGE, Cost, Target, in_turns, report, row, run, table

PEERS_HOSTS = 100
HOST = workload.host_name(77)


def moorage(site: Path, *arguments: object) -> Cost:
    environment = os.environ | {"MOORAGE_KEY_FILE": str(site.with_name("key"))}
    return run(MOORAGE, "-C", site, *arguments, environment=environment)[1]


def first_commit(site: Path) -> Cost:
    shutil.rmtree(site / ".moorage", ignore_errors=True)
    return moorage(site, "commit")


def rendered_by(program: str, site: Path) -> tuple[str, Cost]:
    environment = os.environ | {"MOORAGE_KEY_FILE": str(site.with_name("key")), "LC_ALL": "C.UTF-8"}
    return run(sys.executable, "-m", f"bench.fleet.{program}", site, environment=environment)


def beside(program: str, title: str, site: Path, count: int, rounds: int) -> float:
    """Our CPU as a share of that of a program which only renders. No file lists all hosts, as it would loop on each."""
    workload.write(site, count, members=False)
    first_commit(site)
    ours = rendered_by("rendered", site)[0]

    def theirs() -> Cost:
        printed, cost = rendered_by(program, site)
        if printed != ours:
            sys.exit(f"{title} rendered other bytes: {printed.strip()}, against {ours.strip()}")
        return cost

    commit, other = in_turns({"commit": lambda: first_commit(site), program: theirs}, rounds).values()
    ratio = commit.seconds / other.seconds
    row(count, 10 * count, _shown(commit), f"{title}: {_shown(other)}", f"{ratio:.2f}")
    return ratio


def changes(site: Path, count: int, rounds: int, *, members: bool = True) -> dict[str, Cost]:
    """Each starts from a copy of the same first commit, and its files."""
    workload.write(site, count, members=members)
    costs = in_turns({"A first commit": lambda: first_commit(site)}, rounds)
    moorage(site, "set", "base.rack=spare", "--host", HOST)

    def on_a_copy(*arguments: object, edit: Callable[[Path], object] = lambda copy: None) -> Callable[[], Cost]:
        def work() -> Cost:
            copy = site.with_name("copy")
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(site, copy)
            edit(copy)
            return moorage(copy, *arguments)

        return work

    def edit_a_template(copy: Path) -> None:
        (copy / "app09.j2").write_text(workload.template("app09") + "debug = false\n")

    works = {
        "`set`": on_a_copy("set", "base.rack=moved", "--host", HOST),
        "`rotate`": on_a_copy("rotate", "base.token", "--host", HOST),
        "`revert`": on_a_copy("revert", 1),
        "`commit` of the same files": on_a_copy("commit"),
        "`commit` of one edited template": on_a_copy("commit", edit=edit_a_template),
        "`commit` of one more host": on_a_copy("commit", edit=lambda copy: workload.write_hosts(copy, count + 1)),
    }
    return costs | in_turns(works, rounds)


def _one_more(costs: dict[str, Cost]) -> float:
    """What a new host adds to reading the files, as a multiple of a `set`."""
    added = costs["`commit` of one more host"].seconds - costs["`commit` of the same files"].seconds
    return added / costs["`set`"].seconds


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000, help="also measured: a tenth as many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    counts = options.hosts // 10, options.hosts
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        table("Hosts", "Files", "A first commit", "Rendering alone", "Times its CPU")
        beside("peer", "ansible-core", folder / "peer", PEERS_HOSTS, options.rounds)
        _, over_the_floor = (beside("floor", "Jinja2", folder / f"floor{n}", n, options.rounds) for n in counts)
        few, many = (changes(folder / f"site{count}", count, options.rounds) for count in counts)
        unlisted = changes(folder / "unlisted", options.hosts, options.rounds, members=False)
    table("Work", *(f"{count:,} hosts" for count in counts), "The same, with no `/etc/hosts`")
    for name in few:
        row(name, _shown(few[name]), _shown(many[name]), _shown(unlisted[name]))
    seconds = {name: cost.seconds for name, cost in many.items()}
    growth = seconds["A first commit"] / few["A first commit"].seconds
    report(
        [
            Target("`rotate`, against `set`", seconds["`rotate`"] / seconds["`set`"], at_most=2),
            Target("`revert`, against `set`", seconds["`revert`"] / seconds["`set`"], at_most=2),
            Target("One more host, against `set`", _one_more(unlisted), at_most=2),
            Target("One more host, which changes every `/etc/hosts`, against `set`", _one_more(many), at_most=2),
            Target("A first commit, at ten times the hosts", growth, at_most=12),
            Target("A first commit, against Jinja2", over_the_floor, at_most=4),
        ]
    )


if __name__ == "__main__":
    main()
