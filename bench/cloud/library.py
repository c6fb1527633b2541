"""moorage.cloud beside openstacksdk, in one run, with their results compared. See docs/performance.md.

`replay` needs no cloud. `live` needs `lab/cloud up`, and leaves its servers in the lab.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

import moorage.cloud
from bench.measure import MOORAGE, ROOT, Target, report, row, run, table
from lab.cloudlab.fakes import FakeCloud

HERE = Path(__file__).resolve().parent
LIBRARIES = ("moorage", "sdk")


class Pair:
    """The two libraries, pointed at one cloud."""

    def __init__(self, clouds_file, cloud):
        self._peers = Path(run(ROOT / "lab/cloud", "peers")[0].strip())
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        self._environment = {**inherited, "OS_CLIENT_CONFIG_FILE": str(clouds_file), "OS_CLOUD": cloud}

    def call(self, library, *work):
        python = sys.executable if library == "moorage" else self._peers / "python"
        return json.loads(run(python, HERE / "client.py", library, *work, environment=self._environment)[0])

    def command(self, library):
        ours = (MOORAGE, "cloud", "servers", "list")
        words = ours if library == "moorage" else (self._peers / "openstack", "server", "list")
        printed, cost = run(*words, environment=self._environment)
        ids = sorted(word for word in printed.split() if len(word) == 36 and word.count("-") == 4)
        return {"cpu": cost.seconds, "result": ids}


def compare(work, what, measure, rounds):
    """The two take turns, so that a busy machine slows both."""
    ours, theirs = zip(*([measure(library) for library in LIBRARIES] for _ in range(rounds)), strict=True)
    if any(each["result"] != ours[0]["result"] for each in (*ours, *theirs)):
        sys.exit(f"{work}: the results differ")
    return shown(work.format(len(ours[0]["result"])), what, ours, theirs)


def shown(work, what, ours, theirs):
    """Print a row, and give its two medians."""
    key, form = ("requests", "{:,.0f}") if what == "Requests" else ("cpu", "{:.2f} s")
    a, b = (statistics.median(each[key] for each in runs) for runs in (ours, theirs))
    row(work, what, form.format(a), form.format(b), f"{b / a:.1f}")
    return a, b


def replay(count, rounds):
    """A record from the lab, repeated with new ids and addresses. One server in ten has a floating IP."""
    recorded = json.loads((HERE / "server.json").read_text())
    fixed, floating = recorded["addresses"]["private"]
    with FakeCloud() as fake, tempfile.TemporaryDirectory() as folder:
        fake.lists["networks"] = [
            {"id": "n", "name": "private"},
            {"id": "e", "name": "public", "router:external": True},
        ]
        for number in range(count):
            identifier, tail = str(uuid.uuid4()), f"{number // 250}.{number % 250 + 1}"
            addresses = [{**fixed, "addr": f"10.9.{tail}"}]
            if number % 10 == 0:
                addresses.append({**floating, "addr": f"198.18.{tail}"})
                pair = {"fixed_ip_address": f"10.9.{tail}", "floating_ip_address": f"198.18.{tail}"}
                port = {"port_id": f"p{number}", "port_details": {"device_id": identifier}, "floating_network_id": "e"}
                fake.lists["floatingips"].append({"id": f"f{number}", "status": "ACTIVE", **pair, **port})
            fake.lists["servers"].append(
                {**recorded, "id": identifier, "name": f"node-{number}", "addresses": {"private": addresses}}
            )
        (file := Path(folder, "clouds.json")).write_text(json.dumps({"clouds": {"fake": {"auth": fake.auth}}}))
        both = Pair(file, "fake")
        work = "List {:,} servers from replayed pages"
        ours, theirs = compare(work, "CPU of the call", lambda library: both.call(library, "replay"), rounds)
    yield Target("Listing from replayed pages: times less CPU", theirs / ours, at_least=40)


def live(count, boots, rounds):
    os.environ["OS_CLIENT_CONFIG_FILE"] = file = str(ROOT / ".lab/clouds.yaml")
    both, cloud = Pair(file, "lab"), moorage.cloud.connect("lab")
    if cloud.servers.list():
        sys.exit("the lab must start with no servers: run lab/cloud down, then lab/cloud up")
    image = cloud.images.ensure("bench", file=__file__).resource
    for library in LIBRARIES:
        both.command(library)  # Both have their bytecode cached after this.
    listing = "`moorage cloud servers list`, cold, {} servers"
    ours, theirs = compare(listing, "CPU of the process", both.command, rounds)
    yield Target("The command, cold: times less CPU", theirs / ours, at_least=2.5)

    runs = []
    for library in ("sdk", "moorage"):
        runs.insert(0, [both.call(library, "boot", str(boots))])
        good = sum(
            each.name.startswith(library) and bool(each.public_ip) for each in cloud.servers.list(status="ACTIVE")
        )
        if good != boots:
            sys.exit(f"{library} left only {good} of {boots} servers running with a public address")
    ours, theirs = shown(f"Boot {boots} servers at once with public addresses", "Requests", *runs)
    yield Target("Booting: times fewer requests", theirs / ours, at_least=4)

    fill(cloud, image, count)
    work = "List {} servers with their addresses"
    ours, _ = compare(work, "Requests", lambda library: both.call(library, "addresses"), 1)
    yield Target("Listing with addresses: requests", ours, at_most=3)
    compare(listing, "CPU of the process", both.command, rounds)


def fill(cloud, image, count):
    """Nova makes many at once faster than one by one."""
    server = {"name": "filler", "imageRef": image.id, "flavorRef": cloud.flavors.get("tiny").id}
    server["networks"] = [{"uuid": cloud.networks.get("private").id}]
    deadline = time.monotonic() + 3600
    while (servers := cloud.servers.list()) and time.monotonic() < deadline:
        if any(each.status == "BUILD" for each in servers):
            time.sleep(5)
        elif len(servers) < count:
            batch = {**server, "name": f"filler-{len(servers)}", "min_count": min(count - len(servers), 40)}
            cloud.request("compute", "POST", "/servers", json={"server": batch}, warn=False)
        else:
            return
    sys.exit("the lab did not make its servers within an hour")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("replay", "live"))
    parser.add_argument("--servers", type=int, help="how many to list (default: 5000 replayed, 200 live)")
    parser.add_argument("--boots", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    table("Work", "Measure", "Moorage", "Peer", "Times less")
    if options.work == "replay":
        report(replay(options.servers or 5000, options.rounds))
    else:
        report(live(options.servers or 200, options.boots, options.rounds))


if __name__ == "__main__":
    main()
