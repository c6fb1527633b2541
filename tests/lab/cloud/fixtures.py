"""Fixtures for tests against a real cloud, shared with tests/slow/cloud."""

from types import SimpleNamespace

import pytest

from lab.cloudlab.fakes import FaultProxy
from tests.lab.cloud import support
from tests.lab.cloud.support import OWN_CLOUD, PREFIX, ROOT, SMALLEST, Lab, connect

_LAB = Lab()


@pytest.fixture(scope="module")
def cloud_lab(lab_for_the_run):
    """For tests that need the lab itself, and not just any cloud."""
    if OWN_CLOUD:
        pytest.skip("this test changes the cloud's own settings, or puts a proxy in front of it")
    return lab_for_the_run


@pytest.fixture(scope="session")
def lab_for_the_run():
    with pytest.MonkeyPatch.context() as patch:
        try:
            if not OWN_CLOUD:
                patch.setenv("OS_CLIENT_CONFIG_FILE", str(ROOT / ".lab/clouds.yaml"))
                _LAB.up()
            yield _LAB
        finally:
            _LAB.leave()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """The cloud is stopped after its last test, so that it does not slow the tests that follow."""
    try:
        return (yield)
    finally:
        items = item.session.items
        if not any("lab_for_the_run" in each.fixturenames for each in items[items.index(item) + 1 :]):
            _LAB.leave()


@pytest.fixture(scope="module")
def cloud(lab_for_the_run):
    """Whatever a module's tests leave is removed after it."""
    with connect() as cloud:
        support.clear(cloud)
        yield cloud
        support.clear(cloud)


@pytest.fixture(scope="module")
def admin(lab_for_the_run):
    with connect("admin") as cloud:
        yield cloud


@pytest.fixture(scope="module")
def image(cloud, tmp_path_factory):
    return cloud.images.create(f"{PREFIX}-image", file=support.disk_image(tmp_path_factory.mktemp("image") / "disk"))


@pytest.fixture(scope="module")
def routed(cloud):
    """A network with a way out."""
    network = cloud.networks.create(f"{PREFIX}-routed")
    subnet = cloud.subnets.create(network.name, network=network, cidr="10.77.0.0/24")
    router = cloud.routers.create(network.name, external_network=True, subnets=[subnet])
    return SimpleNamespace(network=network, subnet=subnet, router=router)


@pytest.fixture(scope="module")
def basics(image, routed):
    """The fields that any server needs."""
    return {"image": image.name, "flavor": SMALLEST, "networks": [routed.network.name]}


@pytest.fixture
def name(request):
    return f"{PREFIX}-{request.node.originalname.removeprefix('test_')[:40].replace('_', '-').strip('-')}".lower()


@pytest.fixture
def proxy(cloud_lab):
    with FaultProxy() as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    with connect(auth={"auth_url": proxy.auth_url}) as cloud:
        yield cloud


@pytest.fixture
def variants(cloud_lab):
    """Call it to switch variants on, until the end of the test."""
    yield cloud_lab.up
    cloud_lab.up()


@pytest.fixture(scope="module")
def server(cloud, basics):
    return cloud.servers.create(f"{PREFIX}-sérver (1)", metadata={"a": "1"}, **basics)
