"""A server's operator may set values, but not those that say where a password goes or which file is uploaded."""

import pytest

from lab.cloudlab.fakes import refuse
from moorage import InputError
from tests.resources.support import declare
from tests.server.support import Served
from tests.support import Sandbox, until

VALUES = """
components:
  vars:
    settings: {cloud: {default: here}, disk: {default: a.img}, mtu: {type: integer, default: 1400}}
"""
BODY = """
networks: {front: {mtu: "{{ vars.mtu }}"}}
images: {base: {file: "{{ vars.disk }}"}}
"""


def test_only_an_admin_changes_what_goes_into_a_login_or_a_path(tmp_path):
    site = declare(Sandbox(tmp_path / "site", str(tmp_path / "store.db")), BODY, VALUES, cloud='"{{ vars.cloud }}"')
    site.commit()
    with Served(site, "--no-reconcile") as served:
        operator = served.client("operator")
        operator.set({"vars.mtu": 1300})
        for key, subject in (("vars.cloud", "shop.cloud"), ("vars.disk", "shop.images.base.file")):
            with pytest.raises(InputError, match=f"{key} decides .* {subject}, so only an admin may"):
                operator.set({key: "other"})
        served.client().set({"vars.disk": "b.img"})
    assert (site.get("vars.mtu"), site.get("vars.cloud"), site.get("vars.disk")) == (1300, "here", "b.img")


def test_the_consoles_page_lists_drift_first_and_keeps_what_a_silent_cloud_holds(site, fake):
    declare(site, "networks: {front: {}, back: {mtu: 1400}, old: {}}\nvolumes: {orders: {size: 1}}").converge()
    declare(site, "networks: {front: {}, back: {mtu: 1400}, new: {}}\nvolumes: {orders: {size: 1}}").commit()
    fake.named("networks", "back")["mtu"] = 900
    del fake.held["volumes"][fake.named("volumes", "orders")["id"]]
    with Served(site, "--no-reconcile") as served:

        def rows():
            served.ok("POST", "/v1/status")
            until(lambda: served.ok("GET", "/v1/status")["current"], 60)
            found = served.ok("GET", "/v1/status/pages/resources/all", "reader")["items"]
            return {row["cells"][0]["text"]: row["cells"] for row in found}

        found = rows()
        assert [(name, cells[1]["text"]) for name, cells in found.items()] == [
            ("shop.volumes.orders", "vanished"),
            ("shop.networks.back", "drifted"),
            ("shop.networks.old", "no longer declared"),
            ("shop.networks.new", "not made yet"),
            ("shop.networks.front", "as declared"),
        ]
        assert found["shop.networks.back"][4]["diff"] == "-mtu: 900\n+mtu: 1400\n"
        assert found["shop.networks.front"][3]["text"] == fake.named("networks", "front")["id"]
        (hit,) = served.ok("GET", "/v1/search?q=networks.back")["items"]
        assert hit["within"] == "resources/all"

        fake.inject("GET", "/networks", refuse(503), times=float("inf"))
        assert {name: cells[1]["text"] for name, cells in rows().items()} == dict.fromkeys(found, "unknown")
        status = served.ok("GET", "/v1/status")
        assert status["silent_clouds"] == ["here"]
        assert status["hosts"]["unreachable"] == 0
