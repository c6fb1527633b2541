"""Real clusters that are interrupted, damaged, grown, or given disks that hold something."""

import json
import random
import subprocess
import time

import pytest

from tests.ceph.live import LiveSite, eventually, outcomes

HOSTS = ("h1", "h2", "h3")
# An empty DOS table, written as partitioning tools do: the disk's first 446 bytes stay.
PARTITION = r"(head -c 64 /dev/zero; printf '\125\252') | dd of=$DISK bs=1 seek=446 conv=fsync"
ONE_HOST = """
ceph:
  config: {global: {osd_pool_default_size: 2, osd_crush_chooseleaf_type: 0}}
  pools: {data: {application: rbd, pg_num: 8}}
---
service_type: osd
placement: {hosts: [%s]}
data_devices: %s
"""


@pytest.fixture
def site(lab, tmp_path):
    lab.fresh()
    site = LiveSite(lab, tmp_path)
    site.write("hosts.yaml", f"include: [{lab.hosts_file}]")
    return site


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        ("mkswap $DISK", "it holds swap"),
        (PARTITION, "it has a dos partition table"),
        ("echo precious | dd of=$DISK bs=1k seek=900 conv=fsync", "data in its first or last MiB"),
        ("echo precious | dd of=$DISK bs=1k seek=$((10 * 1024 * 1024 - 1)) conv=fsync", "first or last MiB"),
        ("printf 'bluestore block device\\n%s\\n' $(cat /proc/sys/kernel/random/uuid) > $DISK", "it holds the OSD"),
        (
            "systemd-run --unit=holder -p Type=forking python3 -c "
            "\"import os, time; os.open('$DISK', os.O_EXCL); os.fork() or time.sleep(60)\"",
            "it is mounted or in use",
        ),
    ],
)
def test_a_disk_that_holds_anything_is_refused_before_ceph_is_installed(site, lab, use, reason):
    lab.fresh(ceph=False)
    site.write("site.yaml", ONE_HOST % ("h3", "{paths: [/dev/loop130, /dev/loop131]}"))
    lab.ssh("h3", f"DISK=/dev/loop130; {use}")
    blocked = outcomes(site.run("plan"), "blocked")
    assert list(blocked) == [("h3", "osd on /dev/loop130")]
    assert reason in blocked["h3", "osd on /dev/loop130"]["reason"]


def test_a_host_of_another_cluster_is_left_alone(site, lab):
    theirs = "[global]\nfsid = 11111111-1111-1111-1111-111111111111\n"
    lab.ssh("h3", f"mkdir -p /etc/ceph; printf '{theirs}' > /etc/ceph/ceph.conf")
    site.write("site.yaml", ONE_HOST % ("h3", "{all: true}"))
    result = site.apply(status=3)
    assert lab.ssh("h3", "cat /etc/ceph/ceph.conf").stdout == theirs
    assert result["changed"] == 0
    assert "a cluster that this site did not make" in outcomes(result, "blocked")["h3", "host"]["reason"]


def test_an_apply_that_is_killed_again_and_again_converges(site, lab):
    site.copy_example()
    site.write("hosts.yaml", "format: 1")
    chance, kills, deadline = random.Random(1), 0, time.monotonic() + 900
    while time.monotonic() < deadline:
        applying = site.start("apply", "--yes")
        time.sleep(chance.uniform(0.5, 4))
        if applying.poll() is not None:
            site.finish(applying)
            break
        applying.kill()
        applying.communicate()
        kills += 1
    assert kills > 5
    site.assert_healthy(osds=6)
    assert site.apply()["changed"] == 0
    leftovers = "find /etc/ceph /var/lib/ceph /var/lib/moorage -name '*moorage-tmp' -o -name '*.key'"
    assert [lab.ssh(host, leftovers).stdout for host in HOSTS] == [""] * 3


def test_a_power_cut_while_an_osd_is_made_leaves_no_stray_osd(site, lab):
    site.write("site.yaml", ONE_HOST % ("h1", "{all: true}"))
    applying = site.start("apply", "--yes", "--patience", "6")
    lab.ssh("h1", "until head -c 22 /dev/loop110 | grep -q bluestore; do sleep 0.05; done", timeout=300)
    lab.control("cut", "h1")
    site.finish(applying, status=1)
    lab.control("boot", "h1")
    assert ("h1", "osd on /dev/loop110") in outcomes(site.apply(), "changed")
    site.assert_healthy(osds=2)


