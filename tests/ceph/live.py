"""Driving the `moorage` command against the lab's hosts."""

import copy
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from moorage.ceph.remote.session import decoded

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ceph"
SMALL = json.dumps(
    {
        "global": {"osd_pool_default_pg_num": 2, "osd_pool_default_pg_autoscale_mode": "off", "mon_data_avail_warn": 5},
        "mgr": {"mgr_stats_period": 2},
    }
)
"""Options under which a lab cluster settles quickly."""
THREE_OSDS = """
include: [{hosts}]
ceph:
  public_network: 10.213.0.0/24
  config: {small}
  pools:
    data: {{application: test, pg_num: 8}}
---
service_type: osd
service_id: all
placement: {{label: lab}}
data_devices: {{all: true, limit: 1}}
"""


def one_host(lab, host, more):
    """A site whose cluster has one host and one OSD. `more` goes on under `ceph:`."""
    small = json.loads(SMALL)
    small["global"] |= {"osd_pool_default_size": 1, "mon_warn_on_pool_no_redundancy": False}
    osds = f"service_type: osd\nplacement: {{hosts: [{host}]}}\ndata_devices: {{all: true, limit: 1}}\n"
    return f"{osds}---\ninclude: [{lab.hosts_file}]\nceph:\n  config: {json.dumps(small)}{more}"


class LiveSite:
    """A site with a key of its own. `transcript` is all that its commands have printed."""

    def __init__(self, lab, folder, timeout=600):
        self.lab, self.transcript, self.epoch = lab, "", 0
        self._timeout = timeout
        self.move_to(folder)
        self.path.mkdir()

    def move_to(self, folder):
        self.path = folder / "site"
        self.environment = dict(os.environ, MOORAGE_KEY_FILE=str(folder / "key"))

    def note_the_moment(self):
        self.epoch = self.ceph("osd dump")["epoch"]

    def wait_until_back(self):
        wait_for_osds(self.lab, "h1", self.epoch)
        assert self.apply()["changed"] == 0

    def copy_example(self):
        for file in EXAMPLE.glob("*.yaml"):
            self.write(file.name, file.read_text().replace("../../.lab/hosts.yaml", str(self.lab.hosts_file)))

    def lose_store_and_recover(self, status=0):
        shutil.rmtree(self.path / ".moorage")
        Path(self.environment["MOORAGE_KEY_FILE"]).unlink()
        return self.run("recover", "--yes", status=status)

    def write(self, name, text):
        (self.path / name).write_text(text)

    def edit(self, old, new, name="site.yaml"):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def start(self, *words):
        command = [sys.executable, "-m", "moorage", "-C", str(self.path), *words, "--json"]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, env=self.environment
        )

    def finish(self, process, status=0, prints=True, timeout=0):
        try:
            out, err = process.communicate(timeout=timeout or self._timeout)
        finally:
            process.kill()
        if "--reveal" not in process.args:
            self.transcript += out + err
        assert process.returncode == status, out + err
        return json.loads(out) if prints else err

    def refusal(self, *words, status=2):
        return self.finish(self.start(*words), status, prints=False)

    def run(self, *words, status=0):
        return self.finish(self.start(*words), status)

    def apply(self, *words, status=0):
        return self.run("apply", "--yes", *words, status=status)

    def ceph(self, command, host="h1"):
        return decoded(self.lab.ssh(host, f"ceph --connect-timeout 30 --format json {command}").stdout)

    def assert_healthy(self, osds, host="h1"):
        status = self.ceph("status", host)
        assert status["health"]["status"] == "HEALTH_OK", status["health"]
        assert [state["state_name"] for state in status["pgmap"]["pgs_by_state"]] == ["active+clean"]
        assert (status["osdmap"]["num_osds"], status["osdmap"]["num_up_osds"]) == (osds, osds)


def outcomes(result, state):
    """The steps in a state, by host and name."""
    return {(step["host"], step["task"]): step for step in result["steps"] if step["state"] == state}


