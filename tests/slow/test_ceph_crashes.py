"""Two small real clusters lead the same life. One is left in peace, and the other goes through a chain of crashes.

It dies after the first side effect that it has not died after yet, is run again, and so on until a run gets through.
After each act, the two must be alike.
"""

import json
import multiprocessing
import re
import time

import pytest

from moorage.orchestrator import DeviceSelection, DriveGroupSpec, raise_if_exception
from moorage.orchestrator.local import SiteOrchestrator
from tests.ceph.live import SMALL, renew
from tests.crashes.harness import in_a_chain, plant
from tests.lab.conftest import lab as lab
from tests.support import Sandbox

# Each of these leaves the same state as the side effect before it, or is covered by the scenario of tasks.
ALIKE = re.compile(
    r"put_blobs|lease-apply|_check_claim|sync_folder|replace_file f|__exit__|end sync|reset-failed"
    r"|start (systemctl|monmaptool|sync)"
)
OSDS = {"service_type": "osd", "service_id": "all", "placement": {"hosts": ["a"]}, "data_devices": {"all": True}}
ON_A_HOST = r"""
find /etc/ceph /var/lib/ceph /var/lib/moorage /usr/local/lib/moorage /etc/systemd/system/ceph* \
    \( -name store.db -o -name crash -o -name running \) -prune -o -printf '%p %u %m\n' 2>/dev/null
systemctl list-units --plain --no-legend --type=service 'ceph*' | cut -d' ' -f1
ps -e -o comm= | grep '^ceph'
for disk in /dev/loop1??; do
    echo "disk ${disk#/dev/loop1?} $(stat -c %U $disk) $(blkid -p -s TYPE -o value $disk)"
done
"""


def likeness(point):
    """The same side effect on another OSD, or on another file of a folder that is being removed, is alike."""
    if point.when == "before" or ALIKE.search(point.effect):
        return None
    step, effect = (re.sub(r"(?<=osd\.)\d+|loop\d+", "N", text) for text in (point.step, point.effect))
    return point.victim, step, re.sub(r"(remove_folder).*", r"\1", effect), "fsync" in effect and point.nth


class Twin:
    """Its hosts are `a` and `b`. The last of a's four disks is someone else's."""

    def __init__(self, lab, folder, a, b):
        self.lab, self.hosts, self.box, self._uuids = lab, [a, b], Sandbox(folder / a), {}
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
        mons, mgrs, osds, tree, auth, config, keys, health = map(json.loads, lines)
        pools = sorted(it["pool_name"] for it in osds["pools"] if it["pool_name"] != "device_health_metrics")
        reading = "for name in $(rados -p data ls | sort); do rados -p data get $name -; done | cksum"
        return {
            "monitors": [it["name"] for it in mons["mons"]],
            "managers": [mgrs["active_name"], *(it["name"] for it in mgrs["standbys"])],
            "OSDs": [(it["osd"], it["state"], it["in"]) for it in osds["osds"]],
            "OSDs that are the same as before": [it["osd"] for it in osds["osds"] if it["uuid"] in self._uuids],
            "CRUSH": sorted((it["name"], it.get("crush_weight")) for it in tree["nodes"] + tree["stray"]),
            "keys": sorted(it["entity"] for it in auth["auth_dump"]),
            "options": sorted((it["section"], it["name"], it["value"]) for it in config),
            "notes": [key for key in keys if key.startswith("moorage/")],
            "health": sorted(health["checks"]),
            "pools": pools,
            "data": "data" in pools and self.lab.ssh(self.monitor, reading, timeout=300).stdout,
            "hosts": [sorted(self.lab.ssh(host, ON_A_HOST).stdout.splitlines()) for host in self.hosts],
        }

    def remember_osds(self):
        self._uuids = {
            it["uuid"] for it in json.loads(self.lab.ssh(self.monitor, "ceph osd dump -f json").stdout)["osds"]
        }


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


def live_through(twins, act, crashing=likeness):
    def action(twin):
        act(twin)
        result = twin.box.apply(allow_destroy=act is delete_a_pool, timeout=240)
        return [step for step in result["steps"] if step["state"] != "changed"] + result["waiting"]

    (calm, crashy), began = twins, time.monotonic()
    peace = multiprocessing.get_context("fork").Process(target=action, args=[calm])
    peace.start()
    try:
        struck, left = in_a_chain(lambda: action(crashy), crashing)
        peace.join(600)
    finally:
        peace.kill()
    print(f"{act.__name__}: {len(struck)} crashes in {time.monotonic() - began:.0f} s", *struck, sep="\n  ", flush=True)
    assert (peace.exitcode, left) == (0, [])
    for twin in twins if act is move_the_monitor else ():
        twin.monitor = twin.hosts[1]


def assert_alike(twins, patience=45):
    """A manager that has gone, for one, is dropped from its map a little later."""
    deadline = time.monotonic() + patience
    while (found := twins[1].state()) != (expected := twins[0].state()) and time.monotonic() < deadline:
        time.sleep(3)
    assert found == expected
    for twin in twins:
        twin.remember_osds()
    return found


@pytest.fixture
def twins(lab, tmp_path):
    lab.control("down")
    lab.control("up", "--count", "4", "--disks", "4")
    yield Twin(lab, tmp_path, "h1", "h2"), Twin(lab, tmp_path, "h3", "h4")
    renew(lab)


def test_building(twins, lab, monkeypatch):
    for act in (bootstrap, create_osds):
        live_through(twins, act)
        state = assert_alike(twins)
    assert (len(state["OSDs"]), "disk 3 root swap" in state["hosts"][0]) == (3, True)

    # The checker finds an OSD that is made in the cluster before its host has noted it.
    plant(monkeypatch, "moorage.ceph.remote.osds", 'context.marks.set(MARK + mark["uuid"], fresh[-1])', "pass")
    for twin in twins:
        lab.ssh(twin.hosts[0], f"blkdiscard --force {twin.disks[3]}")
    live_through(twins, create_osds, lambda point: (point.when == "after" and "osd new" in point.effect) or None)
    with pytest.raises(AssertionError, match="OSDs"):
        assert_alike(twins, 0)


def test_operating(twins, lab):
    for twin in twins:
        bootstrap(twin)
    live_through(twins, create_osds, lambda point: None)
    for twin in twins:
        lab.ssh(twin.monitor, "for n in $(seq 8); do seq $n 20000 | rados -p data put object-$n -; done")
    data = assert_alike(twins)["data"]
    for act, kept in (
        (replace_an_osd, [0, 2]),
        (remove_an_osd, [0, 1]),
        (delete_a_pool, [0, 1]),
        (move_the_monitor, [0, 1]),
    ):
        live_through(twins, act)
        state = assert_alike(twins)
        assert (state["data"], state["OSDs that are the same as before"]) == (data, kept)
    assert (state["monitors"], state["pools"], "disk 3 root swap" in state["hosts"][0]) == (["b"], ["data"], True)
