"""An owner's registration cannot keep an admin from changing the site."""

import pytest

from moorage import Forbidden, InputError
from tests.server.support import SITE

PINNED = {"settings": {"port": {"const": 5432, "link": "{{ db.port }}"}, "size": {"default": 1}}}


def test_the_refusal_names_the_owner_and_an_admin_overrules_its_link(api):
    admin, owner = api.client(), api.client("owner:shop")
    owner.register(PINNED)
    with pytest.raises(InputError, match=r"the owner of shop registered this.*`moorage overrule shop\.port`"):
        admin.set({"db.port": 6000})
    with pytest.raises(Forbidden):
        api.client("operator").overrule("shop.port")
    with pytest.raises(InputError, match="no link 'size'"):
        admin.overrule("shop.size")

    admin.overrule("shop.port")
    admin.set({"db.port": 6000})
    assert owner.get("shop") == {"port": {"pending": "owner shop"}, "size": 1}
    with pytest.raises(InputError, match="correct the value"):
        owner.register(PINNED)


def test_a_registration_that_keeps_a_host_in_the_site_is_withdrawn(api):
    admin = api.client()
    api.client("owner:shop").register({"placement": {"hosts": ["web2"]}, "settings": {"size": {"default": 1}}})
    api.box.write(SITE.replace("  web2: {connection: local, labels: [web]}\n", ""))
    with pytest.raises(InputError, match="`moorage overrule shop`"):
        admin.commit()
    admin.overrule("shop")
    admin.commit()
    with pytest.raises(InputError, match="no owner has registered 'db'"):
        admin.overrule("db")


def test_a_fault_is_still_three_fields(box):
    box.write("components: {app: {settings: {workers: {type: integer, default: 1}}}}").commit()
    with pytest.raises(InputError) as caught:
        box.set({"app.workers": "many"})
    ((_at, message, _cure),) = caught.value.faults
    assert message.startswith("app.workers")
