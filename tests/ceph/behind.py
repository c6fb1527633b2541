"""A lab cluster with `moorage serve` behind its `ceph orch`, and the commands that every release must serve."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager

from tests.ceph.live import SMALL, eventually
from tests.lab.stores.certificates import issue
from tests.support import free_port

MACHINE = "10.213.0.1"
PATIENCE = 300
SITE = """
include: [{hosts}]
ceph:
{key}  config: {small}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: mgr
placement: {{hosts: [h1, h2]}}
---
service_type: osd
service_id: all
placement: {{label: lab}}
spec: {{data_devices: {{all: true}}}}
"""


def declare(site, key=""):
    """One monitor, two managers, and an OSD on every disk."""
    site.write("site.yaml", SITE.format(hosts=site.lab.hosts_file, key=key, small=SMALL))


class Behind:
    """`key` is what the site needs under `ceph`. Every command is Ceph's own, run on h1."""

    def __init__(self, site):
        self.site, self.lab = site, site.lab
        self._issued = site.path.with_name("issued")
        # A site from a snapshot has its certificate and its address already.
        if not self._issued.exists():
            (issue(self._issued, MACHINE) / "address").write_text(f"{MACHINE}:{free_port()}")
        self._address = (self._issued / "address").read_text()
        self.key = f"  orchestrator: {{server: 'https://{self._address}', ca_file: ../issued/ca.crt}}\n"
        self.log = site.path.with_name("serve.log")

    @contextmanager
    def serving(self):
        tls = ["--tls-cert", self._issued / "server.crt", "--tls-key", self._issued / "server.key"]
        words = ["-C", self.site.path, "serve", "--listen", self._address, "--interval", "10", *tls]
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            server = subprocess.Popen([sys.executable, "-m", "moorage", *words], env=self.site.environment, **streams)
        try:
            self.until(self.available)
            yield self
        finally:
            server.terminate()
            try:
                server.wait(120)
            finally:
                server.kill()

    def until(self, condition, timeout=PATIENCE):
        try:
            eventually(condition, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}; the server's log ends:\n{self.log.read_text()[-3000:]}") from None

    def run(self, command, given="", check=True):
        return self.lab.ssh("h1", f"printf %s {shlex.quote(given)} | ceph {command}", check, timeout=PATIENCE)

    def text(self, command, given=""):
        return self.run(command, given).stdout

    def json(self, command, given=""):
        return json.loads(self.text(f"{command} --format json", given))

    def refusal(self, command, given=""):
        ran = self.run(command, given, check=False)
        assert ran.returncode and "Traceback" not in ran.stderr, ran.stdout + ran.stderr
        return ran.stderr

    def available(self):
        return "Backend: moorage\nAvailable: Yes" in self.run("orch status", check=False).stdout

    def services(self):
        return {it["service_name"]: it["status"]["running"] for it in self.json("orch ls --refresh")}

    def osds(self):
        return {osd["osd"]: osd for osd in self.json("osd dump")["osds"]}

    def daemons(self):
        return {it["daemon_name"]: it["status_desc"] for it in self.json("orch ps --refresh")}

    def hosts(self):
        return {it["hostname"]: it for it in self.json("orch host ls")}

    def fail_over(self):
        self.until(lambda: self.json("mgr stat")["num_standby"])
        before = self.json("mgr stat")["active_name"]
        self.run(f"mgr fail {before}")
        self.until(lambda: self.json("mgr stat")["active_name"] != before and self.available())


def check_listings(ceph):
    hosts, osds = ceph.json("orch host ls"), ceph.osds()
    assert [(it["hostname"], it["addr"]) for it in hosts] == [(f"h{n}", f"10.213.0.1{n}") for n in (1, 2, 3)]
    disks = [disk for host in ceph.json("orch device ls --refresh") for disk in host["devices"]]
    assert sorted(int(volume["osd_id"]) for disk in disks for volume in disk["lvs"]) == sorted(osds)
    assert "/dev/loop120" in ceph.text("orch device ls h2")
    assert {"mgr": 2, "osd.all": len(osds)}.items() <= ceph.services().items()
    assert "label:lab" in ceph.text("orch ls")
    # A manager that was failed takes a moment to stand by again.
    daemons = dict.fromkeys(("mon.h1", "mgr.h1", "mgr.h2", *(f"osd.{number}" for number in osds)), "running").items()
    ceph.until(lambda: daemons <= ceph.daemons().items())
    assert [line.split()[0] for line in ceph.text("orch ps h1 --daemon_type mon").splitlines()] == ["NAME", "mon.h1"]


def check_apply(ceph, host):
    """Moves the service `crash` to a host."""
    spec = json.dumps({"service_type": "crash", "placement": {"hosts": [host]}})
    history = ceph.site.run("history")
    assert f"{host}: create crash.{host}" in ceph.text("orch apply -i - --dry-run", spec)
    assert ceph.site.run("history") == history
    assert ceph.text("orch apply -i -", spec).strip() == "Scheduled crash update..."
    ceph.until(lambda: ceph.lab.ssh(host, "systemctl is-active ceph-crash", check=False).returncode == 0)
    newest = ceph.site.run("history")[0]
    assert (newest["revision"], "ceph-mgr" in newest["author"]) == (history[0]["revision"] + 1, True)


def check_restart(ceph):
    number, before = min(ceph.osds().items())
    assert f"restart osd.{number}" in ceph.text(f"orch daemon restart osd.{number}")
    ceph.until(lambda: (osd := ceph.osds()[number])["up"] and osd["up_from"] > before["up_from"])


def check_volume(ceph, name):
    assert "no MDS" not in ceph.run(f"fs volume create {name} --placement h1").stderr
    ceph.until(lambda: [it["state"] for it in ceph.json(f"fs get {name}")["mdsmap"]["info"].values()] == ["up:active"])
    assert ceph.services()[f"mds.{name}"] == 1
