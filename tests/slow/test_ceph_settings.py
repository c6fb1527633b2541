"""Cephadm's specs and the keys that people set, on one real cluster. Each test changes a different part of it."""

import json
import shlex
from pathlib import Path

import pytest

from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, LiveSite, eventually, outcomes
from tests.ceph.support import HOSTS

SITE = """
include: [%s]
ceph:
  public_network: 10.213.0.0/24
  config: %s
  crush_rules:
    spread: {failure_domain: osd}
    coded: {erasure: {k: 2, m: 1}}
  pools:
    data: {application: test, pg_num: 4}
    images: {application: rbd, crush_rule: spread, compression_mode: force, compression_algorithm: zstd}
    limited: {application: test, quota_max_bytes: 1G, pg_autoscale_mode: warn, target_size_ratio: 0.25, bulk: true}
    cold: {application: cephfs, erasure: {k: 2, m: 1}, min_size: 2, crush_rule: coded, pg_num: 2}
  filesystems:
    home: {max_mds: 2, standby_replay: true, data_pools: [cold]}
---
service_type: mon
placement: {count: 5}
---
service_type: osd
service_id: all
placement: {label: lab}
data_devices: {all: true, limit: 1}
---
service_type: osd
service_name: osd
unmanaged: true
spec: {filter_logic: AND, objectstore: bluestore}
---
service_type: rgw
service_id: org.west
placement: {hosts: [h2], count_per_host: 2}
networks: [10.213.0.0/24]
spec: {rgw_frontend_port: 8080, rgw_exit_timeout_secs: 30, rgw_frontend_extra_args: [tcp_nodelay=1]}
---
service_type: nfs
service_id: "1"
placement: {hosts: [h1]}
networks: [10.213.0.0/24]
spec:
  exports: [{filesystem: home, path: /teams/a, clients: [10.213.0.0/24], owner: "1234:1234", mode: "0770"}]
---
service_type: iscsi
service_id: disks
placement: {hosts: [h3]}
networks: [10.213.0.0/24]
spec: {pool: images}
"""
OSDS = ["osd.0", "osd.1", "osd.2"]
GATEWAYS = ["rgw.org.west.h2", "rgw.org.west.h2_2"]
GET = "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=30).status)'"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    lab.fresh()
    site = LiveSite(lab, tmp_path_factory.mktemp("settings"))
    site.write("site.yaml", SITE % (lab.hosts_file, SMALL))
    site.apply("--timeout", "120")
    return site


def planned(site):
    process = site.start("plan")
    out, err = process.communicate(timeout=120)
    assert out, err
    return {step["task"]: step for step in json.loads(out)["steps"]}


def pool(site, name):
    return next(it for it in site.ceph("osd pool ls detail") if it["pool_name"] == name)


def objects_in(site, name):
    return next(it["stats"]["objects"] for it in site.ceph("df")["pools"] if it["name"] == name)


def listening(site, host):
    return [line.split()[3] for line in site.lab.ssh(host, "ss -Hltn").stdout.splitlines()]


def processes(site):
    """The process of each OSD, monitor and gateway, by its unit's instance."""
    show = "systemctl show --property=Id,InvocationID 'ceph-osd@*' 'ceph-mon@*' 'ceph-radosgw@*'"
    blocks = (it for host in ("h1", "h2", "h3") for it in site.lab.ssh(host, show).stdout.strip().split("\n\n"))
    units = (dict(line.split("=") for line in block.splitlines()) for block in blocks)
    return {unit["Id"].partition("@")[2].removesuffix(".service"): unit["InvocationID"] for unit in units}


def test_what_the_hosts_own_ceph_exports_passes_check(site, tmp_path):
    script = (Path(__file__).parents[1] / "ceph/cephadm_export.py").read_text()
    other = LiveSite(site.lab, tmp_path)
    other.write("site.yaml", HOSTS + "---\n" + site.lab.ssh("h1", f"python3 -c {shlex.quote(script)}").stdout)
    assert sum("grafana is left out" in warning for warning in other.run("check")["warnings"]) == 1


def test_daemons_share_a_host_and_listen_only_in_their_networks(site):
    assert planned(site) == {}
    assert len(site.ceph("mon dump")["mons"]) == 3
    assert {"10.213.0.12:8080", "10.213.0.12:8081"} <= set(listening(site, "h2"))
    assert "10.213.0.13:3260" in listening(site, "h3")
    (server,) = (address for address in listening(site, "h1") if address.endswith(":2049"))
    assert "10.213.0.11" in server
    urls = [row["service_url"] for row in site.run("orch", "ps") if row["service_type"] == "rgw"]
    assert [site.lab.ssh("h3", f"{GET} {url}").stdout for url in urls] == ["200\n", "200\n"]


def test_an_option_is_rolled_out_once_under_a_writer_through_a_crash(site):
    before = processes(site)
    writer = Writer(site.lab)
    site.edit('config: {"global"', 'config: {osd: {osd_op_num_shards: 2, osd_memory_target_autotune: true}, "global"')
    site.edit("spec: {rgw_frontend_port", "config: {rgw_thread_pool_size: 16}\nspec: {rgw_frontend_port")
    steps = planned(site)
    assert steps["option osd osd_op_num_shards"]["summary"] == "2, which needs a restart"
    assert {name for name, step in steps.items() if step["action"] == "restart"} == {*OSDS, *GATEWAYS}
    process = site.start("apply", "--yes")
    eventually(lambda: processes(site) != before, 120)
    process.kill()
    process.communicate()
    rest = [name for (_, name), step in outcomes(site.apply(), "changed").items() if step["action"] == "restart"]
    assert (len(rest), rest[2:]) == (4, GATEWAYS)
    assert writer.finish()["objects"]
    restarted = [unit for unit, invocation in processes(site).items() if invocation != before[unit]]
    assert sorted(restarted) == ["0", "1", "2", *GATEWAYS]
    targets = {it["section"]: it["value"] for it in site.ceph("config dump") if it["name"] == "osd_memory_target"}
    for number in range(3):
        running = site.ceph(f"tell osd.{number} config show")
        assert (running["osd_op_num_shards"], running["osd_memory_target"]) == ("2", targets[f"osd.{number}"])
    assert planned(site) == {}


