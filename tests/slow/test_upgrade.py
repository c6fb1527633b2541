"""Real clusters go from Debian 12's Ceph to Debian 13's and 14's, by those systems' own packages."""

import time

from tests.ceph import behind
from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, LiveSite, eventually
from tests.support import released_source

PROCESSES = "pgrep -a 'ceph-(mon|mgr|osd|mds|crash)|radosgw'"
HOSTS = ("h1", "h2", "h3")
SITE = """
include: [{hosts}]
ceph:
  config: {small}
  pools: {{data: {{application: test, pg_num: 8}}}}
  clients: {{app: {{caps: {{mon: allow r}}}}}}
  filesystems: {{home: {{}}}}
---
service_type: osd
placement: {{label: lab}}
data_devices: {{all: true}}
---
service_type: mds
service_id: home
placement: {{label: lab}}
---
service_type: rgw
service_id: s3
placement: {{hosts: [h2]}}
---
service_type: crash
"""
ONE_HOST = """
include: [{hosts}]
ceph:
{key}  config: {{global: {{osd_crush_chooseleaf_type: 0, osd_pool_default_size: 2, osd_pool_default_min_size: 1}}}}
  pools: {{scratch: {{application: test, size: 1, pg_num: 4}}}}
---
service_type: osd
placement: {{label: lab}}
data_devices: {{all: true}}
"""
TWO_HOSTS = """
include: [{hosts}]
ceph:
  config: {{global: {{osd_pool_default_size: 2, osd_pool_default_min_size: 1, osd_pool_default_pg_num: 2}}}}
  pools: {{data: {{application: test, pg_num: 8}}}}
---
service_type: osd
placement: {{label: lab}}
data_devices: {{all: true, limit: 1}}
"""
# Offers the newest of Ceph's packages again as a vendor would: the same programs, with an epoch and its own revision.
REPACK = """
set -e
apt-get update -q
debian=$(apt-cache policy ceph-common | sed -n 's/ *Candidate: //p')
vendor=2:${debian%%[+-]*}-1~vendor
mkdir /srv/vendor && cd /srv/vendor
apt-get download $(apt-cache dumpavail | awk '/^Package:/ {name = $2} /^Source: ceph( |$)/ {print name}' | sort -u)
for deb in *.deb; do
  if [ "$(dpkg-deb --field $deb Version)" = "$debian" ]; then
    dpkg-deb --raw-extract $deb tree
    sed -i "s/$debian/$vendor/g" tree/DEBIAN/control
    dpkg-deb -Znone --build tree $deb >&2
    dpkg-deb --field $deb
    printf 'Filename: %s\\nSize: %s\\nSHA256: %.64s\\n\\n' $deb $(stat -c %s $deb) "$(sha256sum < $deb)"
    rm -r tree
  fi
done > Packages
echo 'deb [trusted=yes] file:/srv/vendor ./' > /etc/apt/sources.list.d/vendor.list
"""


def running(site, kind):
    """h3 is the last to get new packages, and a host turns logins away for a moment while it does."""
    return sorted(text.split()[2] for text in site.ceph("versions", "h3")[kind])


def apply_as_released(site, folder):
    ours, site.environment = site.environment, site.environment | {"PYTHONPATH": released_source(folder)}
    site.apply()
    # Only that Moorage says this.
    assert "a running ceph depends on it" in site.refusal("rotate", "ceph.fsid")
    site.environment = ours


def active_mds(site):
    return [it["state"] for it in site.ceph("fs get home")["mdsmap"]["info"].values()].count("up:active")


def assert_all_run(site, version, release):
    assert {kind: running(site, kind) for kind in site.ceph("versions")} == {
        kind: [version] for kind in ("mon", "mgr", "osd", "mds", "rgw", "overall")
    }
    osdmap = site.ceph("osd dump")
    assert (osdmap["require_osd_release"], "noout" in osdmap["flags"]) == (release, False)
    eventually(lambda: active_mds(site) == 2, 120)
    modules = {module["name"]: module["error_string"] for module in site.ceph("mgr dump")["available_modules"]}
    assert (modules["prometheus"], site.ceph("crash ls")) == ("", [])


