"""A real cluster goes from Ceph 16.2 to 18.2 while a client writes, and Moorage is killed on the way."""

from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, LiveSite, eventually, renew

HOSTS = ("h1", "h2", "h3")
SITE = """
include: [{hosts}]
ceph:
  config: {small}
  pools: {{data: {{application: test, pg_num: 8}}}}
  filesystems: {{home: {{}}}}
---
service_type: osd
placement: {{label: lab}}
data_devices: {{all: true, limit: 1}}
---
service_type: rgw
service_id: s3
placement: {{hosts: [h2]}}
---
service_type: crash
"""


def running(site, kind):
    return sorted(text.split()[2] for text in site.ceph("versions")[kind])


def test_a_rolling_upgrade(lab, tmp_path):
    renew(lab)
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", SITE.format(hosts=lab.hosts_file, small=SMALL))
    site.apply()
    writer = Writer(lab)

    lab.control("offer-upgrade", *HOSTS[:2])
    assert site.run("orch", "upgrade", "ls") == []
    assert "h3 has 16.2" in site.refusal("orch", "upgrade", "start", "18.2")
    lab.control("offer-upgrade", "h3")
    (version,) = site.run("orch", "upgrade", "ls")
    assert site.run("orch", "upgrade", "check", "18.2")["needs_update"][:3] == ["mon.h1", "mon.h2", "mon.h3"]

    doomed = site.start("orch", "upgrade", "start", "18.2")
    eventually(lambda: doomed.poll() is not None or len(running(site, "mon")) == 2, 600)
    doomed.kill()
    site.finish(doomed, -9, prints=False)
    # The packages' scripts would have restarted every daemon of that host.
    assert (running(site, "osd"), running(site, "mgr")) == (["16.2.15"], ["16.2.15"])
    assert site.run("orch", "upgrade", "status")["in_progress"]
    site.run("orch", "upgrade", "pause")
    assert site.run("orch", "upgrade", "status")["is_paused"]

    assert site.finish(site.start("orch", "upgrade", "resume"), timeout=1800)["effective"]
    site.apply()
    assert {kind: running(site, kind) for kind in site.ceph("versions")} == {
        kind: [version.partition("+")[0]] for kind in ("mon", "mgr", "osd", "mds", "rgw", "overall")
    }
    osdmap = site.ceph("osd dump")
    assert (osdmap["require_osd_release"], "noout" in osdmap["flags"]) == ("reef", False)
    site.assert_healthy(3)
    report = writer.finish()
    print(report)
    assert report["objects"] > 100
