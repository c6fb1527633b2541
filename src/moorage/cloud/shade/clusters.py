"""Magnum's cluster templates."""

from typing import Any

from moorage.cloud.core.resource_api import pointer
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, ref
from moorage.cloud.shade.results import Munch


class Clusters(Derived):
    def create_cluster_template(
        self, name: str, image_id: Any = None, keypair_id: str | None = None, coe: str | None = None, **keys: Any
    ) -> Munch:
        inside = given(image_id=ref(image_id), keypair_id=keypair_id, **keys)
        return self._create(self.cloud.cluster_templates, inside, name=name, image=ref(image_id), engine=coe)

    def update_cluster_template(self, name_or_id: Any, operation: str, **values: Any) -> Munch:
        if operation not in ("add", "replace", "remove"):
            raise TypeError(f"the operation must be add, replace or remove, not {operation!r}")
        templates = self.cloud.cluster_templates
        template = templates._owned(ref(name_or_id))
        if patch := [{"op": operation, "path": pointer(key), "value": value} for key, value in values.items()]:
            templates._send("PATCH", templates._item(template), json=patch)
        return self._shown(templates, templates.get(template))

    def list_magnum_services(self) -> Any:
        return self._read("container-infra", "/mservices").mservices
