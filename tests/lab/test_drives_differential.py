"""Our choice of disks beside that of Ceph's own library, from Debian's python3-ceph-common. No lab host is needed."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from moorage.base.errors import Faults
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.offline import read_specs
from moorage.ceph.drives.preview import preview
from moorage.ceph.drives.selection import select
from tests.ceph.drives.support import GIB, TB, device, document, hdd, listed, ssd, volume
from tests.lab.apt import run, update

SEED, CASES = 5, 3000
MODELS = ("ST4000NM", "ST8000NM", "MZ7LH960", "Samsung SSD 860", "HUH728080", "")
VENDORS = ("ATA", "SEAGATE", "HGST", "")
# Round in either base, either side of a unit's end, and 1.10 TB, which in floating point is not 1100G.
SIZES = (10 * GIB, 480 * 10**9, 960 * 10**9, 1000 * GIB, 1023 * GIB, 1024 * GIB, 1126 * GIB, 4 * TB, 4096 * GIB, 8 * TB)
BOUNDS = ("10G", "10240M", "447GB", "500G", "1000G", "1T", "1TB", "1023G", "1100G", "3T", "3640G", "4T", "4TB", "8T")


@pytest.fixture(scope="module")
def ceph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peer")
    update()
    run("apt-get", "download", "python3-ceph-common", cwd=folder)
    run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder)
    environment = dict(os.environ, PYTHONPATH=str(folder / "usr/lib/python3/dist-packages"))

    def ask(cases):
        command, text = [sys.executable, Path(__file__).with_name("drives_peer.py")], json.dumps(cases)
        ran = subprocess.run(command, input=text, capture_output=True, text=True, env=environment, timeout=100)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    return ask


def some_devices(rng):
    devices = []
    for name in rng.sample([*(f"sd{it}" for it in "abcdefghij"), "sdaa", "nvme0n1", "nvme10n1"], rng.randint(0, 12)):
        size = rng.choice(SIZES) if rng.random() < 0.8 else rng.randrange(6 * GIB, 20 * TB, 512)
        used = (
            {"rejected": ["locked"]},
            {"lvs": [{"name": "root", "comment": "not used by ceph"}]},
            {"lvs": [volume(len(devices), rng.choice(("block", "db")), spec="other")]},
        )
        facts = {"model": rng.choice(MODELS), "vendor": rng.choice(VENDORS)}
        facts |= rng.choice(used) if rng.random() < 0.2 else {}
        devices.append(device(name, size, rng.choice(["0", "1"] * 9 + [""]), **facts))
    return devices


def some_size(rng, devices):
    if devices and rng.random() < 0.25:
        exact = listed(rng.choice(devices)["sys_api"]["size"]).replace(" ", "")
        return rng.choice((exact, exact[:-1]))
    low, high = rng.choice(BOUNDS), rng.choice(BOUNDS)
    return rng.choice((low, f"{low}:", f":{high}", f"{low}:{high}"))


def some_filter(rng, devices, role):
    limit = {"limit": rng.randint(0, 4)} if rng.random() < 0.4 else {}
    if role == "data" and rng.random() < 0.1:
        return {"all": True, **limit}
    if role == "data" and rng.random() < 0.1 and (blank := [it["path"] for it in devices if it["available"]]):
        return {"paths": sorted(rng.sample(blank, rng.randint(1, len(blank))))}
    properties = {
        "size": some_size(rng, devices),
        "rotational": rng.choice((0, 1, False, True)),
        "model": rng.choice(("ST", "000NM", "SSD 8", "st4", "ST*", "MZ7LH960", "8")),
        "vendor": rng.choice(("ATA", "GAT", "HGST", "A", "ata")),
    }
    return {key: properties[key] for key in rng.sample(list(properties), rng.choice((1, 1, 1, 2, 2, 3)))} | limit


def some_case(rng):
    devices = some_devices(rng)
    fields = {"data_devices": some_filter(rng, devices, "data"), "filter_logic": rng.choice(("AND", "AND", "OR", "or"))}
    # Ceph leaves named disks to the other roles' filters, and counts daemons against their limits: see DIFFERENCES.
    daemons = rng.choice((0, 0, 0, 0, 1, 2))
    for role in () if daemons or "paths" in fields["data_devices"] else ("db", "wal"):
        if rng.random() < 0.5:
            fields[f"{role}_devices"] = some_filter(rng, devices, role)
    head = {"service_type": "osd", "service_id": "a"}
    layouts = (head | {"host_pattern": "*"} | fields, head | {"placement": {"label": "a"}} | fields, document(**fields))
    return {"spec": rng.choice(layouts), "devices": devices, "daemons": daemons}


def read(case):
    faults = Faults()
    (spec,), _ = read_specs(json.dumps(case["spec"]), "spec", faults)
    faults.raise_if_any()
    return spec, read_inventory(json.dumps(case["devices"]), "inventory")


def ours(case):
    picked = select(*read(case), case["daemons"]).picked
    return {role: [disk.path for disk in picked.get(role, ())] for role in ("data", "wal", "db")}


def test_both_pick_the_same_disks(ceph):
    rng = random.Random(SEED)
    cases, filled = [some_case(rng) for _ in range(CASES)], Counter()
    for case, theirs in zip(cases, ceph(cases), strict=True):
        assert ours(case) == theirs, case
        filled.update(role for role in theirs if theirs[role])
        spec, disks = read(case)
        result = preview({"h": [spec]}, {"h": disks}, Faults())
        used = {osd[role] for osd in result["osds"] for role in theirs} - {None}
        assert sorted([*used, *(it["path"] for it in result["skipped"] if it["reason"])]) == sorted(
            disk.path for disk in disks
        )
    # Agreeing that nothing matches would prove little.
    assert filled["data"] > CASES / 2
    assert min(filled["db"], filled["wal"]) > CASES / 10


PAIR = [hdd("a"), ssd("b")]
SHARED = {"data_devices": {"rotational": 1}, "db_devices": {"rotational": 0, "limit": 1}}
DIFFERENCES = {
    # The spec's fields, the devices and the daemons; then Ceph's data and DB disks, and ours.
    "quoted boolean": ({"data_devices": {"rotational": "0"}}, PAIR, 0, "a/", "b/"),
    "decimal bound": ({"data_devices": {"size": "1.5T:"}}, PAIR, 0, "error", "a/"),
    "lower case": ({"data_devices": {"size": "2t:"}}, PAIR, 0, "error", "a/"),
    "incomplete": ({"data_devices": {"model": "ST"}}, [*PAIR, {"path": "/dev/c", "available": True}], 0, "error", "a/"),
    "used path": ({"data_devices": {"paths": ["/dev/a"]}}, [hdd("a", rejected=["locked"])], 0, "a/", "/"),
    "two roles": ({"data_devices": {"all": True}, "db_devices": {"paths": ["/dev/b"]}}, PAIR, 0, "ab/b", "a/b"),
    "db limit": (SHARED, PAIR, 1, "a/", "a/b"),
    "counted twice": (
        {"data_devices": {"all": True, "limit": 2}},
        [hdd("a", lvs=[volume(0)]), hdd("b")],
        1,
        "a/",
        "b/",
    ),
}


def test_the_differences_that_the_manual_names_are_real(ceph):
    def brief(picked):
        return "error" if "error" in picked else "/".join("".join(it[-1] for it in picked[r]) for r in ("data", "db"))

    cases = [{"spec": document(**it[0]), "devices": it[1], "daemons": it[2]} for it in DIFFERENCES.values()]
    found = [(brief(theirs), brief(ours(case))) for case, theirs in zip(cases, ceph(cases), strict=True)]
    assert dict(zip(DIFFERENCES, found, strict=True)) == {name: it[3:] for name, it in DIFFERENCES.items()}
