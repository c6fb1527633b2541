"""Two small real clusters lead the same life. One is left in peace, and the other goes through a chain of crashes.

It dies after the first side effect that it has not died after yet, is run again, and so on until a run gets through.
After each act, the two must be alike.
"""

import copy
import hashlib
import json
import multiprocessing
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage.ceph.remote.session import decoded
from moorage.orchestrator import DeviceSelection, DriveGroupSpec, raise_if_exception
from moorage.orchestrator.local import SiteOrchestrator
from tests.ceph.live import SMALL, after, wait_for_osds
from tests.crashes.harness import HELPER, in_a_chain, plant
from tests.support import Sandbox

# To keep it short, it does not die at these. They prepare a draft, or the scenario of tasks covers them.
PASSED = re.compile(
    r"put_blobs|lease-apply|_check_claim|sync_folder|write_draft|__exit__|reset-failed| (chown|mkdir)"
    r"|start (systemctl|monmaptool|chown)|(start|end) sync|_write_zeros fsync"
)
# Each OSD measures its disk, and stores the figure as an option.
MEASURED = "osd_mclock_max_capacity_iops"
MANAGERS_POOLS = ("device_health_metrics", ".mgr")
OSDS = {"service_type": "osd", "service_id": "all", "placement": {"hosts": ["a"]}, "data_devices": {"all": True}}
# The last object is that of `rbd pool init`.
WRITTEN = hashlib.sha256("".join(f"{n}\n" for n in range(1, 20001)).encode() * 4 + b"overwrite validated").hexdigest()
ON_A_HOST = r"""
find /etc/ceph /var/lib/ceph /var/lib/moorage /usr/local/lib/moorage /etc/systemd/system/ceph* \
    \( -name store.db -o -name crash -o -name running \) -prune -o -printf '%p %u %m\n' 2>/dev/null
find /tmp -type f
systemctl list-units --plain --no-legend --type=service 'ceph*' | cut -d' ' -f1
ps -e -o comm= | grep '^ceph'
for disk in /dev/loop1??; do
    echo "disk ${disk#/dev/loop1?} $(stat -c %U $disk) $(blkid -p -s TYPE -o value $disk)"
done
"""


def likeness(point):
    """The same side effect on another OSD, or on another file of a folder that is being removed, is alike."""
    if point.when == "before" or PASSED.search(point.effect) or (point.victim, point.effect) == (HELPER, "step"):
        return None
    step, effect = (re.sub(r"(?<=osd\.)\d+|loop\d+", "N", text) for text in (point.step, point.effect))
    counted = effect.endswith(("fsync", "pwrite")) and point.nth
    return point.victim, step, re.sub(r"(remove_folder).*", r"\1", effect), counted


