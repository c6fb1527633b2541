"""A cluster that was built by hand, as Ceph's manual deployment does it, is adopted, grown and operated."""

import json
import shutil

import pytest

from tests.ceph.by_hand import PROCESSES, SERVICES, script
from tests.ceph.clients import Writer
from tests.ceph.live import LiveSite, eventually, outcomes

RAW = """
# From Ceph 20 on, ceph-volume wants udev's record of each disk, and no udevd runs here.
mkdir -p /run/udev/data
for number in $(cat /sys/block/*/dev); do echo I:1 > /run/udev/data/b$number; done
for disk in /dev/loop110 /dev/loop111; do
    CEPH_VOLUME_ALLOW_LOOP_DEVICES=true ceph-volume raw prepare --bluestore --no-tmpfs --data $disk
done
# What a rule of udev's would do at each boot.
mkdir -p /etc/systemd/system/ceph-osd@.service.d
printf '[Service]\\nExecStartPre=+chown ceph:ceph /dev/loop110 /dev/loop111\\n' \\
    > /etc/systemd/system/ceph-osd@.service.d/disks.conf
systemctl daemon-reload
systemctl enable --now ceph-osd@0 ceph-osd@1
"""


@pytest.fixture
def by_hand(lab, tmp_path):
    return build_by_hand(LiveSite(lab, tmp_path))


def build_by_hand(site):
    site.lab.fresh()
    site.lab.ssh("h1", script("h1", "10.213.0.11", RAW), timeout=300)
    eventually(lambda: site.ceph("osd stat")["num_up_osds"] == 2, 120)
    site.write("site.yaml", f"host_defaults: {{sudo: true, ssh: {{user: ops, config: {site.lab.ssh_config}}}}}")
    return site


def grown(site):
    build_by_hand(site)
    site.run("orch", "adopt", "h1")
    site.apply()
    # Debian 13's manager loads its modules only once it has started with our workaround.
    done(site, "daemon", "restart", "mgr.h1")
    for host in ("h2", "h3"):
        done(site, "host", "add", host)
    site.preview = site.run("orch", "apply", "osd", "--all-available-devices", "--placement", "h2", "--dry-run")
    done(site, "apply", "osd", "--all-available-devices", "--placement", "h2")
    done(site, "apply", "mon", "3")
    done(site, "apply", "mgr", "h1 h2")
    site.apply()


@pytest.fixture
def site(snapshots, tmp_path):
    return snapshots.site(grown, tmp_path)


def done(site, *words):
    answer = site.run("orch", *words)
    assert answer["effective"]
    return answer["result"]


def daemons(site):
    return {row["name"]: row["status_desc"] for row in site.run("orch", "ps")}


def test_adoption_restarts_nothing_and_keys_then_rotate(by_hand, lab):
    site = by_hand
    assert "the site calls a host 'one', and Ceph calls it 'h1'" in site.refusal("orch", "adopt", "one=10.213.0.11")
    assert not (site.path / "ceph.yaml").exists()
    before = [lab.ssh("h1", command).stdout for command in (PROCESSES, "cat /etc/ceph/*")]
    assert site.run("orch", "adopt", "h1")["osds"] == 2
    assert {step["action"] for step in site.run("plan")["steps"]} <= {"set", "update"}
    site.apply()
    assert [lab.ssh("h1", command).stdout for command in (PROCESSES, "cat /etc/ceph/*")] == before
    assert site.run("plan")["steps"] == []
    key = lab.ssh("h1", "ceph auth get-key client.admin").stdout
    assert key not in site.transcript + (site.path / "ceph.yaml").read_text()
    assert key.encode() not in b"".join(file.read_bytes() for file in (site.path / ".moorage").iterdir())

    site.run("rotate", "ceph.admin_key")
    site.apply()
    done(site, "daemon", "rotate-key", "osd.0")
    assert lab.ssh("h1", "ceph auth get-key client.admin").stdout != key
    # This is what ceph-volume makes the keyring from.
    lab.ssh("h1", "systemctl stop ceph-osd@0")
    label = json.loads(lab.ssh("h1", "ceph-bluestore-tool show-label --dev /dev/loop110").stdout)
    assert label["/dev/loop110"]["osd_key"] == site.ceph("auth get-key osd.0")["key"]


