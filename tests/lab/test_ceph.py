"""One real cluster's life. Each test starts from what the one before it left."""

import re
import time
from pathlib import Path

import pytest

from tests.ceph import behind
from tests.ceph.live import LiveSite, eventually, outcomes, renew

HOSTS = ("h1", "h2", "h3")
USED_DISK = "/dev/loop131"
FINGERPRINT = f"head -c 32M {USED_DISK} | sha256sum"
READ_GREETING = "timeout 20 rados --pool notes get greeting -"


def command_lines():
    """Of every process on the machine, which those of the lab's hosts are among."""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield file.read_bytes()
        except OSError:
            continue


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    renew(lab)
    site = LiveSite(lab, tmp_path_factory.mktemp("ceph"))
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
    yield site
    renew(lab)


def test_c19_one_apply_gives_a_healthy_cluster(site):
    site.assert_healthy(osds=5)
    assert site.ceph("quorum_status")["quorum_names"] == list(HOSTS)
    assert site.ceph("fsid")["fsid"] == site.run("get", "ceph.fsid")
    assert "restful" not in site.ceph("mgr dump")["modules"]
    assert site.ceph("config get mon auth_allow_insecure_global_id_reclaim") is False


def test_the_preview_named_every_step_that_ran(site):
    assert {(step["host"], step["task"]) for step in site.preview["steps"]} == set(outcomes(site.first, "changed"))


def test_a_component_wrote_with_the_key_that_it_linked_to(site, lab):
    assert lab.ssh("h1", READ_GREETING).stdout == "Hello from Moorage\n"


def test_a_second_apply_changes_nothing(site):
    again = site.apply()
    assert (again["changed"], again["steps"], again["revision"]) == (0, [], site.first["revision"])


def test_no_key_is_in_the_store_the_output_a_log_or_any_arguments(site, lab):
    keys = [entry["key"] for entry in site.ceph("auth ls")["auth_dump"]] + [site.ceph("auth get-key mon.")["key"]]
    assert site.run("get", "ceph.clients", "--reveal")["writer"]["key"] in keys
    assert any(b"ceph-osd\0--mkfs" in line for line in site.arguments)
    stored = b"".join(file.read_bytes() for file in (site.path / ".moorage").iterdir())
    logs = "".join(lab.ssh(host, "journalctl; cat /var/log/ceph/*.log | tr -cd '[:print:]'").stdout for host in HOSTS)
    everything = b"\n".join([stored, site.transcript.encode(), logs.encode(), *site.arguments])
    assert [key for key in keys if key.encode() in everything] == []


def test_the_cluster_comes_back_by_itself_after_a_power_cut(site, lab):
    # As if the disks' names had changed places.
    lab.ssh("h2", "set -- /var/lib/ceph/osd/*/block; mv $1 $1.old && mv $2 $1 && mv $1.old $2")
    before = site.ceph("osd dump")["epoch"]
    lab.control("cut", *HOSTS)
    lab.control("boot", *HOSTS)
    eventually(lambda: all(osd["up"] and osd["up_from"] > before for osd in site.ceph("osd dump")["osds"]), 120)
    assert lab.ssh("h2", READ_GREETING).stdout == "Hello from Moorage\n"
    assert site.apply()["changed"] == 0
    site.assert_healthy(osds=5)


def test_drift_is_shown_and_repaired(site, lab):
    lab.ssh("h2", "echo '# by hand' >> /etc/ceph/ceph.conf; systemctl stop ceph-mgr@h2")
    lab.ssh("h1", "ceph auth caps client.writer mon 'allow *'")
    drifted = {("h2", "files"), ("h2", "mgr.h2"), ("h1", "client.writer")}
    assert {(step["host"], step["task"]) for step in site.run("plan")["steps"]} == drifted
    assert set(outcomes(site.apply(), "changed")) == drifted
    assert site.ceph("auth get client.writer")[0]["caps"] == {"mon": "allow r", "osd": "allow rw pool=notes"}


def test_options_and_pools_follow_the_site(site):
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


def test_a_pool_is_deleted_only_with_a_grant(site):
    site.edit("    cold:", "    # cold:")
    assert [step["destroys"] for step in outcomes(site.apply(status=3), "blocked").values()] == ["pool/cold"]
    assert "cold" in site.ceph("osd pool ls")
    site.apply("--allow-destroy", "pool/cold")
    assert "cold" not in site.ceph("osd pool ls")
    assert site.ceph("config get mon mon_allow_pool_delete") is False


@pytest.mark.slow
def test_ceph_orch_drives_a_server_also_after_a_manager_fails_over(site):
    ceph = behind.Behind(site)
    site.edit("  pools:\n", f"{ceph.key}  pools:\n")
    steps = [(step["task"], step["action"]) for step in site.apply()["steps"]]
    assert (sorted(steps[2:4]), steps[4:]) == ([("mgr.h1", "restart"), ("mgr.h2", "restart")], [("ceph orch", "set")])
    with ceph.serving():
        behind.check_listings(ceph)
        ceph.fail_over()
        behind.check_listings(ceph)
        behind.check_apply(ceph, "h2")
        behind.check_restart(ceph)
        behind.check_plugged_disk_and_its_removal(ceph)
        behind.check_volume(ceph, "home")


def test_destroy_without_a_grant_stops_the_daemons_and_keeps_the_data(site, lab):
    blocked = outcomes(site.run("destroy", "--yes", status=3), "blocked")
    assert len(blocked) == 5 + 3
    assert lab.ssh("h1", "pgrep -x 'ceph-(mon|mgr|osd)'", check=False).stdout == ""
    site.edit("Hello from Moorage", "Hello again", "writer.yaml")
    site.edit("put, greeting", "append, greeting", "writer.yaml")
    site.apply()
    assert lab.ssh("h1", READ_GREETING).stdout == "Hello from Moorage\nHello again\n"


def test_destroy_with_a_grant_leaves_blank_disks_and_never_touched_the_used_one(site, lab):
    site.run("destroy", "--yes", "--allow-destroy")
    folders = "/var/lib/ceph/mon /var/lib/ceph/mgr /var/lib/ceph/osd /var/lib/moorage"
    for host in HOSTS:
        assert (
            lab.ssh(host, f"find {folders} -mindepth 1; find /etc/ceph /etc/systemd -name 'ceph[.-]*[@f]*'").stdout
            == ""
        )
    assert sum(step["task"].startswith("osd on ") for step in site.run("plan")["steps"]) == 5
    assert lab.ssh("h3", FINGERPRINT).stdout == site.used_disk
