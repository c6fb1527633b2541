"""Whether time and memory grow faster than the job. Each job runs at a usual size, and at ten times that.

python -m bench.growth [JOB…]
"""

import json
import os
import resource
import statistics
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from bench.measure import Target, report, row, run, table
from moorage.ceph.drives.inventory import read_inventory
from moorage.site import Site

EVERYWHERE = {"placement": {"host_pattern": "*"}}
HERE = {"hosts": {"here": {"connection": "local"}}}


def hosts(count):
    return {"hosts": {f"node{n}": {"labels": [f"rack{n // 20}"]} for n in range(count)}}


def many_hosts(count):
    settings = {"port": {"default": 80}, "url": {"link": "http://{{ host.name | upper }}:{{ self.port }}"}}
    tasks = [{"name": "t", "file": {"path": "/etc/app", "content": "{{ app.url }}"}}]
    front = {"settings": {"urls": {"link": "{{ members('app') | map(attribute='url') | list }}"}}}
    values = [{"host": f"node{n}", "set": {"app.port": n}} for n in range(count)]
    app = EVERYWHERE | {"settings": settings, "tasks": tasks}
    return hosts(count) | {"components": {"app": app, "front": front}, "values": values}


def many_components(count):
    link = {"x": {"link": "{{ base.x }}"}}
    return {
        "components": {"base": {"settings": {"x": {"default": 1}}}}
        | {f"c{n}": {"settings": link} for n in range(count)}
    }


def a_chain(count):
    settings = {f"s{n}": {"link": f"{{{{ self.s{n + 1} + 1 }}}}"} for n in range(count)}
    return {"components": {"a": {"settings": settings | {f"s{count}": {"default": 0}}}}}


def on_this_machine(tasks):
    return HERE | {"components": {"a": EVERYWHERE | {"settings": {"x": {"default": 1}}, "tasks": tasks}}}


def committing(make):
    def job(folder, count):
        (folder / "site.yaml").write_text(json.dumps(make(count), indent=1))
        return Site(folder).commit

    return job


def applying(make):
    def job(folder, count):
        (folder / "site.yaml").write_text(json.dumps(on_this_machine(make(count)), indent=1))
        return lambda: sys.exit("a step failed") if Site(folder).apply()["failed"] else None

    return job


def revisions(folder, count):
    committing(many_components)(folder, 1)()
    site = Site(folder)
    return lambda: ([site.set({"base.x": n}) for n in range(count)], site.history(), site.prune(1))


def disks(folder, count):
    listed = [{"path": f"/dev/disk{n}x", "rejected_reasons": ["Has BlueStore device label"]} for n in range(count)]
    return lambda: read_inventory(json.dumps(listed), "file")


JOBS = {
    "hosts": (1000, committing(many_hosts)),
    "components": (200, committing(many_components)),
    "links in a chain": (200, committing(a_chain)),
    "items in a value": (
        10_000,
        committing(lambda n: {"components": {"a": {"settings": {"x": {"default": [*range(n)]}}}}}),
    ),
    "lines of a template": (
        2000,
        applying(lambda n: [{"name": "t", "file": {"path": "out", "content": "{{ a.x }}\n" * n}}]),
    ),
    "tasks on a host": (100, applying(lambda n: [{"name": f"t{i}", "file": {"path": f"out/{i}"}} for i in range(n)])),
    "bytes into a command": (
        1_500_000,
        applying(lambda n: [{"name": "t", "command": {"run": ["wc"], "stdin": "x" * n}}]),
    ),
    "revisions": (100, revisions),
    "disks in an inventory": (2000, disks),
}


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(name, count):
    """CPU seconds, the helper's included, and the most bytes that Python held. A first small run loads the code."""
    figures = []
    for size, traced in ((2, False), (count, False), (count + 1, True)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MOORAGE_STATE_DIR"] = f"{folder}/state"
            work = JOBS[name][1](Path(folder), size)
            if traced:
                tracemalloc.start()
            started = cpu()
            work()
            figures.append(tracemalloc.get_traced_memory()[1] if traced else cpu() - started)
    return figures[1:]


def in_turns(name, sizes, rounds=3):
    """Each size's medians. The sizes take turns, so that a busy spell slows both."""
    turns = [
        [run(sys.executable, "-m", "bench.growth", "--one", name, size)[0] for size in sizes] for _ in range(rounds)
    ]
    by_size = (map(json.loads, each) for each in zip(*turns, strict=True))
    return [list(map(statistics.median, zip(*runs, strict=True))) for runs in by_size]


def main(names):
    table("Job", "Sizes", "CPU, s", "Ratio", "Memory, MiB", "Ratio")
    targets = []
    for name in names or JOBS:
        sizes = JOBS[name][0], 10 * JOBS[name][0]
        (time1, memory1), (time2, memory2) = in_turns(name, sizes)
        times, memories = f"{time1:.2f}, {time2:.2f}", f"{memory1 / 2**20:.1f}, {memory2 / 2**20:.1f}"
        ratios = time2 / time1, memory2 / memory1
        row(name, f"{sizes[0]:,}, {sizes[1]:,}", times, f"{ratios[0]:.1f}", memories, f"{ratios[1]:.1f}")
        targets.append(Target(f"Ten times the {name}: CPU or memory, whichever grows more", max(ratios), at_most=12))
    report(targets)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(sys.argv[2], int(sys.argv[3]))))
    else:
        main(sys.argv[1:])
