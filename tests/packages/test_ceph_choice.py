"""Which build of Ceph a host gets, and which removals stand against an upgrade."""

import pytest

from moorage.ceph.remote.package_choice import additions, existing, losses, to_install, to_upgrade
from moorage.hosts.remote.apt_formats import version_key
from moorage.hosts.remote.package_manager import Package, Removal, Transaction
from moorage.hosts.remote.system import Failure


def ceph(version, name="ceph-common"):
    return Package(name, version, "amd64", "ceph", version.partition("+b")[0])


OFFERED = [ceph(it) for it in ("1:16.2.15-1", "18.2.4-1", "18.2.7+ds-1", "18.2.7+ds-2", "18.2.10-1", "20.2.4-1")]


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [
        ("", "20.2.4-1"),
        ("18", "18.2.10-1"),
        ("18.2.7", "18.2.7+ds-2"),
        ("18.2.7+ds-1+deb13u1", "18.2.7+ds-2"),
        ("2:18.2.4-0.el9", "18.2.4-1"),
        ("18.2.1", "18.2.10-1"),
    ],
)
def test_a_new_host_gets_the_version_or_the_newest_of_its_release(asked, chosen):
    assert to_install([], OFFERED, asked, version_key).version == chosen


@pytest.mark.parametrize("name", ["ceph-common", "librados2"])
def test_a_host_keeps_the_build_that_it_has(name):
    assert to_install([ceph("18.2.4-1", name)], OFFERED, "18", version_key).version == "18.2.4-1"


@pytest.mark.parametrize(
    ("choose", "installed", "asked", "message"),
    [
        (to_install, [], "19.2.3", "do not offer Ceph 19, only 20.2.4, 18.2.10, 18.2.7, 18.2.4, 16.2.15; add one"),
        (to_install, [], "2", "do not offer Ceph 2,"),
        (to_install, [], "reef", "'reef' is not a version of Ceph"),
        (to_install, [ceph("16.2.15-1")], "18", "the host has Ceph 16.2.15, not 18"),
        (to_upgrade, [ceph("16.2.15-1")], "18.2.1", "do not offer Ceph 18.2.1,"),
        (to_upgrade, [ceph("18.2.7-1")], "18.2.4", "cannot go back to 18.2.4"),
    ],
)
def test_another_version_is_never_taken_instead(choose, installed, asked, message):
    with pytest.raises(Failure, match=message):
        choose(installed, OFFERED, asked, version_key)


def test_an_upgrade_is_met_by_a_version_that_is_no_longer_on_offer():
    assert to_upgrade([ceph("19.2.3-1")], OFFERED, "19", version_key).version == "19.2.3-1"


def test_ceph_volume_is_a_package_from_17_on():
    assert existing(["ceph-osd", "ceph-volume"], ceph("16.2.15-1")) == ["ceph-osd"]
    assert existing(["ceph-volume"], ceph("17.2.0-1")) == ["ceph-volume"]


def test_a_rebuild_goes_with_the_packages_that_were_not_rebuilt():
    offered = [ceph("20.2.4-1", "ceph-volume"), ceph("20.2.4-1", "ceph-osd"), ceph("20.2.4-1+b1", "ceph-osd")]
    wanted = additions(["ceph-osd", "ceph-volume", "lvm2"], offered, ceph("20.2.4-1+b1"), version_key)
    assert list(map(str, wanted)) == ["ceph-osd=20.2.4-1+b1", "ceph-volume=20.2.4-1", "lvm2"]


def test_a_daemon_is_not_added_at_another_version_than_the_hosts():
    with pytest.raises(Failure, match=r"radosgw is not on offer at 18\.2\.4-1"):
        additions(["radosgw"], [ceph("18.2.7-1", "radosgw")], ceph("18.2.4-1"), version_key)


@pytest.mark.parametrize(
    ("removal", "objected"),
    [
        (Removal("python3.11", on_purpose=False, replaced=False), False),
        (Removal("libssl3", on_purpose=True, replaced=True), False),
        (Removal("accepted-before-the-interruption", on_purpose=True, replaced=False), False),
        (Removal("backup-agent", on_purpose=True, replaced=False), True),
        (Removal("radosgw", on_purpose=False, replaced=True), True),
    ],
)
def test_only_a_removal_that_would_be_missed_stands_against_an_upgrade(removal, objected):
    lost = losses(Transaction({}, [removal]), needed=["radosgw"], accepted=["accepted-before-the-interruption"])
    assert bool(lost) == objected
