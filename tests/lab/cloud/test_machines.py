"""Machines on the real cloud, with cloud-init and sshd on each server."""

import pytest

from tests.ceph.live import eventually
from tests.machines.live import CEPH, WEB, glue, site  # noqa: F401

pytestmark = pytest.mark.slow


def test_what_the_cloud_cannot_give_is_refused_at_its_line(site):  # noqa: F811
    for old, new, line, words in (
        ("debian-12", "debain-12", 9, "has no image 'debain-12'; did you mean 'debian-12'?"),
        ("ram: 4096", "ram: 409600", 10, "has no flavor with at least"),
        ("lab-other", "lab-othre", 7, "there is no cloud 'lab-othre'"),
        ("size: 5", "size: 400", 8, "the quota cannot hold 3 of storage: cloud lab-other has too little left of block"),
    ):
        site.write("site.yaml", CEPH.replace(old, new))
        for command in (["plan"], ["apply", "--yes"])[: 1 + (line == 8)]:
            assert f"site.yaml:{line}: " in (said := site.refusal(*command)) and words in said
    assert not site.servers()


def test_addresses_reach_the_hosts_in_one_apply_that_is_killed_during_the_boots(site):  # noqa: F811
    site.write("site.yaml", WEB)
    assert site.run("render")["hosts"]["web-1"]["app"]["peers"] == {"pending": "the server of web-1"}
    doomed = site.start("apply", "--yes")
    eventually(site.servers, 300)
    doomed.kill()
    doomed.communicate()
    site.apply()
    servers = site.servers()
    assert sorted(servers) == ["shop-web-1", "shop-web-2"] and len(site.cloud.floating_ips.list()) == 2
    assert site.ssh("web-2", "cat", "/etc/peers") == " ".join(it.private_ip for _, it in sorted(servers.items()))
    assert site.run("plan")["steps"] == []
