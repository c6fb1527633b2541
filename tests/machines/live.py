"""A site whose machines are servers of the cloud lab, with a lab host behind each."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ceph.live import SMALL, LiveSite
from tests.lab.cloud.support import connect, inventory

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/cloud/site.yaml"
CEPH = EXAMPLE.read_text().replace("ceph:\n", f"ceph:\n  config: {SMALL}\n", 1)
WEB = """
site: {name: shop}
machines:
  web:
    cloud: lab-other
    count: 2
    image: debian-12
    flavor: tiny
    labels: [web]
components:
  app:
    placement: {label: web}
    settings:
      token: {type: string, secret: true, generate: password}
      peers: {type: array, link: "{{ members('app') | map(attribute='host.addresses.private') | list }}"}
    tasks:
      - name: peers
        file: {path: /etc/peers, content: "{{ app.peers | join(' ') }}"}
"""


class CloudSite(LiveSite):
    """`cloud` is a second client's view of the project `lab-other`."""

    def __init__(self, lab, folder, cloud):
        super().__init__(lab, folder, timeout=900)
        self.cloud = cloud

    def ssh(self, host, *command, status=0):
        words = [sys.executable, "-m", "moorage", "-C", str(self.path), "ssh", host, *command]
        done = subprocess.run(words, env=self.environment, input="", capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def ceph(self, command, host="storage-1"):
        return json.loads(self.ssh(host, "sudo", "ceph", "--format", "json", *command.split()))

    def servers(self):
        """By name, of which no two may have the same."""
        found = self.cloud.servers.list()
        assert len({server.name for server in found}) == len(found)
        return {server.name: server for server in found}


@pytest.fixture(scope="module")
def glue(cloud_lab, lab):
    lab.control("servers")
    yield lab
    lab.control("servers", "--stop")


@pytest.fixture
def site(glue, tmp_path):
    """After the test, `destroy` must leave both projects as they were."""
    with connect("other") as cloud, connect() as second:
        before = inventory(cloud), inventory(second)
        site = CloudSite(glue, tmp_path, cloud)
        yield site
        if (site.path / ".moorage").exists():
            site.run("destroy", "--yes", "--allow-destroy")
        assert (inventory(cloud), inventory(second)) == before
        assert "PRIVATE KEY" not in site.transcript


def steps(result, state, component="machines"):
    chosen = (step for step in result["steps"] if (step["state"], step["component"]) == (state, component))
    return [(step["host"], step["action"], step["task"]) for step in chosen]