def test_a_cluster_of_the_released_moorage_goes_from_16_to_20_under_a_writing_client(lab, tmp_path):
    lab.fresh(system="bookworm")
    site, began = LiveSite(lab, tmp_path, timeout=1200), time.monotonic()
    site.write("site.yaml", SITE.format(hosts=lab.hosts_file, small=SMALL))
    apply_as_released(site, tmp_path / "released")
    lab.ssh("h1", "ceph fs set home max_mds 2")
    eventually(lambda: active_mds(site) == 2, 120)
    writer = Writer(lab)

    processes = [lab.ssh(host, PROCESSES).stdout for host in HOSTS]
    assert {step["task"] for step in site.apply()["steps"]} <= {"files"}
    assert [lab.ssh(host, PROCESSES).stdout for host in HOSTS] == processes

    lab.control("offer-upgrade", *HOSTS[:2])
    assert "h3 is offered 16.2" in site.refusal("orch", "upgrade", "start", "18.2")
    lab.control("offer-upgrade", "h3")
    checked = site.run("orch", "upgrade", "check", "reef")
    assert (checked["needs_update"][2:5], "libc6" in checked["other_packages"]["upgraded"]) == (
        ["mon.h1", "mon.h2", "mon.h3"],
        True,
    )
    doomed = site.start("orch", "upgrade", "start", "18.2")
    eventually(lambda: doomed.poll() is not None or len(running(site, "mon")) == 2, 600)
    doomed.kill()
    site.finish(doomed, -9, prints=False)
    # The packages' scripts would have restarted every daemon of that host.
    assert (running(site, "osd"), running(site, "mds")) == (["16.2.15"], ["16.2.15"])
    assert site.run("orch", "upgrade", "status")["in_progress"]
    site.run("orch", "upgrade", "pause")
    assert site.run("orch", "upgrade", "status")["is_paused"]
    assert site.run("orch", "upgrade", "resume")["effective"]
    assert_all_run(site, checked["target_version"], "reef")
    print(f"on 18 after {time.monotonic() - began:.0f} s", flush=True)

    lab.control("offer-upgrade", *HOSTS)
    (version,) = site.run("orch", "upgrade", "ls")
    assert site.run("orch", "upgrade", "start", "20")["effective"]
    assert_all_run(site, version, "tentacle")
    warnings = "\n".join(site.apply()["warnings"])
    assert site.ceph("health")["status"] == "HEALTH_WARN"
    report = writer.finish()
    print(f"on 20 after {time.monotonic() - began:.0f} s", report, flush=True)
    assert report["objects"] > 100

    # The keys that others use change only on request, as those may not know the new type yet.
    for key in ("ceph.admin_key", "ceph.clients.app.key"):
        assert f"moorage rotate {key}" in warnings
        site.run("rotate", key)
    print(site.apply(), lab.ssh("h1", "ceph health detail; ceph crash ls").stdout)
    site.assert_healthy(6)
    assert site.ceph("health")["mutes"] == []


def test_an_upgrade_that_ceph_orch_began_keeps_the_module(lab, tmp_path):
    lab.fresh("--count", "1", system="trixie")
    ceph = behind.Behind(LiveSite(lab, tmp_path))
    ceph.site.write("site.yaml", ONE_HOST.format(hosts=lab.hosts_file, key=ceph.key))
    ceph.site.apply()
    lab.control("offer-upgrade", "h1")
    assert ceph.site.run("orch", "upgrade", "check", "20.2")["interrupted_pools"] == ["scratch"]
    with ceph.serving():
        ceph.until(lambda: ceph.run("orch upgrade check --ceph-version 20.2", check=False).returncode == 0)
        ceph.text("orch upgrade start --ceph-version 20.2")
        ceph.until(lambda: not ceph.site.run("orch", "upgrade", "status")["in_progress"], 900)
        ceph.until(ceph.available)
        assert [text.split()[2][:4] for text in ceph.json("versions")["overall"]] == ["20.2"]
        assert ceph.services()["osd"] == 2


def test_hosts_whose_packages_have_different_version_strings(lab, tmp_path):
    lab.fresh("--count", "2", system="bookworm")
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", TWO_HOSTS.format(hosts=lab.hosts_file))
    site.apply()
    lab.control("offer-upgrade", "h1", "h2")
    lab.ssh("h2", REPACK, timeout=300)
    (version,) = site.run("orch", "upgrade", "ls")
    assert site.run("orch", "upgrade", "start", "18")["effective"]
    debian, vendor = (lab.ssh(host, "dpkg-query -W -f '${Version}' ceph-osd").stdout for host in ("h1", "h2"))
    assert (debian.startswith(version), vendor) == (True, f"2:{version}-1~vendor")
    assert [text.split()[2] for text in site.ceph("versions")["overall"]] == [version]
    assert site.run("orch", "upgrade", "check", "18")["needs_update"] == []
    site.edit("---\n", "---\nservice_type: mds\nservice_id: home\nplacement: {label: lab}\n---\n")
    site.apply()
    assert site.run("plan")["steps"] == []
