"""The OpenStack module: how `check` grows with compute hosts, and what the demo's applies cost.

python -m bench.openstack check|apply
"""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from bench.measure import MOORAGE, ROOT, Cost, Target, in_turns, report, row, run, table
from moorage.hosts.fleet import Fleet
from moorage.site import Site

DEMO = ROOT / "examples/openstack"
SIZES = 100, 1000
MORE_SERVICES = 20
OSDS = "service_type: osd\nplacement: {label: control}\ndata_devices: {all: true}\n"


def _write_site(folder: Path, count: int) -> None:
    control = {f"control{n}": {"address": f"10.1.0.{n}", "labels": ["control"]} for n in (1, 2, 3)}
    compute = {f"node{n}": {"address": f"10.2.{n // 200}.{n % 200 + 1}", "labels": ["compute"]} for n in range(count)}
    cloud = {"components": {"cloud": {"use": "moorage:openstack"}}, "values": [{"set": {"cloud.address": "10.1.0.9"}}]}
    folder.mkdir()
    (folder / "site.yaml").write_text(json.dumps({"hosts": control | compute} | cloud))
    (folder / "ceph.yaml").write_text(OSDS)


def check() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for count in SIZES:
            _write_site(Path(scratch, str(count)), count)

        def cost(count: int) -> Cost:
            return run(MOORAGE, "-C", Path(scratch, str(count)), "check")[1]

        costs = in_turns({str(count): lambda count=count: cost(count) for count in SIZES}, 3)
    table("Compute hosts", "CPU, s", "Memory, MB")
    for count, found in costs.items():
        row(count, f"{found.seconds:.1f}", f"{found.megabytes:.0f}")
    small, large = costs.values()
    report([Target("Ten times the compute hosts: CPU", large.seconds / small.seconds, at_most=12)])


def _round_trips() -> int:
    """How often an unchanged apply waits for hosts or clouds. It asks all of them at once."""
    with patch.object(Fleet, "run", autospec=True, side_effect=Fleet.run) as asking, Site(DEMO) as site:
        if site.apply().changed:
            sys.exit("an apply that should have been idle has changed something")
    return sum(bool(call.args[1]) for call in asking.call_args_list)


def _round_trips_with_more_services() -> int:
    tasks = [
        {"name": "schema", "command": {"run": ["true"], "unless": ["true"]}},
        {"name": "server", "service": {"run": ["sleep", "infinity"]}},
    ]
    service = {"placement": {"label": "control"}, "after": ["cloud_catalog"], "tasks": tasks}
    more = DEMO / "more.yaml"
    more.write_text(json.dumps({"components": {f"service{n}": service for n in range(MORE_SERVICES)}}))
    try:
        run(MOORAGE, "-C", DEMO, "apply", "--yes")
        return _round_trips()
    finally:
        more.unlink()


def apply() -> None:
    os.environ["MOORAGE_KEY_FILE"] = str(DEMO / ".moorage/key")
    environment = {**os.environ, "KEEP": "1", "PATH": f"{MOORAGE.parent}:{os.environ['PATH']}"}
    try:
        printed, _ = run("sh", "-c", '"$0" 2>&1', ROOT / "examples/demo-openstack", environment=environment)
        trips = _round_trips(), _round_trips_with_more_services()
    finally:
        run(ROOT / "lab/hosts", "down")
        shutil.rmtree(DEMO / ".moorage", ignore_errors=True)
    times = re.findall(r"That took ([\d.]+) s, and ([\d.]+) \+ ([\d.]+) s of CPU", printed)
    (first, first_cpu), (second, second_cpu) = ((float(wall), float(user) + float(own)) for wall, user, own in times)
    table("Apply", "Time, s", "CPU, s", "Round trips")
    row("First", f"{first:.0f}", f"{first_cpu:.1f}", "")
    row("Unchanged", f"{second:.1f}", f"{second_cpu:.1f}", trips[0])
    row(f"Unchanged, with {MORE_SERVICES} more services", "", "", trips[1])
    report(
        [
            Target("The first apply's time, over an unchanged one's", first / second, at_least=50),
            Target("The first apply's time, over Moorage's own CPU in it", first / first_cpu, at_least=20),
            Target("Round trips with more services, over those without", trips[1] / trips[0], at_most=1),
        ]
    )


if __name__ == "__main__":
    {"check": check, "apply": apply}[sys.argv[1]]()
