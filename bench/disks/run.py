"""A simulation: choosing disks beside Ceph's own library, and how a whole plan grows. No host is involved.

Prints the tables of docs/performance.md. It downloads Debian's python3-ceph-common into a temporary folder.
"""

import argparse
import copy
import gc
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.disks import workload
from bench.measure import Target, in_turns, report, row, run, table
from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.preview import preview
from moorage.ceph.reading.documents import read_previewed


def timed(works: dict[str, Callable], repeats: int) -> dict[str, float]:
    """Median CPU seconds, within this process."""

    def seconds(work: Callable) -> float:
        gc.collect()
        start = time.process_time()
        work()
        return time.process_time() - start

    return in_turns({name: partial(seconds, work) for name, work in works.items()}, repeats)


def fetch_peer(folder: Path) -> str:
    run("env", "--chdir", folder, "apt-get", "download", "python3-ceph-common")
    (package,) = folder.glob("*.deb")
    run("dpkg-deb", "--extract", package, folder)
    sys.path.append(str(folder / "usr/lib/python3/dist-packages"))
    return package.name.split("_")[1]


def compare(name: str, document: dict, texts: dict[str, str], repeats: int) -> Target:
    from ceph.deployment.drive_selection import DriveSelection
    from ceph.deployment.inventory import Device
    from ceph.deployment.service_spec import ServiceSpec

    def our_input():
        spec = read_previewed(Fields(document, "the spec", Position("bench"), Faults()))
        return spec, {host: read_inventory(text, host) for host, text in texts.items()}

    def their_input():
        devices = {host: [Device.from_json(it) for it in json.loads(text)] for host, text in texts.items()}
        return ServiceSpec.from_json(copy.deepcopy(document)), devices

    def ours(spec, inventories):
        return preview({host: [spec] for host in inventories}, inventories, Faults())

    def theirs(spec, inventories):
        return {host: DriveSelection(spec, devices) for host, devices in inventories.items()}

    mine, peer = our_input(), their_input()
    osds, selections = ours(*mine)["osds"], theirs(*peer)
    for role in ("data", "db", "wal"):
        picked = {(host, it.path) for host in texts for it in getattr(selections[host], f"{role}_devices")()}
        if picked != {(osd["host"], osd[role]) for osd in osds if osd[role]}:
            sys.exit(f"{name}: the {role} disks differ")
    works = {"ours": lambda: ours(*mine), "theirs": lambda: theirs(*peer)}
    works |= {"our whole": lambda: ours(*our_input()), "their whole": lambda: theirs(*their_input())}
    cost = timed(works, repeats)
    pairs = ((cost["ours"], cost["theirs"]), (cost["our whole"], cost["their whole"]))
    row(name, len(osds), *(cell for a, b in pairs for cell in (_ms(a), _ms(b), f"{a / b:.2f}")))
    return Target(f"Choosing by {name}: share of Ceph's CPU", cost["ours"] / cost["theirs"], at_most=0.5)


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f} ms"


def growth(folder: Path, hosts: int, repeats: int) -> Iterator[Target]:
    for name, built in (("The first, which makes every OSD", False), ("With nothing to do", True)):
        worlds = {count: workload.world(folder / f"{count}{built}", count, built) for count in (hosts, 10 * hosts)}
        for count, world in worlds.items():
            steps = world.component_plan().steps
            making = sum(step.name.startswith("osd on") and not step.blocked for step in steps)
            if steps if built else making != count * workload.OSDS_PER_HOST:
                sys.exit(f"the plan for {count} hosts is not the one meant: {steps[:1]}")
        small, large = timed({str(count): world.component_plan for count, world in worlds.items()}, repeats).values()
        row(name, _ms(small), _ms(large), f"{large / small:.1f}")
        yield Target(f"{name}: times the CPU for ten times the hosts", large / small, at_most=12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=180)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        print(f"\nA simulation of {options.hosts} hosts, beside Ceph {fetch_peer(Path(temporary))}")
        table("Spec", "OSDs", "Choosing", "Ceph", "Ratio", "Reading and choosing", "Ceph", "Ratio")
        targets = []
        for name, (document, shared) in workload.SPECS.items():
            texts = {f"h{number}": workload.inventory(number, shared) for number in range(options.hosts)}
            targets.append(compare(name, document, texts, options.repeats))
        table("Plan", f"{options.hosts:,} hosts", f"{10 * options.hosts:,} hosts", "Ratio")
        report([*targets, *growth(Path(temporary), options.hosts, options.repeats)])


if __name__ == "__main__":
    main()
