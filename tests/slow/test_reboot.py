"""Lab hosts are really rebooted. Each is a container with a boot id of its own, which the first test shows."""

import shlex
import signal
from pathlib import Path

from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, THREE_OSDS, LiveSite, eventually
from tests.lab.conftest import SYSTEM

HOSTS = ("h1", "h2", "h3", "h4")
BOOT_ID = "/proc/sys/kernel/random/boot_id"
COUNT_BOOTS = """
cat > /etc/systemd/system/count-boots.service <<END
[Service]
Type=oneshot
ExecStart=/bin/sh -c "echo >> /var/boots; while test -e /var/held; do sleep 0.2; done"
[Install]
WantedBy=multi-user.target
END
systemctl enable count-boots.service
touch /var/boots
"""
WEB = """
include: [{hosts}]
components:
  web:
    placement: {{label: lab}}
    serial: 2
    tasks:
      - name: serve
        service:
          run: [sh, -c, "sleep 3; test ! -e /var/broken && exec python3 -m http.server 8000"]
          ready: {{tcp: "127.0.0.1:8000"}}
      - name: by_hand
        service: {{run: [sleep, infinity], enabled: false}}
"""
PLACEMENTS = """
---
service_type: mon
placement: {hosts: [h1, h2, h3]}
---
service_type: mgr
placement: {hosts: [h1, h2]}
---
service_type: mds
service_id: home
placement: {hosts: [h2, h3]}
"""
# A newer build of each package, from a repository of the host's own. It has no files.
NEWER_PACKAGES = """
set -e
mkdir -p /srv/newer; cd /srv/newer
for name in {names}; do
    mkdir -p $name/DEBIAN
    dpkg-query --status $name | sed -e '/^Status:/d' -e 's/^Version: .*/&+newer1/' > $name/DEBIAN/control
    sed -i -e '/^Conffiles:/d' -e '/^ \\//d' -e '/^$/d' $name/DEBIAN/control
    dpkg-deb --build $name $name.deb >&2
    cat $name/DEBIAN/control
    echo "Filename: ./$name.deb"
    echo "Size: $(stat -c %s $name.deb)"
    echo "SHA256: $(sha256sum < $name.deb | cut -c -64)"
    echo
done > Packages
echo 'deb [trusted=yes] file:/srv/newer ./' > /etc/apt/sources.list.d/newer.list
"""


def count_boots(lab):
    for host in HOSTS:
        lab.ssh(host, COUNT_BOOTS)


def boots(lab):
    return [lab.ssh(host, "cat /var/boots").stdout.count("\n") for host in HOSTS]


def stages(report):
    return [it["stage"] for it in report["hosts"] if it["host"] in HOSTS]


def reboot(site, *words, status=0):
    try:
        return site.run("reboot", "--yes", "--timeout", "120", *words, status=status)
    finally:
        print(site.transcript)
        site.transcript = ""


def signalled(lab, site, words, host, number, status):
    """Send a reboot the signal while the host is returning, and give all that it printed."""
    lab.ssh(host, "touch /var/held")
    running = site.start("reboot", "--yes", "--timeout", "120", *words)
    said = ""
    try:
        for line in running.stderr:
            said += line
            if line.startswith(f"{host}: returning"):
                running.send_signal(number)
                lab.ssh(host, "rm -f /var/held")
        assert running.wait(10) == status
    finally:
        running.kill()
        running.communicate()
        print(said)
    return said


