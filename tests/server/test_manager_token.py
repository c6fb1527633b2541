"""The token that Moorage gives to Ceph's manager module."""

from moorage.ceph.templates import MANAGER_TOKEN
from moorage.ceph.wanted import wanted_of
from moorage.orchestrator import wire
from moorage.store.tokens import of_managers
from moorage.views.stored import Views
from tests.server.support import Served
from tests.server.test_access import OPEN, walk

KEY = "{orchestrator: {server: 'http://127.0.0.1:1'}}"
SITE = f"hosts: {{h1: {{address: 127.0.0.1}}}}\nceph: {KEY}\n---\nservice_type: mon\nplacement: {{hosts: [h1]}}\n"


def header(box):
    with box.open() as site:
        secret = wanted_of(Views.of(site._workspace.committed())).known(MANAGER_TOKEN)
    assert secret.encode() not in box.stored_bytes()
    return {"Authorization": f"Bearer {of_managers(secret)[0]}"}


def test_it_opens_the_orchestrator_alone_and_ends_when_revoked_or_undeclared(box):
    box.write(SITE).commit()
    with Served(box, "--no-reconcile") as served:

        def status(headers):
            return served.call("POST", "/v1/orchestrator/get_hosts", None, headers=headers).status

        first = header(box)
        admitted = {
            name
            for name, method, path in walk()
            if served.call(method, f"{path}?x=1", None, headers=first).status != 403
        }
        assert admitted == OPEN | {f"POST /v1/orchestrator/{name}" for name in wire.READS | wire.WRITES}
        assert (status(first), [it["id"] for it in box.tokens()]) == (200, ["ceph-mgr"])
        served.client().revoke_token("ceph-mgr")
        second = header(box)
        assert (status(first), status(second)) == (401, 200)
        box.edit(KEY, "{}")
        box.commit()
        assert (status(second), "ceph-mgr" in str(box.tokens())) == (401, False)
