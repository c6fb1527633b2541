"""`ensure` on what is not in the state that we left it in."""

import math

import pytest

from lab.cloudlab.fakes import Response
from moorage.cloud import Failed


def test_a_new_template_mends_a_stack_whose_update_failed(fake, connect):
    fake.catalog["orchestration"] = "/heat/v1/p"
    stack, broken = {"id": "1", "stack_name": "web", "stack_status": "UPDATE_FAILED"}, {"description": "broken"}

    def update(request, forward):
        stack["stack_status"] = "UPDATE_COMPLETE"
        return Response(202)

    fake.inject("GET", "/template$", lambda request, forward: Response(200, broken), math.inf)
    fake.inject("GET", "/stacks/", lambda request, forward: Response(200, {"stack": stack}), math.inf)
    fake.inject("PATCH", "/stacks/web/1$", update)
    with pytest.raises(Failed, match="UPDATE_FAILED"):
        connect().stacks.ensure("web", template=broken)
    assert connect().stacks.ensure("web", template={"description": "mended"}).resource.status == "UPDATE_COMPLETE"


def test_any_external_network_is_met_by_the_one_that_a_router_has(fake, connect):
    fake.lists["networks"] = [{"id": name, "name": name, "router:external": True} for name in "ab"]
    fake.lists["routers"] = [
        {"id": "1", "name": "out", "external_gateway_info": {"network_id": "b"}},
        {"id": "2", "name": "closed"},
    ]
    routers = connect().routers
    assert routers.ensure("out", external_network=True, dry_run=True).diff == {}
    assert routers.ensure("out", external_network="a", dry_run=True).diff == {"external_network_id": ("b", "a")}
    assert routers.ensure("closed", external_network=True, dry_run=True).diff == {"external_network_id": (None, "a")}
