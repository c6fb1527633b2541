"""moorage.cloud beside openstacksdk, in one run, with their results compared. See docs/performance.md.

`replay` needs no cloud. `live` needs `lab/cloud up`, and leaves its servers in the lab.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import moorage.cloud  # noqa: E402
from lab.cloudlab.fakes import FakeCloud  # noqa: E402


def run(*command, environment=None):
    """What a process printed, and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Pair:
    """The two libraries, pointed at one cloud."""

    def __init__(self, clouds_file, cloud):
        self._peers = Path(run(HERE.parent / "lab/cloud", "peers")[0].strip())
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        self._environment = {**inherited, "OS_CLIENT_CONFIG_FILE": str(clouds_file), "OS_CLOUD": cloud}

    def call(self, library, *work):
        python = sys.executable if library == "moorage" else self._peers / "python"
        return json.loads(run(python, HERE / "cloud_client.py", library, *work, environment=self._environment)[0])

    def command(self, library):
        ours = (Path(sys.executable).with_name("moorage"), "cloud", "servers", "list")
        words = ours if library == "moorage" else (self._peers / "openstack", "server", "list")
        table, cpu = run(*words, environment=self._environment)
        return {
            "cpu": cpu,
            "result": sorted(word for word in table.split() if len(word) == 36 and word.count("-") == 4),
        }


def compare(title, measure, unit, rounds):
    """The two take turns, so that a busy machine slows both."""
    ours, theirs = zip(*((measure("moorage"), measure("sdk")) for _ in range(rounds)), strict=True)
    if any(each["result"] != ours[0]["result"] for each in (*ours, *theirs)):
        sys.exit(f"{title}: the results differ")
    report(title.format(len(ours[0]["result"])), ours, theirs, unit)


def report(title, ours, theirs, unit):
    for name in dict.fromkeys([unit, *(name for name in ours[0] if name != "result")]):
        a, b = (statistics.median(each[name] for each in runs) for runs in (ours, theirs))
        print(f"{title:44} {name:9} moorage {a:7.3g}   openstacksdk {b:7.3g}   {b / a:6.1f} times", flush=True)
        title = ""


def replay(count, rounds):
    """A record from the lab, repeated with new ids and addresses. One server in ten has a floating IP."""
    recorded = json.loads((HERE / "cloud_server.json").read_text())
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
        compare("List {} servers from replayed pages", lambda library: both.call(library, "replay"), "cpu", rounds)


def live(count, boots, rounds):
    os.environ["OS_CLIENT_CONFIG_FILE"] = file = str(HERE.parent / ".lab/clouds.yaml")
    both, cloud = Pair(file, "lab"), moorage.cloud.connect("lab")
    if cloud.servers.list():
        sys.exit("the lab must start with no servers: run lab/cloud down, then lab/cloud up")
    image = cloud.images.ensure("bench", file=__file__).resource
    for library in ("moorage", "sdk"):
        both.command(library)  # Both have their bytecode cached after this.
    compare("servers list, cold, {} servers", both.command, "cpu", rounds)

    runs = []
    for library in ("sdk", "moorage"):
        runs.insert(0, [both.call(library, "boot", str(boots))])
        good = sum(
            each.name.startswith(library) and bool(each.public_ip) for each in cloud.servers.list(status="ACTIVE")
        )
        if good != boots:
            sys.exit(f"{library} left only {good} of {boots} servers running with a public address")
    report(f"Boot {boots} servers with public addresses", *runs, "requests")

    fill(cloud, image, count)
    compare("List {} servers with their addresses", lambda library: both.call(library, "addresses"), "requests", 1)
    compare("servers list, cold, {} servers", both.command, "cpu", rounds)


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
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.work == "replay":
        replay(options.servers or 5000, options.rounds)
    else:
        live(options.servers or 200, options.boots, options.rounds)


if __name__ == "__main__":
    main()
