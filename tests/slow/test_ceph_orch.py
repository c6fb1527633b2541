"""Moorage behind `ceph orch`, `ceph fs volume`, `ceph nfs` and Ceph's dashboard."""

import json
import urllib.error

import pytest
import yaml

from tests.ceph import behind, dashboard
from tests.ceph.clients import install
from tests.lab.conftest import RELEASE

HOSTS = ("h1", "h2", "h3")
MODULE = "/usr/share/ceph/mgr/moorage"
# The versions of the dashboard's API.
SERVICES, HOST_LIST, OSD_LIST = ("1.0", "1.1", "1.0") if RELEASE == 16 else ("2.0", "1.3", "1.1")


def orchestrated(site):
    """A cluster that has had the key from its start, with an OSD on each host and the dashboard."""
    site.lab.fresh("--disks", "1")
    for host in ("h1", "h2"):
        install(site.lab, host, "ceph-mgr-dashboard")
    ceph = behind.Behind(site)
    behind.declare(site, ceph.key)
    site.apply()
    dashboard.enable(ceph)


@pytest.fixture
def unserved(snapshots):
    return behind.Behind(snapshots.shared(orchestrated))


@pytest.fixture
def unchanged(unserved):
    with unserved.serving():
        yield unserved


@pytest.fixture
def cluster(snapshots, tmp_path):
    return behind.Behind(snapshots.site(orchestrated, tmp_path))


@pytest.fixture
def ceph(cluster):
    with cluster.serving():
        yield cluster


def holders(lab):
    return [host for host in HOSTS if lab.ssh(host, f"test -e {MODULE}", check=False).returncode == 0]


def test_without_the_server_commands_say_so(unserved):
    unserved.until(lambda: "Available: No (Moorage at https://" in unserved.run("orch status", check=False).stdout)
    assert "is `moorage serve` running there?" in unserved.refusal("orch ls")
    assert (holders(unserved.lab), unserved.site.apply()["changed"]) == (["h1", "h2"], 0)


def test_what_is_not_supported_or_cannot_be_met_is_refused(unchanged):
    history = unchanged.site.run("history")
    refusals = {
        "orch apply grafana": "grafana",
        "orch apply mds home nowhere": "nowhere",
        "orch daemon rm mgr.h2": "change the placement",
        "orch daemon restart osd.99": "has a daemon 'osd.99'",
        "orch daemon rotate-key osd.99": "has a daemon 'osd.99'",
        "orch host ok-to-stop h1": "stop fewer",
        "orch host maintenance enter h1 --force": "stop fewer",
        "orch osd rm 0 --force": "`moorage orch osd rm --force` can",
        "orch upgrade start --image ceph:v18": "Ceph runs from packages",
        "orch host rescan h1": "does not support `orch host rescan`",
    }
    for command, words in refusals.items():
        assert words in unchanged.refusal(command)
    assert unchanged.site.run("history") == history
    crashes = """grep -rs '"mgr_module": "moorage"' /var/lib/ceph/crash"""
    assert [unchanged.lab.ssh(host, crashes, check=False).stdout for host in ("h1", "h2")] == ["", ""]


def test_the_dashboard_lists_our_services(unchanged):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        dashboard.Dashboard(unchanged).log_in("a-wrong-pass-9")
    ask = dashboard.Dashboard(unchanged).log_in().ask
    services = {it["service_name"]: it["status"]["running"] for it in ask("/api/service", version=SERVICES)}
    assert services == unchanged.services()
    assert "mon.h1" in [it["daemon_name"] for it in ask("/api/host/h1/daemons")]
    assert sorted(it["hostname"] for it in ask("/api/service/osd.all/daemons")) == list(HOSTS)
    assert sum(len(host["devices"]) for host in ask("/ui-api/host/inventory")) == 3
    assert [osd["operational_status"] for osd in ask("/api/osd", version=OSD_LIST)] == ["working"] * 3
    hosts = ask("/api/host?facts=true", version=HOST_LIST)
    assert sorted(it["hostname"] for it in hosts if it["memory_total_kb"]) == list(HOSTS)


def test_disks_daemons_and_hosts(ceph):
    path = check_a_preview_while_paused(ceph)
    check_the_removal_of_an_osd(ceph, path)
    check_actions_on_daemons(ceph)
    check_hosts(ceph)


def check_a_preview_while_paused(ceph):
    ceph.text("orch pause")
    assert "Paused: Yes" in ceph.text("orch status")
    path = ceph.lab.control("plug", "h2").stdout.strip()
    exported = ceph.text("orch ls --export")
    assert [it["service_name"] for it in yaml.safe_load_all(exported)] == ["mgr", "mon", "osd.all"]
    assert f"|osd|all|h2|{path}|-|-|" in ceph.text("orch apply -i - --dry-run", exported).replace(" ", "")
    ceph.text("orch resume")
    ceph.until(lambda: 3 in ceph.osds() and ceph.osds()[3]["up"])
    assert ceph.json("osd metadata 3")["bluestore_bdev_partition_path"] == path
    ceph.until(lambda: ceph.services()["osd.all"] == 4)
    return path


