"""Two sites, each a cluster of one host, that mirror pools and a file system to each other."""

import base64
import json
import secrets
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ceph.live import LiveSite, eventually, one_host, outcomes, places_with, reporting

PARIS = """
  pools: {vms: {application: rbd}, logs: {application: rbd}}
  filesystems: {home: {}}
  mirroring:
    pools:
      vms:
        images: [vm1, "db-*"]
        schedule: 1m
      logs: {mode: journal, images: [from-paris], peer: "{{ other.logs }}"}
    filesystems:
      home:
        peer: "{{ other.home }}"
        directories:
          /projects: {schedule: 1h, keep: 24}
---
service_type: rbd-mirror
---
service_type: cephfs-mirror
"""
PARIS_ALONE = """
  pools: {vms: {application: rbd}, logs: {application: rbd}}
  filesystems: {home: {}}
  mirroring:
    pools: {vms: {}, logs: {}}
"""
LYON = """
  pools: {vms: {application: rbd}, logs: {application: rbd}}
  filesystems: {home: {}}
  mirroring:
    pools:
      vms: {peer: "{{ other.vms }}"}
      logs: {mode: pool, peer: "{{ other.logs }}"}
    filesystems:
      home: {receive: true}
---
service_type: rbd-mirror
"""
LYON_ALONE = PARIS_ALONE + "    filesystems: {home: {receive: true}}\n"
UNMIRRORED = PARIS_ALONE.partition("  mirroring")[0]
LOGS = """
tail -n 30 /var/log/ceph/*mirror*.log /var/log/ceph/ceph-mds.*.log
journalctl -n 20 -u 'ceph-*mirror*'
timeout 20 rbd mirror pool status --verbose vms
timeout 20 rbd snap ls --all vms/vm1
timeout 20 rbd mirror snapshot schedule status
grep -a rbd_support /var/log/ceph/ceph-mgr.*.log | tail -n 30
"""
OVERWRITE = """
import rados, rbd, sys
pool, name, word = sys.argv[1:]
with rados.Rados(conffile="") as cluster, cluster.open_ioctx(pool) as io, rbd.Image(io, name) as image:
    image.write(word.encode(), 0)
"""


def linked(other, **tokens):
    """A component whose settings are another site's tokens, as the manual has it."""
    get = [sys.executable, "-m", "moorage", "-C", str(other.path), "get"]
    key = {"MOORAGE_KEY_FILE": other.environment["MOORAGE_KEY_FILE"]}
    settings = {
        name: {
            "secret": True,
            "from": {"command": [*get, f"ceph.mirroring.{kind}.{name}.token", "--reveal"], "environment": key},
        }
        for name, kind in tokens.items()
    }
    return json.dumps({"components": {"other": {"settings": settings}}})


def declare(site, host, text):
    site.write("site.yaml", one_host(site.lab, host, text))


def write_image(lab, host, image, options=""):
    word = secrets.token_hex(8)
    lab.ssh(host, f"echo {word} > /tmp/word && truncate -s 4M /tmp/word && rbd import {options} /tmp/word {image}")
    return word


def overwrite(lab, host, image):
    word = secrets.token_hex(8)
    pool, name = image.split("/")
    lab.ssh(host, f"python3 -c {shlex.quote(OVERWRITE)} {pool} {name} {word}")
    return word


def holds(lab, host, image, word):
    return word in lab.ssh(host, f"rbd export {image} - | head -c 16", check=False).stdout


@pytest.fixture(scope="module")
def sites(lab, tmp_path_factory):
    """Paris on h1 and Lyon on h2, with what was written before they knew each other."""
    lab.fresh("--count", "2")
    paris, lyon = (LiveSite(lab, tmp_path_factory.mktemp(name)) for name in ("paris", "lyon"))
    # Both list all of the lab's hosts, and only a site's name tells its marks there from the other's.
    paris.write("name.yaml", "site: {name: paris}")
    lyon.write("name.yaml", "site: {name: lyon}")
    declare(paris, "h1", PARIS_ALONE)
    declare(lyon, "h2", LYON_ALONE)
    with ThreadPoolExecutor() as pool, reporting(lab, ("h1", "h2"), LOGS):
        list(pool.map(LiveSite.apply, (paris, lyon)))
        words = {image: write_image(lab, "h1", image) for image in ("vms/vm1", "vms/db-1", "vms/x", "logs/from-paris")}
        lab.ssh("h1", "ceph-fuse --client_fs home /mnt && mkdir /mnt/projects && echo harbour > /mnt/projects/word")
        lab.ssh("h2", "ceph-fuse --client_fs home /mnt")
        declare(paris, "h1", PARIS)
        paris.write("other.yaml", linked(lyon, logs="pools", home="filesystems"))
        declare(lyon, "h2", LYON)
        lyon.write("other.yaml", linked(paris, vms="pools", logs="pools"))
        list(pool.map(LiveSite.apply, (paris, lyon)))
    words["logs/from-lyon"] = write_image(lab, "h2", "logs/from-lyon", "--image-feature exclusive-lock,journaling")
    # Only the schedule can send this: it is not in the snapshot with which the image's mirroring began.
    words["vms/vm1"] = overwrite(lab, "h1", "vms/vm1")
    lab.ssh("h1", "mkdir /mnt/projects/.snap/first")
    return paris, lyon, words