class Twin:
    """Its hosts are `a` and `b`. The last of a's four disks is someone else's."""

    def __init__(self, lab, folder, a, b):
        self.lab, self.hosts, self.box = lab, [a, b], Sandbox(folder / a)
        self.uuids, self.epoch = set(), None
        self.disks, self.monitor = [f"/dev/loop1{a[1]}{n}" for n in range(4)], a
        lab.ssh(a, f"mkswap {self.disks[3]}")
        hosts = {name: {"address": f"10.213.0.1{at[1]}"} for name, at in zip("ab", self.hosts, strict=True)}
        self.declare(hosts={"site": {"name": "twin"}, "hosts": hosts})
        self.declare(access={"host_defaults": {"sudo": True, "ssh": {"user": "ops", "config": str(lab.ssh_config)}}})

    def declare(self, **documents):
        for name, document in documents.items():
            self.box.write(json.dumps(document), f"{name}.yaml")

    def with_pools(self, *names):
        config = json.loads(SMALL)
        config["global"] |= {"osd_pool_default_size": 2, "osd_crush_chooseleaf_type": 0}
        self.declare(ceph={"ceph": {"config": config, "pools": {name: {"application": "rbd"} for name in names}}})

    def ask(self, operation, *arguments, **keywords):
        """A request is repeated until it is known to be stored. From then on, `apply` carries it out."""
        if not (stored := self.box.path / f"{operation}.stored").exists():
            with self.box.open() as site:
                orchestrator = SiteOrchestrator(site)
                orchestrator.wait([write := getattr(orchestrator, operation)(*arguments, **keywords)])
            raise_if_exception(write)
            stored.touch()

    def state(self):
        queries = ("mon dump", "mgr dump", "osd dump", "osd tree", "auth ls", "config dump", "config-key ls", "health")
        script = "; ".join(f"ceph --connect-timeout 60 --format json {query} | tr -d '\\n'; echo" for query in queries)
        lines = self.lab.ssh(self.monitor, script, timeout=300).stdout.splitlines()
        mons, mgrs, osds, tree, auth, config, keys, health = map(decoded, lines)
        pools = sorted(it["pool_name"] for it in osds["pools"] if it["pool_name"] not in MANAGERS_POOLS)
        reading = "for name in $(rados -p data ls | sort); do rados -p data get $name -; done | sha256sum"
        return {
            "monitors": [it["name"] for it in mons["mons"]],
            "managers": [mgrs["active_name"], *(it["name"] for it in mgrs["standbys"])],
            "OSDs": [(it["osd"], it["state"], it["in"]) for it in osds["osds"]],
            "OSDs that are the same as before": [it["osd"] for it in osds["osds"] if it["uuid"] in self.uuids],
            "CRUSH": sorted((it["name"], it.get("crush_weight")) for it in tree["nodes"] + tree["stray"]),
            "keys": sorted(it["entity"] for it in auth["auth_dump"]),
            "options": sorted(
                (it["section"], it["name"], it["value"]) for it in config if not it["name"].startswith(MEASURED)
            ),
            "notes": [key for key in keys if key.startswith("moorage/")],
            "health": sorted(health["checks"]),
            "pools": pools,
            "data": "data" in pools and self.lab.ssh(self.monitor, reading, timeout=300).stdout[:64],
            "hosts": [sorted(self.lab.ssh(host, ON_A_HOST).stdout.splitlines()) for host in self.hosts],
        }


class Twins:
    """Both, as a state that a snapshot holds."""

    def __init__(self, lab, folder):
        lab.fresh("--count", "4", "--disks", "4")
        self.lab, self.each = lab, [Twin(lab, folder, "h1", "h2"), Twin(lab, folder, "h3", "h4")]
        self.move_to(folder)

    def move_to(self, folder):
        self.path, self.each = folder / "h1", [copy.copy(twin) for twin in self.each]
        os.environ["MOORAGE_KEY_FILE"] = str(folder / "key")
        for twin in self.each:
            twin.box = Sandbox(folder / twin.hosts[0])

    def note_the_moment(self):
        for twin in (twin for twin in self.each if (twin.box.path / "mon.yaml").exists()):
            osdmap = decoded(self.lab.ssh(twin.monitor, "ceph osd dump --format json").stdout)
            twin.epoch, twin.uuids = osdmap["epoch"], {osd["uuid"] for osd in osdmap["osds"]}

    def wait_until_back(self):
        for twin in (twin for twin in self.each if twin.epoch):
            wait_for_osds(self.lab, twin.monitor, twin.epoch)


def bootstrap(twin):
    twin.with_pools()
    twin.declare(mon={"service_type": "mon", "placement": {"hosts": ["a"]}})


def create_osds(twin):
    twin.with_pools("data", "spare")
    twin.declare(osds=OSDS)


def replace_an_osd(twin):
    disk = twin.disks[1]
    twin.ask("replace_osds", DriveGroupSpec("a", DeviceSelection([disk]), osd_id_claims={disk: 1}))


def remove_an_osd(twin):
    twin.ask("remove_osds", [2], zap=True)


def delete_a_pool(twin):
    twin.with_pools("data")


def move_the_monitor(twin):
    twin.declare(mon={"service_type": "mon", "placement": {"hosts": ["b"]}})


def rotate_the_administrators_key(twin):
    if not (stored := twin.box.path / "rotate.stored").exists():
        twin.box.rotate("ceph.admin_key")
        stored.touch()


