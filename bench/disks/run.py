"""A simulation: choosing disks beside Ceph's own library, and how a whole plan grows. No host is involved.

Prints the tables of docs/performance.md. It downloads Debian's python3-ceph-common into a temporary folder.
"""

import argparse
import copy
import gc
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))

import workload

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.preview import preview
from moorage.ceph.reading.documents import read_previewed


def in_turns(works: dict[str, Callable], repeats: int) -> dict[str, float]:
    """Median CPU seconds. The works take turns, so that a busy spell weighs on all alike."""
    costs: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            gc.collect()
            start = time.process_time()
            work()
            costs[name].append(time.process_time() - start)
    return {name: statistics.median(each) for name, each in costs.items()}


def fetch_peer(folder: Path) -> str:
    subprocess.run(["apt-get", "download", "python3-ceph-common"], cwd=folder, check=True, capture_output=True)
    (package,) = folder.glob("*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    sys.path.append(str(folder / "usr/lib/python3/dist-packages"))
    return package.name.split("_")[1]


def compare(name: str, document: dict, texts: dict[str, str], repeats: int) -> None:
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
    cost = in_turns(works, repeats)
    pairs = ((cost["ours"], cost["theirs"]), (cost["our whole"], cost["their whole"]))
    cells = " | ".join(f"{a * 1e3:.0f} ms | {b * 1e3:.0f} ms | {a / b:.2f}" for a, b in pairs)
    print(f"| {name} | {len(osds):,} | {cells} |", flush=True)


def growth(folder: Path, hosts: int, repeats: int) -> None:
    for name, built in (("The first, which makes every OSD", False), ("With nothing to do", True)):
        worlds = {count: workload.world(folder / f"{count}{built}", count, built) for count in (hosts, 10 * hosts)}
        for count, world in worlds.items():
            steps = world.outlook().steps
            making = sum(step.name.startswith("osd on") and not step.blocked for step in steps)
            if steps if built else making != count * workload.OSDS_PER_HOST:
                sys.exit(f"the plan for {count} hosts is not the one meant: {steps[:1]}")
        small, large = in_turns({str(count): world.outlook for count, world in worlds.items()}, repeats).values()
        print(f"| {name} | {small * 1e3:,.0f} ms | {large * 1e3:,.0f} ms | {large / small:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=180)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        print(f"A simulation of {options.hosts} hosts, beside Ceph {fetch_peer(Path(temporary))}\n")
        print("| Spec | OSDs | Choosing | Ceph | Ratio | Reading and choosing | Ceph | Ratio |\n" + "|---" * 8 + "|")
        for name, (document, shared) in workload.SPECS.items():
            texts = {f"h{number}": workload.inventory(number, shared) for number in range(options.hosts)}
            compare(name, document, texts, options.repeats)
        print(f"\n| Plan | {options.hosts:,} hosts | {10 * options.hosts:,} hosts | Ratio |\n" + "|---" * 4 + "|")
        growth(Path(temporary), options.hosts, options.repeats)


if __name__ == "__main__":
    main()