def eventually(condition, timeout):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"not within {timeout} s"
        time.sleep(1)


@contextmanager
def reporting(lab, hosts, command):
    """If what is within fails, print what a command says on each host."""
    try:
        yield
    except AssertionError:
        for host in hosts:
            print(host, lab.ssh(host, f"({command}) 2>&1", check=False).stdout)
        raise


def places_with(secrets, lab, sites):
    """Where any of the secrets stands in clear: in the logs or processes of each site's host, its store or output."""
    texts = {}
    for host, site in sites.items():
        texts[f"{host}'s logs"] = lab.ssh(host, "cat /var/log/ceph/*.log | strings; journalctl").stdout
        texts[f"{host}'s processes"] = lab.ssh(
            host, "cat /proc/[0-9]*/cmdline /etc/systemd/system/*.service", False
        ).stdout
        texts[f"{host}'s commands"] = site.transcript
        stored = (file for file in site.path.rglob("*") if file.is_file())
        texts[f"{host}'s site"] = "".join(file.read_text("latin-1") for file in stored)
    return [place for place, text in texts.items() if any(secret in text for secret in secrets)]


def wait_for_osds(lab, host, epoch):
    """Until each has come up since that epoch. After a power cut, the maps say for a while what was so before."""

    def are_back():
        ran = lab.ssh(host, "ceph --connect-timeout 20 --format json osd dump", check=False)
        osds = decoded(ran.stdout)["osds"] if ran.returncode == 0 else None
        return osds is not None and all(osd["up"] and osd["up_from"] > epoch for osd in osds if osd["in"])

    eventually(are_back, 180)


def renew(lab):
    lab.control("down")
    lab.control("up")


class Snapshots:
    """States of the lab and of a site. Each is built once in a run, and restored for every test that starts from it."""

    def __init__(self, lab, folders):
        self._lab, self._folders, self._built, self._unchanged = lab, folders, {}, None
        self._latest = None

    def site(self, build, folder):
        """`build(site)` brings the lab and the site into the state: from nothing, or from that of `build.after`."""
        site = self._copy(build, folder)
        self._unchanged = None
        return site

    def shared(self, build):
        """For tests that change nothing, and so leave the hosts fit for the next one."""
        return self._copy(build, self._folders.mktemp("shared"))

    def _copy(self, build, folder):
        if build not in self._built:
            self._build(build)
        original = self._built[build]
        as_left = self._unchanged == (build, self._lab.commands)
        # Hosts refuse a store that lacks their last run, even one that changed nothing.
        shutil.copytree(self._latest if as_left else original.path.parent, folder, dirs_exist_ok=True)
        site = copy.copy(original)
        site.move_to(folder)
        if not as_left:
            self._lab.control("restore", self._name(build))
            site.wait_until_back()
        self._unchanged, self._latest = (build, self._lab.commands), folder
        return site

    def _build(self, build):
        folder, before = self._folders.mktemp(build.__name__), getattr(build, "after", None)
        site = self.site(before, folder) if before else getattr(build, "kind", LiveSite)(self._lab, folder)
        build(site)
        site.note_the_moment()
        self._lab.control("save", self._name(build))
        self._built[build], self._unchanged, self._latest = site, (build, self._lab.commands), folder

    def _name(self, build):
        return f"test-{build.__module__.rpartition('.')[2]}-{build.__name__}"

    def forget(self):
        for build in self._built:
            self._lab.control("forget", self._name(build), check=False)


def after(earlier):
    """Marks a function that builds a state as starting from another's."""

    def mark(build):
        build.after = earlier
        return build

    return mark


def three_osds(site):
    """A monitor on each of three hosts, two managers, an OSD and a spare disk on each, and the pool `data`."""
    site.lab.fresh()
    site.write("site.yaml", THREE_OSDS.format(hosts=site.lab.hosts_file, small=SMALL))
    site.apply()
