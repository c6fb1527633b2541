"""One script on clouds that differ. tests/slow/cloud tries each variant alone, on both releases."""

import json
import uuid

import pytest

from lab.cloudlab.fakes import Response
from moorage import InputError
from moorage.cloud import Failed, NotOffered, QuotaExceeded
from tests.lab.cloud.support import PREFIX, check_the_script, connect, disk_image, inventory


@pytest.fixture(scope="class")
def awkward(cloud, cloud_lab):
    cloud_lab.up("no-neutron", "import-only", "raw-or-vhd", "small-pages", "volume-flavors", "small-objects")
    yield connect()
    cloud_lab.up()


@pytest.mark.slow
class TestAnAwkwardCloud:
    def test_the_script(self, awkward, tmp_path):
        seen = check_the_script(tmp_path)
        assert (seen["image"].disk_format, seen["object"].segmented) == ("raw", True)
        assert (seen["server"].image_id, len(seen["server"].volume_ids)) == ("", 2)

    def test_o12_every_page_is_read(self, awkward, name):
        names = {f"{name}-{number}" for number in range(5)}
        awkward.containers.create(name)
        for each in names:
            awkward.images.create(each, file=__file__, wait=False)
            awkward.server_groups.create(each, policy="affinity")
            awkward.keypairs.create(each)
            awkward.security_groups.create(each)
            awkward.objects.create(f"{name}/{each}", data="")
        for kind in (awkward.images, awkward.server_groups, awkward.keypairs, awkward.security_groups):
            assert {each.name for each in kind.list()} >= names
        assert len(awkward.objects.list(container=name)) == 5
        assert len(awkward.flavors.list()) == 3

    def test_what_needs_neutron_says_so(self, awkward, name):
        for attempt in (
            awkward.ports.list,
            lambda: awkward.networks.create(name),
            lambda: awkward.networks.delete("private"),
        ):
            with pytest.raises(NotOffered, match="cloud lab does not offer the network service"):
                attempt()


def test_o8_o16_exhausted_quotas(cloud, basics, variants, name):
    variants("tight-quotas")
    sent = []
    launcher = connect(on_request=sent.append)
    free = cloud.floating_ips.create(f"{name}")
    before = inventory(cloud)
    with pytest.raises(QuotaExceeded, match="floatingip"):
        launcher.servers.create(name, public_ip=True, **basics)
    assert inventory(cloud) == before

    cloud.floating_ips.update(free, name="")
    assert launcher.servers.create(name, public_ip=True, reuse_ip=True, **basics).public_ip == free.address
    sent.clear()
    for _ in range(20):
        with pytest.raises(QuotaExceeded, match="instances") as refused:
            launcher.servers.create(f"{name}-2", **basics)
    assert refused.value.retry_after > 0
    assert sum(each.method == "POST" for each in sent) <= 3

    launcher.servers.delete(name)
    before = inventory(cloud)
    with pytest.raises(QuotaExceeded, match="olume"):
        launcher.servers.create(name, volumes=[{"size": 1}, {"size": 1}], **basics)
    assert inventory(cloud) == before


class TestTheTasksAPI:
    """No glance of today can run such a task, so a fake does the work: from real swift into real glance."""

    @pytest.fixture
    def tasks(self, cloud, proxy):
        outcome = {"status": "success"}

        def start(request, forward):
            order = json.loads(request.body)["input"]
            outcome["data"] = b"".join(cloud.objects.stream(order["import_from"]))
            if outcome["status"] == "success":
                image = {"name": order["image_properties"]["name"], "disk_format": "raw", "container_format": "bare"}
                made = cloud.request("image", "POST", "/images", json=image, warn=False).json()["id"]
                data = {**request.headers, "content-type": "application/octet-stream"}
                forward(
                    request._replace(
                        method="PUT", target=f"/9292/v2/images/{made}/file", headers=data, body=outcome["data"]
                    )
                )
                outcome["result"] = {"image_id": made}
            return Response(201, {"id": str(uuid.uuid4()), "status": "pending"})

        def show(request, forward):
            return Response(200, {"id": "t", "message": "the store is full", **outcome, "data": None})

        proxy.inject("POST", "/v2/tasks$", start)
        proxy.inject("GET", "/v2/tasks/", lambda request, forward: Response(200, {"id": "t", "status": "processing"}))
        proxy.inject("GET", "/v2/tasks/", show)
        return outcome, connect(auth={"auth_url": proxy.auth_url}, image_api_use_tasks=True, image_format="raw")

    def test_an_upload(self, cloud, tasks, name, tmp_path):
        (outcome, client), file = tasks, disk_image(tmp_path / "disk")
        image = client.images.ensure(name, file=file, min_ram=32, properties={"os_distro": "debian"}).resource
        assert (image.status, image.min_ram, image.properties["os_distro"]) == ("active", 32, "debian")
        assert image.mark.startswith(f"moorage:{PREFIX}:") and outcome["data"] == bytes(1 << 20)
        assert not client.images.ensure(name, file=file).changed
        assert not [each for each in cloud.containers.list() if each.name.startswith("moorage-import-")]

    def test_a_failure_leaves_nothing(self, cloud, tasks, name, tmp_path):
        (outcome, client), before = tasks, inventory(cloud)
        outcome["status"] = "failure"
        with pytest.raises(Failed, match="the store is full"):
            client.images.create(name, file=disk_image(tmp_path / "disk"))
        assert inventory(cloud) == before


def test_a_format_that_cannot_be_made_is_refused(cloud, name, tmp_path):
    with pytest.raises(InputError, match="cannot be converted to iso"):
        cloud.images.create(name, file=disk_image(tmp_path / "disk"), disk_format="iso")
    assert cloud.images.find(name) is None