def test_a_disk_that_is_used_between_the_plan_and_the_step_is_not_taken(site, lab):
    site.write("site.yaml", ONE_HOST % ("h1", "{all: true}"))
    applying = site.start("apply", "--yes")
    # Both OSDs are in one batch, so the second was planned before the first was begun.
    first_begun = "until head -c 22 /dev/loop110 | grep -q bluestore; do sleep 0.05; done"
    lab.ssh("h1", f"{first_begun}; mkswap /dev/loop111", timeout=300)
    failed = outcomes(site.finish(applying, status=1), "failed")
    assert "was left as it is, since it holds swap" in failed["h1", "osd on /dev/loop111"]["reason"]
    assert lab.ssh("h1", "blkid -p -s TYPE -o value /dev/loop111").stdout == "swap\n"
    assert len(site.ceph("osd ls")) == 1


def test_a_disk_that_was_partitioned_since_it_was_an_osd_is_not_wiped(site, lab):
    site.write("site.yaml", ONE_HOST % ("h3", "{all: true}"))
    site.apply()
    site.run("destroy", "--yes", status=3)
    lab.ssh("h3", f"DISK=/dev/loop130; {PARTITION}")
    (failure,) = outcomes(site.run("destroy", "--yes", "--allow-destroy", status=1), "failed").values()
    assert "has been partitioned" in failure["reason"]


def test_a_cluster_grows_from_one_host_and_mends_what_is_lost(site, lab):
    ssh = {"config": str(lab.ssh_config)}
    # By name, so that the monitors' addresses have to be learned; and under other names than the kernel's.
    hosts = {f"n{n}": {"address": f"h{n}", "ssh": ssh, "location": {"rack": f"r{n}"}} for n in (1, 2, 3)}
    site.write("hosts.yaml", json.dumps({"hosts": hosts}))
    site.write("site.yaml", ONE_HOST % ("n1", "{all: true}"))
    site.edit("ceph:\n", "ceph:\n  public_network: 10.213.0.0/24\n  cluster_network: 10.213.1.0/24\n")
    for number, host in enumerate(HOSTS, 1):
        second = ["address", "replace", f"10.213.1.{number}/24", "dev", "eth0"]
        subprocess.run(["ip", "-netns", f"moorage-hosts-{host}", *second], check=True, timeout=10)
    site.apply()
    lab.ssh("h1", "echo kept | rados --pool data put object -")

    site.edit("[n1]", "[n1, n2, n3]")
    site.edit("pg_num: 8", "pg_num: 8, size: 3, failure_domain: rack")
    site.apply()
    site.assert_healthy(osds=6, host="h3")
    assert site.ceph("quorum_status")["quorum_names"] == ["n1", "n2", "n3"]
    assert site.run("get", "ceph.mon_hosts") == ["10.213.0.11", "10.213.0.12", "10.213.0.13"]
    assert site.ceph("osd find 0")["crush_location"] == {"host": "n1", "rack": "r1", "root": "default"}
    assert "10.213.1.1:" in site.ceph("osd metadata 0")["back_addr"]
    site.edit('"r1"', '"r9"', "hosts.yaml")
    site.apply()
    assert site.ceph("osd find 0")["crush_location"]["rack"] == "r9"

    lab.ssh("h1", "systemctl stop ceph-mon@n1; rm -r /var/lib/ceph/mon/ceph-n1")
    assert list(outcomes(site.apply(), "changed")) == [("n1", "mon.n1")]

    lab.ssh("h1", "systemctl stop ceph-osd@0; blkdiscard --force /dev/loop110")
    assert "moorage orch osd rm 0" in outcomes(site.apply(status=3), "blocked")["n1", "osd.0"]["reason"]
    eventually(lambda: not site.ceph("osd dump")["osds"][0]["up"], 60)
    site.run("orch", "osd", "rm", "0", "--replace")
    site.apply()
    site.assert_healthy(osds=6)
    assert lab.ssh("h1", "rados --pool data get object -").stdout == "kept\n"

    for host in HOSTS:
        lab.ssh(host, "systemctl stop 'ceph-mon@*'; rm -r /var/lib/ceph/mon/*")
    result = site.apply(status=3)
    assert result["changed"] == 0
    assert "has formed before" in outcomes(result, "blocked")["n1", "mon.n1"]["reason"]
    site.run("destroy", "--yes", "--allow-destroy")
