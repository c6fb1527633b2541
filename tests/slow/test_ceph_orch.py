"""Moorage behind `ceph orch`, from a new cluster to Ceph 18.2. Each test starts from what the last one left."""

import json
import time
import urllib.request

import pytest
import yaml

from tests.ceph import behind
from tests.ceph.clients import install
from tests.ceph.live import SMALL, LiveSite, renew

HOSTS = ("h1", "h2", "h3")
SITE = """
include: [{hosts}]
ceph:
{key}  config: {small}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: mgr
placement: {{hosts: [h1, h2]}}
---
service_type: osd
service_id: all
placement: {{label: lab}}
spec: {{data_devices: {{all: true}}}}
"""
MODULE = "/usr/share/ceph/mgr/moorage"


@pytest.fixture(scope="module")
def cluster(lab, tmp_path_factory):
    lab.control("down")
    lab.control("up", "--disks", "1")
    ceph = behind.Behind(LiveSite(lab, tmp_path_factory.mktemp("orch")))
    ceph.site.write("site.yaml", SITE.format(hosts=lab.hosts_file, key=ceph.key, small=SMALL))
    ceph.site.apply()
    yield ceph
    renew(lab)


@pytest.fixture
def ceph(cluster):
    with cluster.serving():
        yield cluster


def holders(lab):
    return [host for host in HOSTS if lab.ssh(host, f"test -e {MODULE}", check=False).returncode == 0]


def test_without_the_server_commands_say_so(cluster):
    assert "Available: No (Moorage at https://" in cluster.text("orch status")
    assert "is `moorage serve` running there?" in cluster.refusal("orch ls")
    assert (holders(cluster.lab), cluster.site.apply()["changed"]) == (["h1", "h2"], 0)


def test_what_is_not_supported_or_cannot_be_met_is_refused(ceph):
    history = ceph.site.run("history")
    for command, words in {
        "orch apply prometheus": "service_type prometheus is not supported",
        "orch apply mds home nowhere": "nowhere",
        "orch daemon rm mgr.h2": "change the placement",
        "orch daemon restart osd.99": "has a daemon 'osd.99'",
        "orch osd rm 0 --force": "`moorage orch osd rm --force` can",
        "orch upgrade start --image ceph:v18": "Ceph runs from packages",
        "orch host rescan h1": "does not support `orch host rescan`",
    }.items():
        assert words in ceph.refusal(command)
    assert ceph.site.run("history") == history


def test_hosts_previews_and_exports(ceph):
    ceph.text("orch host label add h2 fast")
    assert [it["hostname"] for it in ceph.json("orch host ls --label fast")] == ["h2"]
    assert "stop fewer" in ceph.refusal("orch host maintenance enter h1 --force")
    ceph.text("orch pause")
    assert "Paused: Yes" in ceph.text("orch status")
    path = ceph.lab.control("plug", "h2").stdout.strip()
    exported = ceph.text("orch ls --export")
    assert [it["service_name"] for it in yaml.safe_load_all(exported)] == ["mgr", "mon", "osd.all"]
    assert f"|osd|all|h2|{path}|-|-|" in ceph.text("orch apply -i - --dry-run", exported).replace(" ", "")
    ceph.text("orch resume")
    ceph.until(lambda: ceph.services()["osd.all"] == 4)


def test_an_nfs_cluster_serves_a_volume(ceph):
    behind.check_volume(ceph, "home")
    ceph.text("nfs cluster create files h1")
    ceph.until(lambda: ceph.services()["nfs.files"] == 1)
    assert json.loads(ceph.text("nfs cluster info files"))["files"]["backend"] == [
        {"hostname": "h1", "ip": "10.213.0.11", "port": 2049}
    ]
    ceph.text("nfs export create cephfs files /home home")
    install(ceph.lab, "h1", "libnfs-utils")
    url = "'nfs://10.213.0.11/home/name?version=4'"
    ceph.until(lambda: ceph.lab.ssh("h1", f"nfs-cp /etc/hostname {url}", check=False, timeout=150).returncode == 0)
    assert ceph.lab.ssh("h1", f"nfs-cat {url}").stdout == "h1\n"
    ceph.text("nfs cluster rm files")
    ceph.text("config set mon mon_allow_pool_delete true")
    ceph.text("fs volume rm home --yes-i-really-mean-it")
    ceph.until(lambda: sorted(ceph.services()) == ["mgr", "mon", "osd.all"])
    assert ceph.json("fs ls") == []