def test_services_and_clients_are_taken_over_recovered_and_replaced(by_hand, lab):
    site = by_hand
    lab.ssh("h1", SERVICES.format(host="h1", address="10.213.0.11"), timeout=300)
    eventually(lambda: "rgw" in site.ceph("status")["servicemap"]["services"], 120)
    eventually(lambda: site.ceph("status")["fsmap"]["by_rank"][0]["status"] == "up:active", 120)
    looks = (PROCESSES, "cat /etc/ceph/*", "ceph auth export", "ceph osd pool ls | grep -v mgr")
    before = [lab.ssh("h1", command).stdout for command in looks]
    taken = site.run("orch", "adopt", "h1")
    assert (taken["services"], taken["left_alone"]) == (["mds.files", "rgw.adopted"], [])
    assert taken["clients"] == ["app", "backup"]
    key = site.ceph("auth get-key client.app")["key"]
    assert key not in site.transcript + (site.path / "ceph.yaml").read_text()
    assert key in str(site.run("get", "ceph.clients.app.keyring", "--reveal"))
    site.apply()
    assert site.run("plan")["steps"] == []
    assert daemons(site).items() >= {"mds.h1": "running", "rgw.h1.rgw0": "running"}.items()

    shutil.rmtree(site.path / ".moorage")
    (site.path.parent / "key").unlink()
    report = site.run("recover", "--yes")
    assert (report["missing"], report["steps"]) == ([], 0), report
    assert [lab.ssh("h1", command).stdout for command in looks] == before

    done(site, "daemon", "rotate-key", "mds.h1")
    text = (site.path / "ceph.yaml").read_text()
    assert "rgw_thread_pool_size" in text
    site.write("ceph.yaml", text.replace("rgw_thread_pool_size", "rgw_max_concurrent_requests"))
    site.apply()
    assert [name for name in daemons(site) if name.startswith(("mds", "rgw"))] == ["mds.h1", "rgw.adopted.h1"]
    assert "10.213.0.11:8080" in lab.ssh("h1", "ss -ltn").stdout
    assert "client.rgw.h1.rgw0" not in lab.ssh("h1", "ceph auth ls").stdout


def test_it_has_grown(snapshots, lab):
    site = snapshots.shared(grown)
    deferred = sorted(name for _, name in outcomes(site.preview, "deferred"))
    assert deferred == ["osd on /dev/loop120", "osd on /dev/loop121"]
    site.assert_healthy(4)
    conf = lab.ssh("h1", "cat /etc/ceph/ceph.conf").stdout
    assert ("# Written by hand." in conf, "mon host = 10.213.0.11,10.213.0.12,10.213.0.13\n" in conf) == (True, True)


def test_disks_are_operated(site, lab):
    check_a_directory_becomes_an_osd_and_is_emptied_again(site, lab)
    check_only_a_disk_that_nothing_uses_is_erased(site, lab)
    check_a_removal_is_stopped(site, lab)


def test_hosts_are_operated_under_a_writing_client(site, lab):
    writer = Writer(lab)
    done(site, "daemon", "add", "osd", "h3:/dev/loop131")
    # Until its data has arrived, Ceph does not let the new OSD stop.
    site.apply()
    check_a_host_rests_through_a_power_cut(site, lab)
    check_the_first_host_is_drained_and_removed(site, lab, writer)
    check_a_dead_host_is_removed(site, lab)


def check_a_directory_becomes_an_osd_and_is_emptied_again(site, lab):
    lab.ssh("h3", "mkdir /srv/osd")
    site.write(
        "directory.txt", "{service_type: osd, service_id: dir, placement: {hosts: [h3]}, data_directories: [/srv/osd]}"
    )
    done(site, "apply", "-i", str(site.path / "directory.txt"))
    assert lab.ssh("h3", "cat /srv/osd/whoami").stdout == "4\n"
    done(site, "osd", "rm", "4", "--zap")
    assert lab.ssh("h3", "ls -A /srv/osd /var/lib/ceph/osd").stdout.split() == ["/srv/osd:", "/var/lib/ceph/osd:"]
    done(site, "rm", "osd.dir")


