"""The cluster of examples/ceph, built on blank hosts that install Ceph from apt."""

import re
import time
from pathlib import Path

import pytest

from tests.ceph.live import LiveSite, outcomes, wait_for_osds
from tests.lab.conftest import RELEASE

HOSTS = ("h1", "h2", "h3")
USED_DISK = "/dev/loop131"
FINGERPRINT = f"head -c 32M {USED_DISK} | sha256sum"
READ_GREETING = "timeout 20 rados --pool notes get greeting -"


def command_lines():
    """Of every process on the machine, which those of the lab's hosts are among."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            yield (process / "cmdline").read_bytes()
        except OSError:
            continue


def example(site):
    lab = site.lab
    lab.fresh(ceph=False)
    site.copy_example()
    lab.ssh("h3", f"mkswap {USED_DISK}")
    site.used_disk = lab.ssh("h3", FINGERPRINT).stdout
    site.preview = site.run("plan")
    site.arguments = set()
    applying, deadline = site.start("apply", "--yes"), time.monotonic() + 500
    while applying.poll() is None and time.monotonic() < deadline:
        site.arguments.update(command_lines())
        time.sleep(0.05)
    site.first = site.finish(applying)


@pytest.fixture
def built(snapshots):
    return snapshots.shared(example)


@pytest.fixture
def site(snapshots, tmp_path):
    return snapshots.site(example, tmp_path)


def test_c19_one_apply_gives_a_healthy_cluster(built):
    built.assert_healthy(osds=5)
    assert built.ceph("mon dump")["min_mon_release"] == RELEASE
    assert built.ceph("health")["mutes"] == []
    assert built.lab.ssh("h1", "ls /var/lib/ceph/crash").stdout == "posted\n"
    assert built.ceph("quorum_status")["quorum_names"] == list(HOSTS)
    assert built.ceph("fsid")["fsid"] == built.run("get", "ceph.fsid")
    assert "restful" not in built.ceph("mgr dump")["modules"]
    assert built.ceph("config get mon auth_allow_insecure_global_id_reclaim") is False


def test_the_preview_named_every_step_that_ran(built):
    assert {(step["host"], step["task"]) for step in built.preview["steps"]} == set(outcomes(built.first, "changed"))


def test_a_component_wrote_with_the_key_that_it_linked_to(built, lab):
    assert lab.ssh("h1", READ_GREETING).stdout == "Hello from Moorage\n"


def test_a_second_apply_changes_nothing(built):
    again = built.apply()
    assert (again["changed"], again["steps"], again["revision"]) == (0, [], built.first["revision"])


def test_no_key_is_in_the_store_the_output_a_log_or_any_arguments(built, lab):
    keys = [entry["key"] for entry in built.ceph("auth ls")["auth_dump"]] + [built.ceph("auth get-key mon.")["key"]]
    assert built.run("get", "ceph.clients", "--reveal")["writer"]["key"] in keys
    assert any(b"ceph-osd\0--mkfs" in line for line in built.arguments)
    stored = b"".join(file.read_bytes() for file in (built.path / ".moorage").iterdir())
    logs = "".join(lab.ssh(host, "journalctl; cat /var/log/ceph/*.log | tr -cd '[:print:]'").stdout for host in HOSTS)
    everything = b"\n".join([stored, built.transcript.encode(), logs.encode(), *built.arguments])
    assert [key for key in keys if key.encode() in everything] == []


def check_the_cluster_comes_back_by_itself_after_a_power_cut(site, lab):
    # As if the disks' names had changed places.
    lab.ssh("h2", "set -- /var/lib/ceph/osd/*/block; mv $1 $1.old && mv $2 $1 && mv $1.old $2")
    before = site.ceph("osd dump")["epoch"]
    lab.control("cut", *HOSTS)
    lab.control("boot", *HOSTS)
    wait_for_osds(lab, "h1", before)
    assert lab.ssh("h2", READ_GREETING).stdout == "Hello from Moorage\n"
    assert site.apply()["changed"] == 0
    site.assert_healthy(osds=5)


def test_the_cluster_survives_a_power_cut_and_follows_the_site(site, lab):
    check_the_cluster_comes_back_by_itself_after_a_power_cut(site, lab)
    check_drift_is_shown_and_repaired(site, lab)
    check_options_and_pools_follow(site)
    check_a_pool_is_deleted_only_with_a_grant(site)
    check_a_linked_client_gets_a_new_key(site, lab)


def check_drift_is_shown_and_repaired(site, lab):
    lab.ssh("h2", "echo '# by hand' >> /etc/ceph/ceph.conf; systemctl stop ceph-mgr@h2")
    lab.ssh("h1", "ceph auth caps client.writer mon 'allow *'")
    drifted = {("h2", "files"), ("h2", "mgr.h2"), ("h1", "client.writer")}
    assert {(step["host"], step["task"]) for step in site.run("plan")["steps"]} == drifted
    assert set(outcomes(site.apply(), "changed")) == drifted
    assert site.ceph("auth get client.writer")[0]["caps"] == {"mon": "allow r", "osd": "allow rw pool=notes"}


def check_options_and_pools_follow(site):
    site.edit("  pools:\n", "  config: {osd: {osd_memory_targt: 2G, osd_scrub_auto_repair: yes}}\n  pools:\n")
    (failure,) = outcomes(site.apply(status=1), "failed").values()
    assert re.match(r"site.yaml:\d+: .*did you mean 'osd_memory_target'", failure["reason"])
    site.edit("targt", "target")
    site.edit("  pools:\n", "  pools:\n    cold: {application: rbd, erasure: {k: 2, m: 1}, pg_num: 4}\n")
    assert site.apply()["changed"] == 2
    assert site.apply()["changed"] == 0
    assert int(site.ceph("config get osd osd_memory_target")) == 2 << 30
    assert site.ceph("config get osd osd_scrub_auto_repair") is True
    (cold,) = (pool for pool in site.ceph("osd pool ls detail") if pool["pool_name"] == "cold")
    assert (cold["type"], cold["size"], cold["pg_num"], "ec_overwrites" in cold["flags_names"]) == (3, 3, 4, True)


def check_a_pool_is_deleted_only_with_a_grant(site):
    site.edit("    cold:", "    # cold:")
    assert [step["destroys"] for step in outcomes(site.apply(status=3), "blocked").values()] == ["pool/cold"]
    assert "cold" in site.ceph("osd pool ls")
    site.apply("--allow-destroy", "pool/cold")
    assert "cold" not in site.ceph("osd pool ls")
    assert site.ceph("config get mon mon_allow_pool_delete") is False


def check_a_linked_client_gets_a_new_key(site, lab):
    lab.ssh("h3", "cp /etc/writer.keyring /root/old.keyring")
    site.run("rotate", "ceph.clients.writer.key")
    site.edit("Hello from Moorage", "Hello with a new key", "writer.yaml")
    assert {("h1", "client.writer"), ("h3", "keyring"), ("h3", "write")} <= outcomes(site.apply(), "changed").keys()
    assert lab.ssh("h1", READ_GREETING).stdout == "Hello with a new key\n"
    assert lab.ssh("h3", "ceph --id writer --keyring /root/old.keyring fsid", check=False).returncode != 0
    assert site.apply()["changed"] == 0


def test_hosts_of_two_systems_are_refused_before_anything_is_installed(lab, tmp_path):
    lab.fresh(system="bookworm,forky,forky", ceph=False)
    site = LiveSite(lab, tmp_path)
    site.copy_example()
    result = site.apply(status=3)
    (blocked,) = outcomes(result, "blocked").values()
    assert re.match(r"its sources offer Ceph 16\.2\.\d+, and the other hosts get 20\.", blocked["reason"])
    assert (blocked["host"], result["changed"]) == ("h1", 0)
    assert lab.ssh("h2", "command -v ceph; ls /var/lib/apt/lists | grep Packages", check=False).stdout == ""


@pytest.mark.slow
def test_destroy_keeps_the_data_without_a_grant_and_leaves_blank_disks_with_one(site, lab):
    blocked = outcomes(site.run("destroy", "--yes", status=3), "blocked")
    assert len(blocked) == 5 + 3
    assert lab.ssh("h1", "pgrep -x 'ceph-(mon|mgr|osd)'", check=False).stdout == ""
    site.edit("Hello from Moorage", "Hello again", "writer.yaml")
    site.edit("put, greeting", "append, greeting", "writer.yaml")
    site.apply()
    assert lab.ssh("h1", READ_GREETING).stdout == "Hello from Moorage\nHello again\n"

    site.run("destroy", "--yes", "--allow-destroy")
    folders = "/var/lib/ceph/mon /var/lib/ceph/mgr /var/lib/ceph/osd /var/lib/moorage"
    for host in HOSTS:
        assert (
            lab.ssh(host, f"find {folders} -mindepth 1; find /etc/ceph /etc/systemd -name 'ceph[.-]*[@f]*'").stdout
            == ""
        )
    assert sum(step["task"].startswith("osd on ") for step in site.run("plan")["steps"]) == 5
    assert lab.ssh("h3", FINGERPRINT).stdout == site.used_disk