@pytest.fixture
def dashboard(ceph):
    for host in ("h1", "h2"):
        install(ceph.lab, host, "ceph-mgr-dashboard")
    ceph.text("config set mgr mgr/dashboard/ssl false --force")
    ceph.text("mgr module enable dashboard --force")
    yield
    # The lab has none to upgrade it to.
    ceph.text("mgr module disable dashboard")
    for host in ("h1", "h2"):
        ceph.lab.ssh(host, "dpkg --remove ceph-mgr-dashboard")


def test_the_dashboard_lists_our_services(ceph, dashboard):
    create = "dashboard ac-user-create viewer -i - administrator"
    ceph.until(lambda: ceph.run(create, "a-Long-pass-9", check=False).returncode == 0 and ceph.available())
    ceph.until(lambda: "dashboard" in ceph.json("mgr services"))
    base = f"http://10.213.0.1{ceph.json('mgr stat')['active_name'][1]}:8080"
    headers = {"Accept": "application/vnd.ceph.api.v1.0+json", "Content-Type": "application/json"}

    def ask(path, body=None, **more):
        request = urllib.request.Request(base + path, body and json.dumps(body).encode(), headers | more)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)

    headers["Authorization"] = (
        "Bearer " + ask("/api/auth", {"username": "viewer", "password": "a-Long-pass-9"})["token"]
    )
    assert {it["service_name"]: it["status"]["running"] for it in ask("/api/service")} == ceph.services()
    assert "mon.h1" in [it["daemon_name"] for it in ask("/api/host/h1/daemons")]
    assert sum(len(host["devices"]) for host in ask("/ui-api/host/inventory")) == 4
    assert {osd["operational_status"] for osd in ask("/api/osd")} == {"working"}
    hosts = ask("/api/host?facts=true", Accept="application/vnd.ceph.api.v1.1+json")
    assert sorted(it["hostname"] for it in hosts if it["memory_total_kb"]) == list(HOSTS)


def test_it_follows_a_manager_that_moves(ceph):
    ceph.text("orch apply mgr 'h1 h3'")
    ceph.until(lambda: holders(ceph.lab) == ["h1", "h3"])
    if ceph.json("mgr stat")["active_name"] != "h3":
        ceph.fail_over()
    ceph.text("orch apply mgr 'h1 h2'")
    ceph.until(lambda: holders(ceph.lab) == ["h1", "h2"] and ceph.available())


def test_a_revoked_token_is_replaced_and_none_was_ever_shown(ceph):
    def token():
        return json.loads(ceph.text("config-key get mgr/moorage/server"))["token"]

    old = token()
    ceph.site.run("token", "revoke", "ceph-mgr")
    ceph.until(lambda: token() != old and ceph.available())
    logs = [ceph.lab.ssh(host, "journalctl; cat /var/log/ceph/*.log | tr -cd '[:print:]'").stdout for host in HOSTS]
    everything = "".join([*logs, ceph.log.read_text(), ceph.site.transcript, ceph.text("config dump")])
    assert (old in everything, token() in everything) == (False, False)


def test_an_upgrade_that_ceph_orch_began_keeps_the_module(ceph):
    ceph.lab.control("offer-upgrade", *HOSTS)
    assert json.loads(ceph.text("orch upgrade ls"))["versions"][0].startswith("18.2")
    ceph.until(lambda: ceph.run("orch upgrade check --ceph-version 18.2", check=False).returncode == 0)
    ceph.text("orch upgrade start --ceph-version 18.2")
    assert json.loads(ceph.text("orch upgrade status"))["in_progress"]
    ceph.until(
        lambda: time.sleep(5) or '"in_progress": false' in ceph.run("orch upgrade status", check=False).stdout, 1800
    )
    assert [text.split()[2][:4] for text in ceph.json("versions")["overall"]] == ["18.2"]


def test_the_commands_of_18_2(ceph):
    behind.check_listings(ceph)
    behind.check_apply(ceph, "h2")
    ceph.fail_over()
    behind.check_restart(ceph)
    behind.check_volume(ceph, "later")
    ceph.text("orch set-unmanaged osd.all")
    assert "<unmanaged>" in ceph.text("orch ls osd")
    (number,) = [it["id"] for it in ceph.json("osd metadata") if it["bluestore_bdev_partition_path"] == "/dev/loop121"]
    ceph.text(f"orch osd rm {number}")
    ceph.until(lambda: number not in ceph.osds())


def test_it_goes_with_its_key(cluster):
    cluster.site.edit(cluster.key, "")
    cluster.site.apply()
    cluster.until(lambda: "No orchestrator configured" in cluster.run("orch status", check=False).stderr)
    assert (holders(cluster.lab), "moorage" in cluster.text("config dump")) == ([], False)
    assert "mgr/moorage" not in cluster.text("config-key ls")
    assert [code for code in cluster.json("health")["checks"] if code.startswith("MGR")] == []