def test_journals_are_mirrored_both_ways(sites, lab):
    words = sites[2]
    with reporting(lab, ("h1", "h2"), LOGS):
        eventually(lambda: holds(lab, "h2", "logs/from-paris", words["logs/from-paris"]), 120)
        eventually(lambda: holds(lab, "h1", "logs/from-lyon", words["logs/from-lyon"]), 120)


def test_a_snapshot_of_a_directory_is_read_in_its_mirror(sites, lab):
    with reporting(lab, ("h1",), LOGS):
        eventually(lambda: lab.ssh("h2", "cat /mnt/projects/.snap/first/word", check=False).stdout == "harbour\n", 120)
    (schedule,) = sites[0].ceph("fs snap-schedule status /projects")
    assert (schedule["schedule"], schedule["retention"]) == ("1h", {"n": 24})


def test_an_image_is_read_in_its_mirror_after_a_scheduled_snapshot(sites, lab):
    words = sites[2]
    with reporting(lab, ("h1", "h2"), LOGS):
        eventually(lambda: all(holds(lab, "h2", it, words[it]) for it in ("vms/vm1", "vms/db-1")), 180)
    assert lab.ssh("h2", "rbd ls vms").stdout.split() == ["db-1", "vm1"]
    eventually(lambda: "oldest copy there: " in str(sites[0].run("status")["items"]), 60)


def test_nothing_is_left_to_do_and_no_token_is_in_the_open(sites, lab):
    paris, lyon, _ = sites
    assert [site.run("plan")["steps"] for site in (paris, lyon)] == [[], []]
    tokens = [
        it["token"]
        for site in (paris, lyon)
        for kind in site.run("get", "ceph.mirroring", "--reveal").values()
        for it in kind.values()
    ]
    keys = [json.loads(base64.b64decode(token))["key"] for token in tokens]
    assert len(set(keys)) == 3
    assert places_with([*tokens, *keys], lab, {"h1": paris, "h2": lyon}) == []


def test_a_rebuilt_store_has_the_same_tokens_and_sees_the_mirroring_work(sites):
    paris, lyon, _ = sites
    before = lyon.run("get", "ceph.mirroring", "--reveal")
    lyon.lose_store_and_recover()
    assert lyon.run("get", "ceph.mirroring", "--reveal") == before
    assert lyon.run("plan")["steps"] == []
    eventually(
        lambda: [it["state"] for it in paris.run("status")["items"] if "mirror of" in it["name"]] == ["ok"] * 3, 60
    )


def test_a_typo_or_an_omission_changes_nothing_without_a_grant(sites, lab):
    paris, lyon, _ = sites
    paris.edit("[vm1, ", "[vml, ")
    result = paris.apply(status=3)
    assert outcomes(result, "blocked").keys() == {("h1", "copies of pool vms")}
    assert any("no image vml to mirror (did you mean 'vm1'?)" in warning for warning in result["warnings"])
    for site, host, text in ((paris, "h1", PARIS), (lyon, "h2", LYON)):
        declare(site, host, UNMIRRORED)
        assert {step["code"] for step in site.apply(status=3)["steps"]} == {"needs-grant"}
        declare(site, host, text)
        assert site.apply()["changed"] == 0


def test_a_failover_by_hand_is_left_as_it_is(sites, lab):
    paris, lyon, words = sites
    lab.ssh("h1", "rbd mirror image demote logs/from-paris")
    eventually(lambda: lab.ssh("h2", "rbd mirror image promote logs/from-paris", check=False).returncode == 0, 90)
    assert [site.run("plan")["steps"] for site in (paris, lyon)] == [[], []]
    assert holds(lab, "h2", "logs/from-paris", words["logs/from-paris"])


def test_the_peer_follows_a_rotated_token(sites, lab):
    paris, lyon, _ = sites
    lyon.run("rotate", "ceph.clients.cephfs-mirror-peer-home.key")
    lyon.apply()
    assert outcomes(paris.apply(), "changed").keys() == {("h1", "peer of fs home")}
    # The file is a new one, since Ceph 20.2.4's MDS can deadlock when it compares two snapshots of one that changed.
    lab.ssh("h1", "echo quay > /mnt/projects/later && mkdir /mnt/projects/.snap/second")
    with reporting(lab, ("h1",), LOGS):
        eventually(lambda: lab.ssh("h2", "cat /mnt/projects/.snap/second/later", check=False).stdout == "quay\n", 120)


def test_under_a_grant_mirroring_ends_and_a_site_that_stops_receiving_keeps_its_copies(sites, lab):
    paris, lyon, words = sites
    paris.edit(', peer: "{{ other.logs }}"', "")
    paris.apply("--allow-destroy")
    assert "up+" not in lab.ssh("h1", "rbd mirror image status logs/from-lyon").stdout.partition("peer_sites")[0]
    declare(lyon, "h2", UNMIRRORED)
    lyon.apply("--allow-destroy")
    declare(paris, "h1", UNMIRRORED)
    (paris.path / "other.yaml").unlink()
    paris.apply("--allow-destroy")
    assert json.loads(lab.ssh("h1", "rbd mirror pool info vms --format json").stdout)["mode"] == "disabled"
    assert "mirror_info" not in paris.ceph("fs get home")
    assert [host for host in ("h1", "h2") if not holds(lab, host, "vms/vm1", words["vms/vm1"])] == []
    assert holds(lab, "h1", "logs/from-lyon", words["logs/from-lyon"])
    assert lab.ssh("h2", "cat /mnt/projects/.snap/first/word").stdout == "harbour\n"
    assert paris.run("plan")["steps"] == []
