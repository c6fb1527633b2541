"""A real cluster loses its controller, and then a host's system disk, under a client that keeps writing."""

import copy
import shutil

import pytest

from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, LiveSite, outcomes

SITE = """
include: [{hosts}]
ceph:
  public_network: 10.213.0.0/24
  config: {small}
  pools:
    data: {{application: test, pg_num: 8}}
  clients:
    app: {{caps: {{mon: allow r, osd: allow rw pool=data}}}}
components:
  app:
    placement: {{label: lab, count: 2}}
    settings:
      password: {{generate: password}}
      keyring: {{link: "{{{{ ceph.clients.app.keyring }}}}"}}
    tasks:
      - {{name: keyring, file: {{path: /etc/app/keyring, content: "{{{{ keyring }}}}"}}}}
      - name: serve
        service: {{run: [sleep, "6000"], env: {{PASSWORD: "{{{{ password }}}}"}}, restart_on: [keyring]}}
---
service_type: osd
service_id: all
placement: {{label: lab}}
data_devices: {{all: true, limit: 1}}
---
service_type: osd
service_id: fast
placement: {{hosts: [h3]}}
data_devices: {{paths: [/dev/loop131]}}
db_devices: {{paths: [/dev/loop132]}}
db_slots: 2
config: {{osd_max_backfills: 3}}
"""
HOSTS = ("h1", "h2", "h3")
PROCESSES = "pgrep -a '^(ceph-(mon|mgr|osd|mds)|sleep)$' | grep -v 'sleep 0'"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    site = LiveSite(lab, tmp_path_factory.mktemp("recovery"))
    lab.fresh("--disks", "4")
    site.write("site.yaml", SITE.format(hosts=lab.hosts_file, small=SMALL))
    site.apply()
    site.run("orch", "apply", "mds", "home", "--placement", "h2")
    site.apply()
    return site


@pytest.fixture
def writer(site, lab):
    writer = Writer(lab)
    yield
    assert writer.finish()["objects"] > 3


def processes(lab):
    return [lab.ssh(host, PROCESSES).stdout for host in HOSTS]


def secrets(site):
    keys = (("ceph.fsid",), ("ceph.clients",), ("app.password", "--host", "h1"))
    return [site.run("get", *words, "--reveal") for words in keys]


def test_without_the_store_the_key_or_any_spare_copy_the_plan_is_empty_again(site, lab, writer):
    before = processes(lab), secrets(site)
    old = site.path.parent / "old"
    old.mkdir()
    shutil.move(site.path / ".moorage", old)
    shutil.move(site.path.parent / "key", old)
    for host in HOSTS:
        # The first release left none.
        lab.ssh(host, "rm /var/lib/moorage/*/*/spare")
    assert "`moorage recover`" in site.refusal("apply", "--yes", status=1)

    report = site.run("recover", "--yes")
    assert (report["hosts"], report["missing"], report["steps"]) == (list(HOSTS), [], 0), report
    assert site.run("plan")["steps"] == []
    assert site.apply()["changed"] == 0
    assert (processes(lab), secrets(site)) == before
    assert any("the spec mds.home" in line for line in report["found"])
    assert lab.ssh("h1", "ceph auth get-key client.admin").stdout not in site.transcript

    returned = copy.copy(site)
    returned.environment = site.environment | {"MOORAGE_KEY_FILE": str(old / "key")}
    words = ("--store", str(old / ".moorage/store.db"), "apply", "--yes", "--accept-store")
    assert "given up for lost" in returned.refusal(*words, status=1)


def test_the_monitors_note_gives_the_requests_back_and_their_own_key_lets_it_in(site, lab, writer):
    site.run("orch", "device", "zap", "h1", "/dev/loop113", "--force")
    site.run("orch", "host", "label", "add", "h2", "spare")
    before = processes(lab), site.run("orch", "host", "ls")
    shutil.rmtree(site.path / ".moorage")
    (site.path.parent / "key").unlink()
    keyring = "/etc/ceph/ceph.client.admin.keyring"
    for host in HOSTS:
        lab.ssh(host, f"mv {keyring} /root")
    report = site.run("recover", "--yes")
    assert {step["summary"] for step in site.run("plan")["steps"]} == {keyring}, report
    site.apply()
    assert (processes(lab), site.run("orch", "host", "ls")) == before
    site.run("orch", "device", "release", "h1", "/dev/loop113")


def layout(site):
    """All that decides where data is, and where it is."""
    osds = [(it["osd"], it["uuid"], it["weight"]) for it in site.ceph("osd dump")["osds"]]
    tree = [(it["name"], it.get("crush_weight"), it.get("children")) for it in site.ceph("osd tree")["nodes"]]
    return osds, tree, {it["pgid"]: it["up"] for it in site.ceph("pg ls")["pg_stats"]}


def test_a_reinstalled_host_gets_its_osds_back_and_no_data_moves(site, lab, writer):
    before = layout(site), site.ceph("config dump")
    lab.control("reinstall", "h3")
    assert lab.ssh("h3", "ls -d /var/lib/ceph/osd/* /var/lib/moorage/*", check=False).stdout == ""
    try:
        applied = site.apply("--timeout", "120")
    except AssertionError:
        print(lab.ssh("h3", "journalctl -n 80 -u 'ceph-osd@*'; ls -l /var/lib/ceph/osd/*", check=False).stdout)
        raise
    on_osds = {name: step for (_, name), step in outcomes(applied, "changed").items() if name.startswith("osd")}
    assert sorted((it["action"], it["summary"]) for it in on_osds.values()) == [
        ("activate", "from /dev/loop130, with its data, for osd.all"),
        ("activate", "from /dev/loop131, with its data, for osd.fast"),
    ]
    assert site.run("plan")["steps"] == []
    assert (layout(site), site.ceph("config dump")) == before
    site.assert_healthy(4)
    assert {it["osdspec_affinity"] for it in site.ceph("osd metadata")} == {"all", "fast"}
    assert lab.ssh("h3", "blkid -p /dev/loop133", check=False).stdout == ""