def check_only_a_disk_that_nothing_uses_is_erased(site, lab):
    lab.ssh("h3", "mkswap /dev/loop130 && printf 'data' > /dev/loop131")
    holding = "python3 -c \"import os, time; os.open('/dev/loop130', os.O_RDWR | os.O_EXCL); time.sleep(600)\""
    lab.ssh("h3", f"systemd-run --unit holder {holding}; sleep 1")
    assert "in use" in site.refusal("orch", "device", "zap", "h3", "/dev/loop130", "--force")
    lab.ssh("h3", "systemctl stop holder")
    done(site, "device", "zap", "h3", "/dev/loop131", "--force")
    (node,) = site.run("orch", "device", "ls", "h3")
    reasons = [it["extended"]["rejected_reasons"] for it in node["devices"]]
    assert reasons == [["it holds swap"], ["it is held until `moorage orch device release`"]]
    assert done(site, "daemon", "add", "osd", "h3:/dev/loop131") == ["h3:/dev/loop131"]


def check_a_removal_is_stopped(site, lab):
    # Empty placement groups move without recovery.
    lab.ssh("h1", "for n in $(seq 32); do echo $n | rados --pool data put note-$n -; done")
    lab.ssh("h1", "ceph osd set norecover && ceph osd set nobackfill")
    site.run("orch", "osd", "rm", "2", "3", "--timeout", "8", status=3)
    assert "draining" in [row["state"] for row in site.run("orch", "osd", "rm", "status")]
    done(site, "osd", "rm", "stop", *(str(row["osd"]) for row in site.run("orch", "osd", "rm", "status")))
    lab.ssh("h1", "ceph osd unset norecover && ceph osd unset nobackfill")
    site.apply()
    assert all(node["crush_weight"] > 0 for node in site.ceph("osd df")["nodes"])


def check_a_host_rests_through_a_power_cut(site, lab):
    done(site, "host", "maintenance", "enter", "h3")
    assert site.ceph("osd dump")["crush_node_flags"] == {"h3": ["noout"]}
    lab.control("cut", "h3")
    assert site.apply()["changed"] == 0
    assert "lose their quorum" in site.refusal("orch", "host", "ok-to-stop", "h2")
    lab.control("boot", "h3")
    assert lab.ssh("h3", PROCESSES, check=False).stdout == ""
    done(site, "host", "maintenance", "exit", "h3")
    assert set(daemons(site).values()) == {"running"}


def check_the_first_host_is_drained_and_removed(site, lab, writer):
    lab.control("plug", "h2")
    done(site, "apply", "mgr", "h2 h3")
    done(site, "apply", "mon", "h2 h3")
    assert writer.finish()["objects"] > 20
    done(site, "host", "drain", "h1", "--zap-osd-devices")
    done(site, "host", "rm", "h1")
    assert lab.ssh("h1", f"{PROCESSES}; blkid -p /dev/loop110 /dev/loop111", check=False).stdout == ""
    assert "h1" not in [node["name"] for node in site.ceph("osd tree", "h2")["nodes"]]


def check_a_dead_host_is_removed(site, lab):
    done(site, "apply", "mon", "h2")
    lab.control("cut", "h3")
    # One host's reports are too few for Ceph to believe that another is down.
    lab.ssh("h2", "ceph osd down $(ceph osd ls-tree h3)")
    done(site, "host", "rm", "h3", "--offline", "--force")
    site.apply()
    assert [node["name"] for node in site.ceph("osd tree", "h2")["nodes"] if node["type"] == "host"] == ["h2"]
    site.assert_healthy(3, "h2")
    assert lab.ssh("h2", "rados --pool data get object-20 - | wc -c").stdout == "16384\n"
