"""Whether writers are treated fairly: twenty at once, and a long commit beside short ones that never pause.

python -m bench.writers [--store URL]
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.config import workload
from bench.measure import MOORAGE, Target, in_turns, report, row, run, table
from moorage.site import Site

HOSTS = 1000
WRITERS = 20
WRITES = 5


class Writes(NamedTuple):
    """The median and the longest wall time of some writes, and the mean CPU of one."""

    median: float
    slowest: float
    cpu: float


def timed(work) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def commands(moorage: list, count: int) -> Writes:
    """The writes of some `moorage set` that start together."""

    def write(number: int) -> tuple[float, float]:
        began = time.monotonic()
        _, cost = run(*moorage, "set", f"node.rack=r{time.time_ns()}", "--host", f"h{number}")
        return time.monotonic() - began, cost.seconds

    with ThreadPoolExecutor(count) as pool:
        times, cpus = zip(*pool.map(write, range(count)), strict=True)
    return Writes(statistics.median(times), max(times), statistics.mean(cpus))


def move(site: Site, number: int) -> None:
    site.set({"node.rack": f"r{time.time_ns()}"}, host=f"h{number}")


def program(place: tuple, number: int, start, results) -> None:
    with Site(*place) as site:
        move(site, number)
        start.wait(300)
        began = time.process_time()
        times = [timed(lambda: move(site, number)) for _ in range(WRITES)]
        results.put((times, (time.process_time() - began) / WRITES))
        # A process that ends takes CPU from those that still write.
        start.wait(300)


def programs(place: tuple, count: int) -> Writes:
    """The writes of some running programs, which write without a pause."""
    start, results = multiprocessing.Barrier(count), multiprocessing.Queue()
    writers = [multiprocessing.Process(target=program, args=(place, n, start, results)) for n in range(count)]
    for writer in writers:
        writer.start()
    each, cpus = zip(*(results.get(timeout=600) for _ in writers), strict=True)
    times = [seconds for some in each for seconds in some]
    for writer in writers:
        writer.join(60)
    return Writes(statistics.median(times), max(times), statistics.mean(cpus))


def keep_writing(place: tuple, number: int, started, stop) -> None:
    with Site(*place) as site:
        while not stop.is_set():
            move(site, number)
            started.set()


def long_commit(moorage: list, place: tuple, rivals: int):
    """The cost of a value that reaches every host, beside programs that write without a pause."""
    started, stop = multiprocessing.Event(), multiprocessing.Event()
    writers = [multiprocessing.Process(target=keep_writing, args=(place, n, started, stop)) for n in range(rivals)]
    for writer in writers:
        writer.start()
    try:
        if rivals and not started.wait(60):
            sys.exit("the short writers did not start")
        return run(*moorage, "set", f"node.domain=d{time.time_ns()}.example.org")[1]
    finally:
        stop.set()
        for writer in writers:
            writer.join(60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="the URL of an empty store (default: SQLite)")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary) / "site"
        workload.write_moorage(folder, HOSTS)
        place = (folder, options.store or str(folder / "store.db"))
        moorage = [MOORAGE, "-C", folder, "--store", place[1]]
        run(*moorage, "commit")
        cases = {
            "Commands that start together": {
                "alone": lambda: commands(moorage, 1),
                "many": lambda: commands(moorage, WRITERS),
            },
            "Programs that write without a pause": {
                "alone": lambda: programs(place, 1),
                "many": lambda: programs(place, WRITERS),
            },
        }
        table(
            f"{WRITERS} writers", "One write alone", "The slowest write", "Ratio", "CPU of a write alone", "Among them"
        )
        targets = []
        for title, works in cases.items():
            alone, many = in_turns(works, options.repeats).values()
            ratio = many.slowest / alone.median
            cpus = (f"{each.cpu * 1000:.0f} ms" for each in (alone, many))
            row(title, f"{alone.median:.3f} s", f"{many.slowest:.3f} s", f"{ratio:.1f}", *cpus)
            targets.append(Target(f"{title}: the slowest write, to one alone", ratio, at_most=30))
        with Site(*place) as site:
            if len(site.history(limit=None)) != 1 + options.repeats * (WRITERS + 1) * (WRITES + 2):
                sys.exit("a write was lost")
        table("A value that reaches every host", "CPU", "Memory")
        works = {
            "Alone": lambda: long_commit(moorage, place, 0),
            "Beside three programs that write without a pause": lambda: long_commit(moorage, place, 3),
        }
        for title, cost in in_turns(works, options.repeats).items():
            row(title, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB")
    report(targets)


if __name__ == "__main__":
    main()
