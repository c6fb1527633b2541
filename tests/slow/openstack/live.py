"""The demo's cloud with three control hosts, and clients of it."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from moorage.cloud import connect
from tests.ceph.live import SMALL, LiveSite, eventually

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/openstack/site.yaml"
API = "https://10.213.0.100"
LISTS = (":8774/v2.1/servers/detail", ":9696/v2.0/networks", ":8776/v3/volumes", ":9292/v2/images")
SPARE_HOST = "  h4: {address: 10.213.0.14, labels: [spare], addresses: {tunnel: 10.216.0.14}}\n"
KILLS = ("cloud_database.config", "cloud_keystone.schema", "cloud_catalog.projects", "cloud_nova.ca", "base.networks")
"""The first apply is killed just after a step of each of these."""


class LiveCloud(LiveSite):
    def __init__(self, lab, folder):
        super().__init__(lab, folder, timeout=1500)

    def wait_until_back(self):
        eventually(self.serves, 600)
        eventually(self.guest_page, 600)

    def apply_until(self, step):
        command = [sys.executable, "-m", "moorage", "-C", self.path, "apply", "--yes"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=self.environment, text=True, **pipes) as process:
            for line in process.stdout:
                print(line, end="")
                if f": {step}" in line and line.endswith(" done\n"):
                    process.kill()
                    return
        raise AssertionError(f"the apply ended before {step}")

    def get(self, name):
        return self.run("get", name, "--reveal")

    def admin(self):
        return connect(**self.get("cloud.admin"))

    def client(self):
        """A session with a token, which never tries a request twice."""
        login = self.get("cloud.admin")
        (ca := self.path.with_name("ca.pem")).write_text(login["cacert"])
        session = requests.Session()
        session.trust_env, session.verify = False, str(ca)
        user = {"name": "admin", "domain": {"id": "default"}, "password": login["auth"]["password"]}
        scope = {"project": {"name": "admin", "domain": {"id": "default"}}}
        body = {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}}
        reply = session.post(f"{API}:5000/v3/auth/tokens", json=body, timeout=30)
        reply.raise_for_status()
        session.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
        return session

    def serves(self):
        try:
            return not any(map(_fault_of, [self.client()] * len(LISTS), LISTS))
        except requests.RequestException:
            return False

    @contextmanager
    def calling(self):
        """Gives the faults that a client meets meanwhile. Its token must still serve afterwards."""
        session, faults, done = self.client(), [], threading.Event()

        def call():
            while not done.wait(1):
                faults.extend((time.monotonic(), fault) for path in LISTS if (fault := _fault_of(session, path)))

        (thread := threading.Thread(target=call)).start()
        try:
            yield faults
            eventually(lambda: not any(_fault_of(session, path) for path in LISTS), 180)
        finally:
            done.set()
            thread.join()
            span = faults[-1][0] - faults[0][0] if faults else 0
            print(f"{len(faults)} calls failed, within {span:.0f} s: {sorted({fault for _, fault in faults})}")

    def guest_page(self, page="boot"):
        """The guest's `boot` changes only when it boots."""
        address = self.get("base.floating_ips.first.address")
        curl = ["curl", "--silent", "--noproxy", "*", "--max-time", "15", f"http://{address}/cgi-bin/{page}"]
        return subprocess.run(curl, capture_output=True, text=True).stdout.strip()

    def compute(self, path):
        return self.client().get(f"{API}:8774/v2.1/{path}", timeout=60).json()

    def guests_host(self):
        return self.compute(f"servers/{self.get('base.servers.first.id')}")["server"]["OS-EXT-SRV-ATTR:host"]

    def act_on_guest(self, action):
        url = f"{API}:8774/v2.1/servers/{self.get('base.servers.first.id')}/action"
        self.client().post(url, json=action, timeout=120).raise_for_status()

    def compute_hosts(self):
        return {it["host"]: it["status"] for it in self.compute("os-services?binary=nova-compute")["services"]}

    def boot_another(self, **fields):
        """From a volume, so that every service has a part in it."""
        with self.admin() as cloud:
            fields |= {"image": "tiny", "flavor": "tiny", "networks": ["private"], "boot_volume": 1}
            assert cloud.servers.create(name="another", **fields).status == "ACTIVE"
            cloud.servers.delete("another")


def _fault_of(session, path):
    try:
        status = session.get(API + path, timeout=60).status_code
    except requests.RequestException as error:
        return f"{path}: {type(error).__name__}"
    return "" if status == 200 else f"{path}: {status}"


def three_control_hosts(site):
    site.lab.fresh("--openstack", "--count", "4", "--disks", "1", system="trixie")
    text = EXAMPLE.read_text().replace("../../.lab", str(site.lab.ssh_config.parent))
    text = text.replace("[storage, compute]", "[storage, control, compute]")
    site.write("site.yaml", text.replace("\nhosts:\n", f"\nhosts:\n{SPARE_HOST}"))
    site.write("ceph.yaml", f"ceph: {{config: {SMALL}}}")
    for step in KILLS:
        site.apply_until(step)
    site.apply()
    eventually(site.guest_page, 120)


three_control_hosts.kind = LiveCloud
