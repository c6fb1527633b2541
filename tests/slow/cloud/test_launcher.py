"""examples/launcher.py for several minutes on two projects, behind a proxy that loses and spoils requests."""

import collections
import os
import random
import subprocess
import sys
import time

import pytest
import yaml

from lab.cloudlab.fakes import Response, after_effect, refuse
from tests.lab.cloud.support import PREFIX, ROOT, clear, connect, disk_image, eventually, inventory

COUNT = 4
SECONDS = float(os.environ.get("MOORAGE_TEST_LAUNCHER_SECONDS", 240))
RATE = 5
POOL = f"{PREFIX}-pool"
FAULTS = {
    "error": refuse(500),
    "dropped request": lambda request, forward: None,
    "lost reply": after_effect(None),
    "error after effect": after_effect(Response(502)),
    "slow down": refuse(429, retry_after="1"),
}


@pytest.fixture
def clouds(cloud, routed):
    with connect("other") as other:
        network = other.networks.create(routed.network.name)
        subnet = other.subnets.create(network.name, network=network, cidr="10.77.0.0/24")
        other.routers.create(network.name, external_network=True, subnets=[subnet])
        yield cloud, other
        clear(other)


@pytest.fixture
def launcher(proxy, routed, tmp_path):
    """Starts one, with its log in a file."""
    settings = yaml.safe_load((ROOT / ".lab/clouds.yaml").read_text())
    for entry in settings["clouds"].values():
        entry["auth"]["auth_url"] = proxy.auth_url
        entry["networks"] = [{"name": routed.network.name, "default_interface": True}]
    (file := tmp_path / "clouds.yaml").write_text(yaml.safe_dump(settings))
    words = f"lab lab-other --pool {POOL} --count {COUNT} --ram 64 --rate {RATE} --interval 2 --timeout 150".split()
    command = [sys.executable, ROOT / "examples/launcher.py", *words, "--image", disk_image(tmp_path / "disk")]
    started = []
    with (tmp_path / "log").open("w") as log:

        def start(*more):
            environment = {**os.environ, "OS_CLIENT_CONFIG_FILE": str(file)}
            started.append(subprocess.Popen([*command, *more], stderr=log, env=environment))
            return started[-1]

        yield start
    for process in started:
        process.kill()
        process.wait()
    print((tmp_path / "log").read_text())


def test_the_launcher_keeps_its_servers_ready_and_leaks_nothing(clouds, admin, proxy, launcher):
    before, dice, injected = [inventory(cloud) for cloud in clouds], random.Random(1), collections.Counter()

    def sometimes(request, forward):
        if dice.random() > (0.05 if request.method == "GET" else 0.25):
            return forward(request)
        name = dice.choice(list(FAULTS))
        injected[name] += 1
        return FAULTS[name](request, forward)

    def servers(*states):
        pool = [(cloud, each) for cloud in clouds for each in cloud.servers.list() if each.name.startswith(POOL)]
        return [(cloud, each) for cloud, each in pool if not states or each.metadata["state"] in states]

    for method in ("GET", "POST", "PUT", "DELETE"):
        proxy.inject(method, "", sometimes, times=float("inf"))
    # The second cloud has room for one, so the first must make up for it.
    limit = admin.quotas.list(name="compute.instances", project=clouds[1].project_id)[0].limit
    admin.quotas.ensure("compute.instances", limit=1, project=clouds[1].project_id)
    try:
        process, end, taken, killed = launcher(), time.monotonic() + SECONDS, collections.Counter(), False
        while time.monotonic() < end:
            ready = servers("ready")
            assert process.poll() is None and len(ready) <= COUNT
            for cloud, server in servers("taken"):
                cloud.servers.update(server, metadata={"state": "done"})
            if ready:
                cloud, server = dice.choice(ready)
                assert server.status == "ACTIVE" and server.public_ip
                cloud.servers.update(server, metadata={"state": "taken"})
                taken[cloud.name] += 1
            if not killed and time.monotonic() > end - SECONDS / 2 and eventually(lambda: servers("building")):
                process.kill()
                process, killed = launcher(), True
            time.sleep(5)
        for cloud, server in servers("taken"):
            cloud.servers.update(server, metadata={"state": "done"})
        assert eventually(lambda: len(servers("ready")) == len(servers()) == COUNT, 240)
        process.terminate()
        assert process.wait(300) == 0
    finally:
        admin.quotas.ensure("compute.instances", limit=limit, project=clouds[1].project_id)
    print(f"taken: {dict(taken)}; injected: {dict(injected)}; requests: {len(proxy.requests)}")
    assert killed and len(taken) == 2 and injected.keys() == FAULTS.keys()
    assert [len(cloud.images.list(name=POOL)) for cloud in clouds] == [1, 1]

    proxy.heal()
    assert launcher("--drain").wait(300) == 0
    assert [inventory(cloud) for cloud in clouds] == before


def test_the_launcher_makes_up_for_a_cloud_that_is_down(clouds, proxy, launcher):
    def refuse_other(request, forward):
        return None if b'"other"' in request.body else forward(request)

    def ready():
        return [len(cloud.servers.list(metadata={"state": "ready"})) for cloud in clouds]

    proxy.inject("POST", "/auth/tokens", refuse_other, times=float("inf"))
    process = launcher("--patience", "20")
    assert eventually(lambda: ready() == [COUNT, 0], 240)
    process.terminate()
    assert process.wait(300) == 0
    assert launcher("--drain").wait(300) == 1
    assert ready() == [0, 0]