def test_a_site_of_tasks_goes_by_serial_and_ready_and_stops_at_a_broken_host(lab, tmp_path):
    lab.fresh("--count", "4", "--disks", "0", ceph=False)
    before = [lab.ssh(host, f"cat {BOOT_ID}").stdout for host in HOSTS]
    assert len({*before, Path(BOOT_ID).read_text()}) == 5
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", WEB.format(hosts=lab.hosts_file))
    site.apply()
    count_boots(lab)
    assert stages(reboot(site, "--if-needed")) == ["skipped"] * 4

    lab.ssh("h2", "touch /var/broken")
    report = reboot(site, "--timeout", "25", status=1)
    assert (stages(report), boots(lab)) == (["done", "failed", "waiting", "waiting"], [1, 1, 0, 0])
    assert "web.serve" in report["hosts"][1]["detail"]

    lab.ssh("h2", "rm /var/broken")
    assert (reboot(site, "--resume")["state"], boots(lab)) == ("done", [1, 1, 1, 1])
    assert not {lab.ssh(host, f"cat {BOOT_ID}").stdout for host in HOSTS}.intersection(before)
    assert site.run("plan")["steps"] == []

    lab.ssh("h3", "touch /run/reboot-required")
    lab.ssh("h4", "sleep 1; cd /usr/lib/*-linux-gnu; cp -p libc.so.6 new; mv new libc.so.6")
    report = reboot(site, "--if-needed")
    assert boots(lab) == [1, 1, 2, 2]
    assert [it["detail"] for it in report["hosts"] if it["rebooted"]] == [
        "/run/reboot-required exists",
        "processes still run the old libc.so.6",
    ]


def test_four_hosts_of_a_cluster_are_rebooted_under_a_writing_client_though_moorage_is_killed(lab, tmp_path):
    lab.fresh("--count", "5", "--disks", "1")
    site = LiveSite(lab, tmp_path)
    text = THREE_OSDS.format(hosts=lab.hosts_file, small=SMALL).replace("label: lab", f"hosts: [{', '.join(HOSTS)}]")
    site.write("site.yaml", text + PLACEMENTS)
    site.apply()
    count_boots(lab)
    # The client is on the fifth host, which is no part of the cluster.
    for path in ("/etc/ceph/ceph.conf", "/etc/ceph/ceph.client.admin.keyring"):
        lab.ssh("h5", f"printf %s {shlex.quote(lab.ssh('h1', f'cat {path}').stdout)} > {path}")
    writer = Writer(lab, "h5")
    lab.ssh("h4", "apt-get update && apt-get install --yes hello", timeout=120)
    lab.ssh("h4", NEWER_PACKAGES.format(names="ceph-mds hello"))
    versions = "dpkg-query --show --showformat '${Version} ' ceph-mds hello"
    ceph, hello = lab.ssh("h4", versions).stdout.split()

    words = ("--skip", "h5", "--upgrade")
    said = signalled(lab, site, words, "h2", signal.SIGKILL, -signal.SIGKILL)
    assert "the upgrade leaves out ceph-mds on h4" in said
    report = site.run("reboot", "--status")
    assert (report["state"], stages(report)) == ("unfinished", ["done", "returning", "waiting", "waiting"])
    assert list(site.ceph("osd dump", "h5")["crush_node_flags"]) == ["h2"]

    signalled(lab, site, words, "h3", signal.SIGINT, 130)
    assert (site.run("reboot", "--status")["state"], boots(lab)) == ("paused", [1, 1, 1, 0])
    assert site.ceph("osd dump")["crush_node_flags"] == {}

    report = reboot(site, *words)
    written = writer.finish()
    print(SYSTEM, written)
    assert (report["state"], boots(lab)) == ("done", [1, 1, 1, 1])
    assert written["objects"] > 20
    assert lab.ssh("h4", versions).stdout.split() == [ceph, f"{hello}+newer1"]
    assert site.ceph("osd dump")["crush_node_flags"] == {}
    eventually(lambda: site.ceph("health")["status"] == "HEALTH_OK", 60)
    (capacity,) = site.run("status", "--monitor")["checks"]
    assert (capacity["code"], "of 40.00 GB" in capacity["message"]) == ("CAPACITY", True)
    assert site.run("plan")["steps"] == []

    lab.ssh("h1", "ceph osd pool set data min_size 3")
    eventually(lambda: lab.ssh("h1", "ceph osd ok-to-stop 0", check=False).returncode, 30)
    assert "the min_size of pool data leaves no copy to spare" in site.refusal("reboot", "--dry-run", "--skip", "h5")
    lab.ssh("h1", "ceph osd pool set data min_size 2; ceph osd out 0")
    lab.ssh("h4", "touch /var/lib/dpkg/info/ceph-osd.list")
    checks = {it["code"]: it["hosts"] for it in site.run("status", "--monitor", status=1)["checks"]}
    assert ("OSD_OUT" in checks, checks["NEEDS_RESTART"]) == (True, ["h4"])
