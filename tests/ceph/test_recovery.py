"""Recovering a lost store, and a reinstalled host, on the simulated cluster."""

import shutil
from pathlib import Path

import pytest

from moorage import InputError
from moorage.store.keys import key_path
from tests.ceph.operations import EVERYWHERE, Operations
from tests.ceph.simulation import ADDRESSES, Machine


@pytest.fixture
def site():
    site = Operations()
    site.world.pace = 1
    settle(site)
    yield site
    site._patch.undo()
    assert site.world.violations == []


def settle(site):
    result = site.apply(timeout=60)
    assert (result["failed"], result["blocked"], result["deferred"]) == (0, 0, 0), result
    return [(step["host"], step["task"], step["action"]) for step in result["steps"]]


def recovered(site, *, notes):
    """Lose the store and its key, and recover. Without `notes` the hosts have only what the first release left."""
    shutil.rmtree(site.box.path / ".moorage")
    Path(key_path()).unlink()
    for host in () if notes else site.world.hosts.values():
        host.spare = None
    site.world.log.clear()
    report = site.box.recover(parallel=1)
    assert site.world.log == []
    return report


def planned(site):
    return [(step["host"], step["task"], step["action"], step["state"]) for step in site.box.plan()["steps"]]


either_way = pytest.mark.parametrize("notes", [False, True], ids=["from what runs", "from the note"])


@either_way
def test_the_plan_is_empty_again(site, notes):
    fsid = site.box.get("ceph.fsid")
    report = recovered(site, notes=notes)
    assert (report["hosts"], report["missing"], report["steps"]) == (list(ADDRESSES), [], 0)
    assert site.box.get("ceph.fsid") == fsid
    assert settle(site) == []


@either_way
def test_what_only_the_orchestrator_declared_stays(site, notes):
    site.declare(one=EVERYWHERE | {"placement": {"hosts": ["h1", "h2", "h3"]}})
    site.world.hosts["h4"].disks[site.world.serial()] = ""
    extra = EVERYWHERE | {"service_id": "extra", "placement": {"hosts": ["h4"]}}
    assert site.ask("apply", [extra, {"service_type": "mgr", "placement": {"hosts": ["h3", "h4"]}}])
    settle(site)
    report = recovered(site, notes=notes)
    assert any("the spec osd.extra" in line for line in report["found"])
    assert planned(site) == []
    assert [name for name, host in site.world.hosts.items() if host.runs("mgr")] == ["h3", "h4"]


@either_way
def test_a_host_that_only_the_orchestrator_added_is_found(site, notes):
    hosts = {name: {"address": address} for name, address in ADDRESSES.items() if name != "h4"}
    site.declare(hosts={"hosts": hosts})
    assert site.ask("add_host", "h4", ADDRESSES["h4"])
    settle(site)
    assert recovered(site, notes=notes)["hosts"] == list(ADDRESSES)
    assert planned(site) == []
    assert "h4" in site.box.inventory()["hosts"]


def test_a_count_keeps_the_hosts_that_it_had(site):
    site.declare(mon={"service_type": "mon", "placement": {"hosts": ["h2", "h3", "h4"]}})
    site.apply(timeout=60, allow_destroy=True)
    site.declare(mon={"service_type": "mon", "placement": {"count": 3}})
    assert settle(site) == []
    assert not any("override" in line for line in recovered(site, notes=False)["found"])
    assert planned(site) == []


@either_way
def test_no_disk_is_taken(site, notes):
    site.declare(one=EVERYWHERE | {"data_devices": {"all": True, "limit": 2}})
    site.plug("h1")
    site.plug("h1")
    report = recovered(site, notes=notes)
    assert len([line for line in report["found"] if "holds it" in line]) == 2
    assert settle(site) == []
    assert site.ask("release_device", "h1", "/dev/sdb")
    assert settle(site) == [("h1", "osd on /dev/sdb", "create")]