def test_an_unmanaged_service_keeps_its_daemons_and_a_managed_one_follows_its_placement(site):
    site.edit("[h2], count_per_host: 2}", "[h2]}\nunmanaged: true")
    assert planned(site) == {}
    site.edit("[h2]}\nunmanaged: true", "[h2]}  # one")
    site.apply()
    assert "10.213.0.12:8081" not in listening(site, "h2")
    assert "h2_2" not in site.lab.ssh("h1", "ceph config dump; ceph auth ls").stdout
    site.edit("[h2]}  # one", "[h2], count_per_host: 2}")
    site.apply()


def test_pools_have_their_settings_and_get_them_back(site):
    limited = pool(site, "limited")
    assert (limited["quota_max_bytes"], limited["options"]["target_size_ratio"]) == (1 << 30, 0.25)
    assert (limited["pg_autoscale_mode"], "bulk" in limited["flags_names"]) == ("warn", True)
    assert "rbd_info" in site.lab.ssh("h1", "rados --pool images ls").stdout
    assert pool(site, "images")["application_metadata"] == {"rbd": {}}
    site.lab.ssh("h1", "ceph osd pool set images compression_mode none")
    site.lab.ssh("h1", "ceph osd pool set-quota limited max_bytes 0")
    steps = planned(site)
    assert steps["pool images"]["summary"] == "compression_mode none -> force"
    assert steps["pool limited"]["summary"].startswith("quota_max_bytes unset -> 1.00 GB")
    site.apply()
    assert (
        pool(site, "images")["options"].items()
        >= {"compression_mode": "force", "compression_algorithm": "zstd"}.items()
    )


def test_a_quota_that_would_block_writers_needs_a_grant(site):
    site.lab.ssh("h1", "for name in a b c; do rados --pool limited put $name /etc/passwd; done")
    eventually(lambda: objects_in(site, "limited") == 3, 60)
    site.edit("1G, ", "1G, quota_max_objects: 2, ")
    assert planned(site)["pool limited"]["reason"] == "needs --allow-destroy shrink/limited"
    site.edit("quota_max_objects: 2, ", "quota_max_objects: 2000, ")
    site.apply()
    assert pool(site, "limited")["quota_max_objects"] == 2000


def test_a_changed_rule_keeps_its_name_its_id_and_its_pools(site):
    before = site.ceph("osd crush rule dump spread")["rule_id"]
    site.edit("spread: {failure_domain: osd}", "spread: {failure_domain: host}")
    site.apply()
    rule = site.ceph("osd crush rule dump spread")
    assert (rule["rule_id"], pool(site, "images")["crush_rule"], rule["steps"][1]["type"]) == (before, before, "host")
    assert sorted(site.ceph("osd crush rule ls")) == ["coded", "replicated_rule", "spread"]
    site.edit("spread: {failure_domain: host}", "spread: {failure_domain: osd}")
    assert planned(site)["rule spread"]["reason"] == "needs --allow-destroy shrink/spread"
    site.edit("spread: {failure_domain: osd}", "spread: {failure_domain: host}")


def test_an_exports_directory_has_its_owner_and_is_guarded_once_in_use(site):
    site.lab.ssh("h3", "ceph-fuse --client_fs home /mnt")
    try:
        assert site.lab.ssh("h3", "stat --format '%u:%g %a' /mnt/teams/a").stdout == "1234:1234 770\n"
        site.lab.ssh(
            "h3", "nfs-cp /etc/hostname 'nfs://10.213.0.11/home/name?version=4&uid=1234&gid=1234'", timeout=150
        )
        site.lab.ssh("h3", "chown 0:0 /mnt/teams/a && sync /mnt/teams/a")
        assert planned(site)["nfs.1 directory home:/teams/a"]["summary"].startswith("owner 0:0, mode 0770 → owner 1234")
        site.apply()
        assert site.lab.ssh("h3", "stat --format %u /mnt/teams/a /mnt/teams/a/name").stdout == "1234\n1234\n"
    finally:
        site.lab.ssh("h3", "umount /mnt")
    site.edit("1234:1234", "1243:1243")
    reason = planned(site)["nfs.1 directory home:/teams/a"]["reason"]
    site.edit("1243:1243", "1234:1234")
    assert reason == "needs --allow-destroy access/home"


def test_a_file_system_has_its_ranks_and_pools_and_gives_up_a_rank_before_its_daemons(site):
    def states():
        return sorted(mds["state"] for mds in site.ceph("fs get home")["mdsmap"]["info"].values())

    eventually(lambda: states() == ["up:active"] * 2 + ["up:standby-replay"] * 2, 60)
    assert pool(site, "cold")["pool_id"] in site.ceph("fs get home")["mdsmap"]["data_pools"]
    site.edit("max_mds: 2, ", "")
    assert {step.get("reason") for step in planned(site).values()} == {"needs --allow-destroy shrink/mds.home"}
    site.edit("home: {standby", "home: {max_mds: 1, standby")
    site.apply()
    eventually(lambda: states() == ["up:active", "up:standby-replay"], 60)
