"""A server's operator may set values, but not those that say where a password goes or which file is uploaded."""

import pytest

from moorage import InputError
from tests.resources.support import declare
from tests.server.support import Served
from tests.support import Sandbox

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
