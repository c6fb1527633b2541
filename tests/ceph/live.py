"""Driving the `moorage` command against the lab's hosts."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ceph"
SMALL = json.dumps(
    {
        "global": {"osd_pool_default_pg_num": 2, "osd_pool_default_pg_autoscale_mode": "off", "mon_data_avail_warn": 5},
        "mgr": {"mgr_stats_period": 2},
    }
)
"""Options under which a lab cluster settles quickly."""


class LiveSite:
    """A site with a key of its own. `transcript` is all that its commands have printed."""

    def __init__(self, lab, folder, timeout=600):
        self.lab, self.path, self.transcript = lab, folder / "site", ""
        self._timeout = timeout
        self.path.mkdir()
        self.environment = dict(os.environ, MOORAGE_KEY_FILE=str(folder / "key"))

    def copy_example(self):
        for file in EXAMPLE.glob("*.yaml"):
            self.write(file.name, file.read_text().replace("../../.lab/hosts.yaml", str(self.lab.hosts_file)))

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
        return json.loads(self.lab.ssh(host, f"ceph --connect-timeout 30 --format json {command}").stdout)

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


def renew(lab):
    lab.control("down")
    lab.control("up")
