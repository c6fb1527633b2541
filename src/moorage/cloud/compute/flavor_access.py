"""The projects that may use a private flavor."""

import contextlib

from moorage.cloud.compute.flavors import Flavor
from moorage.cloud.core.access import Access, Accesses, access
from moorage.cloud.core.nested import PARENT
from moorage.cloud.errors import NotFound


class FlavorAccess(Access, frozen=True, kw_only=True):
    flavor_id: str = ""


class FlavorAccesses(Accesses[FlavorAccess]):
    """Each lets one project use one private flavor."""

    _declared = access(
        FlavorAccess, "flavor access", "compute", f"/flavors/{PARENT}/os-flavor-access", "flavor_access",
        refs={"flavor": "flavors"},
        wire={"target_project_id": "tenant_id"},
        affects="flavors",
    )  # fmt: skip
    _parent = "flavor"

    def _can_have_any(self, parent: Flavor) -> bool:
        return not parent.public

    def _admit(self, shared_id: str, project_id: str) -> None:
        self._ask(shared_id, "addTenantAccess", project_id)

    def _request_removal(self, record: FlavorAccess) -> None:
        with contextlib.suppress(NotFound):
            self._ask(record.flavor_id, "removeTenantAccess", record.target_project_id, repeatable=True)

    def _ask(self, flavor_id: str, action: str, project_id: str, *, repeatable: bool = False) -> None:
        path = f"{self._parents._api.item(flavor_id)}/action"
        self._send("POST", path, json={action: {"tenant": project_id}}, repeatable=repeatable)