def check_the_removal_of_an_osd(ceph, path):
    ask = dashboard.Dashboard(ceph).log_in().ask
    ceph.text("orch set-unmanaged osd.all")
    assert "<unmanaged>" in ceph.text("orch ls osd")
    ceph.text("orch pause")
    ceph.text("orch osd rm 3")
    assert ceph.text("orch osd rm status").splitlines()[1].split()[:2] == ["3", "h2"]
    assert [it["id"] for it in ask("/api/osd", version=OSD_LIST) if it["operational_status"] == "deleting"] == [3]
    ceph.text("orch resume")
    ceph.until(lambda: 3 not in ceph.osds() and "No OSD" in ceph.text("orch osd rm status"))

    ceph.text(f"orch device zap h2 {path} --force")
    ceph.until(lambda: not ceph.lab.ssh("h2", f"blkid -p {path}", check=False).stdout)
    ceph.until(lambda: "it is held" in ceph.text("orch device ls h2 --refresh"))
    ceph.until(lambda: f"h2:{path}" in ceph.run(f"orch daemon add osd h2:{path}", check=False).stdout)
    ceph.until(lambda: sum(osd["up"] for osd in ceph.osds().values()) == 4)


def check_actions_on_daemons(ceph):
    key, started = ceph.text("auth get-key osd.3"), ceph.osds()[3]["up_from"]
    ceph.text("orch daemon rotate-key osd.3")
    ceph.until(lambda: (osd := ceph.osds()[3])["up"] and osd["up_from"] > started)
    ceph.until(lambda: ceph.text("auth get-key osd.3") != key)

    standby = ceph.json("mgr dump")["standbys"][0]["name"]
    ask = dashboard.Dashboard(ceph).log_in().ask
    ask(f"/api/daemon/mgr.{standby}", {"action": "stop"}, "PUT", version="0.1")
    ceph.until(lambda: ceph.daemons()[f"mgr.{standby}"] == "stopped on request")
    ceph.text("orch start mgr")
    ceph.until(lambda: ceph.daemons()[f"mgr.{standby}"].startswith("running"))


def check_hosts(ceph):
    ceph.text("orch host label add h2 fast")
    assert [it["hostname"] for it in ceph.json("orch host ls --label fast")] == ["h2"]
    ceph.until(lambda: ceph.run("orch host ok-to-stop h3", check=False).returncode == 0)
    ceph.text("orch host maintenance enter h3")
    ceph.until(lambda: sum(osd["up"] for osd in ceph.osds().values()) == 3)
    assert ceph.hosts()["h3"]["status"] == "maintenance"
    ceph.text("orch host maintenance exit h3")
    ceph.until(lambda: all(osd["up"] for osd in ceph.osds().values()) and not ceph.hosts()["h3"]["status"])


def test_an_nfs_cluster_serves_a_volume(ceph):
    behind.check_volume(ceph, "home")
    ceph.text("nfs cluster create files h1")
    ceph.until(lambda: ceph.services()["nfs.files"] == 1)
    assert json.loads(ceph.text("nfs cluster info files"))["files"]["backend"] == [
        {"hostname": "h1", "ip": "10.213.0.11", "port": 2049}
    ]
    ceph.text("nfs export create cephfs files /home home")
    url = "'nfs://10.213.0.11/home/name?version=4'"
    ceph.until(lambda: ceph.lab.ssh("h1", f"nfs-cp /etc/hostname {url}", check=False, timeout=150).returncode == 0)
    assert ceph.lab.ssh("h1", f"nfs-cat {url}").stdout == "h1\n"
    ceph.text("nfs cluster rm files")
    ceph.text("config set mon mon_allow_pool_delete true")
    ceph.text("fs volume rm home --yes-i-really-mean-it")
    ceph.until(lambda: sorted(ceph.services()) == ["mgr", "mon", "osd.all"])
    assert ceph.json("fs ls") == []


def test_the_module_follows_managers_and_tokens_and_goes_with_its_key(cluster):
    cluster.text("mgr module disable dashboard")
    with cluster.serving():
        check_a_manager_that_moves(cluster)
        check_a_revoked_token(cluster)
    cluster.site.edit(cluster.key, "")
    cluster.site.apply()
    cluster.until(lambda: "No orchestrator configured" in cluster.run("orch status", check=False).stderr)
    assert (holders(cluster.lab), "moorage" in cluster.text("config dump")) == ([], False)
    assert "mgr/moorage" not in cluster.text("config-key ls")
    assert [code for code in cluster.json("health")["checks"] if code.startswith("MGR")] == []


def check_a_manager_that_moves(ceph):
    ceph.until(lambda: ceph.run("orch apply mgr 'h1 h3'", check=False).returncode == 0)
    ceph.until(lambda: holders(ceph.lab) == ["h1", "h3"] and ceph.available())
    if ceph.json("mgr stat")["active_name"] != "h3":
        ceph.fail_over()
    assert ceph.json("mgr stat")["active_name"] == "h3"


def check_a_revoked_token(ceph):
    """It is replaced, and none was ever shown."""

    def token():
        return json.loads(ceph.text("config-key get mgr/moorage/server"))["token"]

    old = token()
    ceph.site.run("token", "revoke", "ceph-mgr")
    ceph.until(lambda: token() != old and ceph.available())
    logs = [ceph.lab.ssh(host, "journalctl; cat /var/log/ceph/*.log | tr -cd '[:print:]'").stdout for host in HOSTS]
    everything = "".join([*logs, ceph.log.read_text(), ceph.site.transcript, ceph.text("config dump")])
    assert (old in everything, token() in everything) == (False, False)
