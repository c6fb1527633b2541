"""A cluster whose hosts are reached, and whose daemons listen, on IPv6."""

from tests.ceph.live import SMALL, LiveSite, outcomes

NETWORK = "fd6d:6f6f:213::/64"
SITE = f"""
include: [%s]
ceph:
  public_network: "{NETWORK}"
  config: {SMALL}
  filesystems: {{home: {{}}}}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: osd
placement: {{label: lab}}
data_devices: {{all: true, limit: 1}}
---
service_type: rgw
service_id: s3
placement: {{hosts: [h2]}}
---
service_type: nfs
service_id: files
placement: {{hosts: [h1]}}
spec: {{exports: [{{filesystem: home, clients: ["{NETWORK}"], root_squash: false}}]}}
---
service_type: iscsi
service_id: disks
placement: {{hosts: [h3]}}
spec: {{images: {{one: 64M}}, initiators: ["{NETWORK}"]}}
"""
GET = "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=30).status)'"


def test_a_cluster_is_built_grown_and_used(lab, tmp_path):
    lab.fresh("--ipv6")
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", SITE % lab.hosts_file)
    site.edit("service_type: mon\nplacement: {hosts: [h1]}", "service_type: mon\nplacement: {hosts: [h1]}  # first")
    site.apply()
    site.edit("[h1]}  # first", "[h1, h2, h3]}")
    site.apply()
    site.assert_healthy(3)
    assert site.run("get", "ceph.mon_hosts") == [f"fd6d:6f6f:213::1{number}" for number in (1, 2, 3)]
    assert "10.213." not in lab.ssh("h1", "ceph mon dump; ceph osd dump; ceph mgr dump; ceph fs dump").stdout
    assert "from fd6d:6f6f:213::1 " in lab.ssh("h2", "journalctl --unit ssh --grep 'Accepted .* for ops'").stdout

    urls = {row["service_type"]: row.get("service_url") for row in site.run("orch", "ps")}
    assert lab.ssh("h3", f"{GET} '{urls['rgw']}'").stdout == "200\n"
    assert "RETURNED LOGICAL BLOCK" in lab.ssh("h2", f"iscsi-readcapacity16 '{urls['iscsi']}/1'").stdout
    lab.ssh("h3", "ceph-fuse --client_fs home /mnt && echo harbour > /mnt/word && umount /mnt")
    lab.ssh("h3", "echo 'fd6d:6f6f:213::11 files' >> /etc/hosts")
    assert lab.ssh("h3", "nfs-cat 'nfs://files/home/word?version=4'", timeout=150).stdout == "harbour\n"
    assert site.apply()["changed"] == 0

    site.edit("  config:", "  cluster_network: 'fd6d:6f6f:214::/64'\n  config:")
    assert outcomes(site.apply(status=3), "blocked").keys() == {(host, "networks") for host in ("h1", "h2", "h3")}
    assert "cluster_network" not in lab.ssh("h1", "cat /etc/ceph/ceph.conf").stdout