@either_way
def test_maintenance_and_stops_go_on(site, notes):
    assert site.ask("enter_host_maintenance", "h4")
    settle(site)
    assert site.ask("daemon_action", "stop", "mgr.h2")
    settle(site)
    recovered(site, notes=notes)
    assert planned(site) == []
    assert site.ask("exit_host_maintenance", "h4")
    settle(site)
    assert (site.world.noout, site.world.hosts["h2"].runs("mgr")) == (set(), False)


def test_a_removal_goes_on_from_the_note_and_is_never_inferred(site):
    (uuid,) = site.world.hosts["h4"].osds
    number = site.world.osds[uuid].id
    site.world.pace = 0
    assert site.ask("remove_osds", [number])
    site.apply()
    assert site.world.osds[uuid].weight == 0
    spares = {name: host.spare for name, host in site.world.hosts.items()}
    report = recovered(site, notes=False)
    assert [it["what"] for it in report["missing"]] == [f"the request that has drained osd.{number}"]
    assert planned(site) == []
    for name, host in site.world.hosts.items():
        host.spare = spares[name] and spares[name] | {"store": host.claim[0]}
    assert recovered(site, notes=True)["missing"] == []
    site.world.pace = 1
    site.world.granted.add(("remove", uuid))
    settle(site)
    assert uuid not in site.world.osds


def test_a_silent_host_is_listed_and_taken_over_later(site):
    site.cut("h4")
    report = recovered(site, notes=False)
    assert (report["hosts"], [it["what"][:13] for it in report["missing"]]) == (["h1", "h2", "h3"], ["what is on h4"])
    site.boot("h4")
    assert site.box.recover(parallel=1)["hosts"] == ["h4"]
    assert settle(site) == []


def test_without_a_quorum_nothing_is_stored(site):
    site.kill_monitor("h1")
    site.kill_monitor("h2")
    with pytest.raises(InputError, match="the cluster does not answer"):
        recovered(site, notes=True)
    assert site.box.history() == []


def reinstall(site, name):
    site.world.hosts[name] = Machine(site.world.hosts[name].disks)


def test_a_reinstalled_host_gets_its_osd_back_and_takes_no_other_disk(site):
    config = {"osd_max_backfills": 3}
    site.declare(one=EVERYWHERE | {"data_devices": {"all": True, "limit": 1}, "config": config})
    settle(site)
    site.plug("h3")
    before = dict(site.world.osds), dict(site.world.options), dict(site.world.hosts["h3"].disks)
    reinstall(site, "h3")
    done = settle(site)
    assert [(name, action) for _, name, action in done if name.startswith(("osd", "option"))] == [("osd.2", "activate")]
    assert (site.world.osds, site.world.options, site.world.hosts["h3"].disks) == before
    assert planned(site) == []


def test_noout_stands_until_a_host_that_was_reinstalled_in_maintenance_has_its_osd(site):
    assert site.ask("enter_host_maintenance", "h4")
    settle(site)
    reinstall(site, "h4")
    assert site.ask("exit_host_maintenance", "h4")
    assert [action for _, _, action in settle(site) if action in ("activate", "unset")] == ["activate", "unset"]


def test_an_osd_that_the_reinstallation_erased_is_named(site):
    reinstall(site, "h4")
    site.world.hosts["h4"].disks = {site.world.serial(): "someone's data"}
    assert "osd.3 is on none of the disks of h4" in "".join(site.apply()["warnings"])


def test_a_reinstalled_host_and_a_lost_store_at_once(site):
    reinstall(site, "h3")
    assert recovered(site, notes=False)["steps"]
    assert ("h3", "osd.2", "activate") in settle(site)
    assert all(osd.up for osd in site.world.mapped().values())


def test_a_flag_that_a_reboot_may_have_left_is_listed_and_stays(site):
    site.world.noout.add("h2")
    assert [it["what"] for it in recovered(site, notes=False)["missing"]] == ["the request that has set noout on h2"]
    assert settle(site) == []
