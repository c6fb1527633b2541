"""Whether a long history makes a commit dearer, or a program that lives long larger. Then, what `prune` gives back."""

import argparse
import itertools
import resource
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.config import workload
from bench.measure import MOORAGE, Cost, Target, in_turns, report, row, run, table
from moorage.site import Site

HOSTS = 100
_NUMBERS = itertools.count()


def commits(site: Site, count: int) -> Cost:
    """The CPU of each of some commits of one value, and this process's peak of memory after them."""
    began = time.process_time()
    for number in itertools.islice(_NUMBERS, count):
        site.set({"node.rack": f"r{number}"}, host=f"h{number % HOSTS}")
    return Cost((time.process_time() - began) / count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def command(folder: Path) -> Cost:
    return run(MOORAGE, "-C", folder, "set", f"node.rack=r{next(_NUMBERS)}", "--host", "h7")[1]


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in (folder / ".moorage").iterdir()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=10_000)
    revisions = parser.parse_args().revisions
    with tempfile.TemporaryDirectory() as temporary:
        young, old = Path(temporary, "young"), Path(temporary, "old")
        workload.write_moorage(young, HOSTS)
        with Site(young) as site:
            site.commit()
            # From here on every host has an override, so that only the history differs between the two.
            commits(site, HOSTS)
        shutil.copytree(young, old)
        with Site(young) as short, Site(old) as long:
            early = commits(long, revisions // 10)
            late = commits(long, revisions - revisions // 10)
            few, many = in_turns({site: partial(commits, site, 20) for site in (short, long)}, 5).values()
        first, last = in_turns({folder: partial(command, folder) for folder in (young, old)}, 9).values()
        table("Measure", "Short history", f"{revisions:,} revisions more", "Ratio")
        figures = {
            "CPU of a commit in a program, ms": (few.seconds * 1000, many.seconds * 1000),
            "Memory of that program, MB": (early.megabytes, late.megabytes),
            "CPU of `moorage set`, ms": (first.seconds * 1000, last.seconds * 1000),
            "Memory of `moorage set`, MB": (first.megabytes, last.megabytes),
        }
        for title, (before, after) in figures.items():
            row(title, f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}")
        size = megabytes(old)
        pruning = run(MOORAGE, "-C", old, "store", "prune", "--keep", "10")[1]
        table("The store", "After `prune --keep 10`", "Its CPU")
        row(f"{size:.1f} MB", f"{megabytes(old):.1f} MB", f"{pruning.seconds:.1f} s")
    report(Target(f"{title}: long history to short", b / a, at_most=1.25) for title, (a, b) in figures.items())


if __name__ == "__main__":
    main()
