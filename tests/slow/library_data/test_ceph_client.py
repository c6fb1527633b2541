"""The library's Ceph client, against a real cluster of one host."""

import pytest

from tests.ceph.live import SMALL, LiveSite
from tests.lab.conftest import SYSTEM

CLUSTER = """
include: [{hosts}]
ceph:
  public_network: 10.213.0.0/24
  config: {small}
  clients:
    app: {{caps: {{mon: allow r}}, key_type: aes}}
    unused: {{caps: {{mon: allow r}}}}
components:
  storage: {{use: "moorage:ceph-client", placement: {{hosts: [h1, h2, h3]}}}}
values:
  - set: {{storage.clients: {{app: {{owner: guest}}}}, storage.options: {{client_mount_timeout: 20}}}}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: mgr
placement: {{hosts: [h1]}}
"""
ELSEWHERE = """
site: {{name: elsewhere}}
include: [{hosts}]
components:
  far: {{use: "moorage:ceph-client", placement: {{hosts: [h3]}}}}
values:
  - set:
      far.cluster_name: far
      far.fsid: {fsid}
      far.monitors: [10.213.0.11]
      far.clients: {{app: {{group: guest}}}}
      far.keys: {{app: "{key}"}}
"""


@pytest.mark.timeout(900)
def test_clients_follow_the_cluster(lab, tmp_path):
    def fsid_seen_by(login, options=""):
        return lab.ssh(login, f"ceph {options} --id app fsid").stdout.strip()

    def key():
        return site.run("get", "ceph.clients", "--reveal")["app"]["key"]

    lab.fresh("--count", "4", system=f"{SYSTEM},trixie,bookworm,{SYSTEM}", ceph=False)
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", CLUSTER.format(hosts=lab.hosts_file, small=SMALL))
    site.apply()
    fsid = site.ceph("fsid")["fsid"]
    assert [fsid_seen_by(f"guest@{host}") for host in ("h1", "h2", "h3")] == [fsid] * 3
    assert (
        lab.ssh("h2", "stat -c '%n %U %a' /etc/ceph/*.keyring").stdout
        == "/etc/ceph/ceph.client.app.keyring guest 600\n"
    )
    assert site.apply()["changed"] == 0

    old = key()
    site.run("rotate", "ceph.clients.app.key")
    site.edit("service_type: mon\nplacement: {hosts: [h1]}", "service_type: mon\nplacement: {hosts: [h1, h4]}")
    site.apply()
    assert key() != old and key() not in site.transcript
    assert "10.213.0.14" in lab.ssh("h3", "cat /etc/ceph/ceph.conf").stdout
    assert [fsid_seen_by(f"guest@{host}") for host in ("h2", "h3")] == [fsid] * 2

    (tmp_path / "other").mkdir()
    other = LiveSite(lab, tmp_path / "other")
    other.write("site.yaml", ELSEWHERE.format(hosts=lab.hosts_file, fsid=fsid, key=key()))
    other.apply()
    assert lab.ssh("h3", "stat -c '%U %G %a' /etc/ceph/far.client.app.keyring").stdout == "root guest 640\n"
    assert fsid_seen_by("guest@h3", "--cluster far") == fsid

    site.edit("{app: {owner: guest}}", "{}")
    site.apply()
    assert lab.ssh("h2", "find /etc/ceph -name '*.keyring'").stdout == ""