def rotate_the_key_of_an_osd(twin):
    twin.ask("daemon_action", "rotate-key", "osd.1")


def take_the_spare_disk(twin):
    twin.lab.ssh(twin.hosts[0], f"test -e /run/freed || blkdiscard --force {twin.disks[3]}; touch /run/freed")


def live_through(twins, act, crashing):
    def action(twin):
        act(twin)
        # The manager has no spec, and moves with the monitor only under a grant.
        result = twin.box.apply(allow_destroy=act in (delete_a_pool, move_the_monitor), timeout=240)
        return [step for step in result["steps"] if step["state"] != "changed"] + result["waiting"]

    (calm, crashy), began = twins, time.monotonic()
    peace = multiprocessing.get_context("fork").Process(target=action, args=[calm])
    peace.start()
    try:
        struck, left = in_a_chain(lambda: action(crashy), crashing)
        peace.join(600)
    finally:
        peace.kill()
    print(f"{act.__name__}: {len(struck)} crashes in {time.monotonic() - began:.0f} s", flush=True)
    assert (peace.exitcode, left, bool(struck)) == (0, [], True)
    for twin in twins if act is move_the_monitor else ():
        twin.monitor = twin.hosts[1]


def compared(twins, patience=20):
    """The state, and how it differs. A manager that has gone, for one, is dropped from its map a little later."""
    deadline = time.monotonic() + patience
    with ThreadPoolExecutor() as pool:
        expected, found = pool.map(Twin.state, twins)
        while found != expected and time.monotonic() < deadline:
            expected, found = pool.map(Twin.state, twins)
    return found, {key: (found[key], expected[key]) for key in found if found[key] != expected[key]}


def write_data(twins):
    for twin in twins:
        twin.lab.ssh(twin.monitor, "for n in $(seq 4); do seq 20000 | rados -p data put object-$n -; done")


def blank(twins):
    """Nothing has been applied."""


blank.kind = Twins


@after(blank)
def formed(twins):
    for twin in twins.each:
        bootstrap(twin)
        twin.box.converge(timeout=240)


@after(formed)
def stocked(twins):
    for twin in twins.each:
        create_osds(twin)
        twin.box.converge(timeout=240)
    write_data(twins.each)


@pytest.mark.parametrize(
    ("start", "act", "kept", "count"),
    [
        (blank, bootstrap, [], 0),
        (formed, create_osds, [], 3),
        (stocked, replace_an_osd, [0, 2], 3),
        (stocked, remove_an_osd, [0, 1], 2),
        (stocked, delete_a_pool, [0, 1, 2], 3),
        (stocked, move_the_monitor, [0, 1, 2], 3),
        (stocked, rotate_the_administrators_key, [0, 1, 2], 3),
        (stocked, rotate_the_key_of_an_osd, [0, 1, 2], 3),
    ],
)
def test_the_twins_are_alike_after(snapshots, tmp_path, start, act, kept, count):
    twins = snapshots.site(start, tmp_path).each
    live_through(twins, act, likeness)
    if act is create_osds:
        write_data(twins)
    state, differences = compared(twins)
    print(differences, flush=True)
    assert differences == {}
    assert (state["OSDs that are the same as before"], len(state["OSDs"])) == (kept, count)
    assert state["data"] == (count and WRITTEN)
    assert "disk 3 root swap" in state["hosts"][0]
    assert state["monitors"] == ["b" if act is move_the_monitor else "a"]


def test_the_checker_finds_an_osd_that_is_made_before_its_host_has_noted_it(snapshots, tmp_path, monkeypatch):
    twins = snapshots.site(stocked, tmp_path).each
    plant(monkeypatch, "moorage.ceph.remote.osds", 'context.marks.set(MARK + mark["uuid"], fresh[-1])', "pass")
    live_through(twins, take_the_spare_disk, lambda it: (it.when == "after" and "osd new" in it.effect) or None)
    assert {"OSDs", "keys"} <= compared(twins, 0)[1].keys()
