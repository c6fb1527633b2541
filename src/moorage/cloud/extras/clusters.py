"""Magnum's container clusters and their templates."""

import builtins
from collections.abc import Mapping
from datetime import datetime

from moorage.cloud.core.collection import Collection, Diff
from moorage.cloud.core.records import Record, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi
from moorage.cloud.errors import Rejected, Unavailable


class Cluster(Record, frozen=True, kw_only=True):
    status: str = ""
    fault: str = ""
    template_id: str = ""
    masters: int = 0
    nodes: int = 0
    keypair: str = ""
    api_address: str = ""
    updated_at: datetime | None = None
    project_id: str | None = None


class ClusterTemplate(Record, frozen=True, kw_only=True):
    engine: str = ""
    image_id: str = ""
    external_network_id: str = ""
    flavor_id: str = ""
    master_flavor_id: str = ""
    labels: Mapping[str, str] = empty()
    project_id: str | None = None
    shared: bool = False


class Clusters(Collection[Cluster]):
    """Changing `nodes` resizes it."""

    _declared = ResourceApi(
        Cluster, "cluster", "container-infra", "/clusters", "", "clusters",
        listing="/clusters/detail",
        wire={"id": "uuid", "fault": "status_reason", "template_id": "cluster_template_id", "masters": "master_count",
              "nodes": "node_count"},
        refs={"template": "cluster_templates"},
        fixed="name template_id masters keypair",
        editable="nodes",
        required="name template_id",
        named={"keypair": "keypairs"},
        queries="",
        ready="CREATE_COMPLETE UPDATE_COMPLETE",
        failed="CREATE_FAILED UPDATE_FAILED DELETE_FAILED",
    )  # fmt: skip

    def _submit(self, wanted: Fields, mark: str) -> Cluster:
        # The conductor stores it a moment after the reply, which holds only the id.
        made = super()._submit(wanted, mark)
        return self._watch(made, lambda now: now is not None, "to appear") or made

    def _look(self, ids: builtins.list[str], waited: float) -> Mapping[str, Cluster]:
        try:
            return super()._look(ids, waited)
        except Rejected as error:
            # Magnum cannot show a cluster while its node groups are half stored, or half removed.
            raise Unavailable(error.message) from None

    def _converge(self, record: Cluster, wanted: Fields, wait: bool, dry_run: bool) -> tuple[Cluster, Diff]:
        if not (diff := self._diff(record, wanted)) or dry_run:
            return record, diff
        path = f"{self._item(record)}/actions/resize"
        nodes = wanted["nodes"]
        self._send("POST", path, json={"node_count": nodes}, repeatable=True)

        def done(now: Cluster) -> bool:
            # When a resize fails, the old count comes back.
            if now.status == "UPDATE_FAILED" != record.status:
                raise self._failure(now)
            # The new count is stored first, while the status is still that of the last operation.
            begun = (now.status, now.updated_at) != (record.status, record.updated_at)
            return now.nodes == nodes and (not wait or (begun and self._is_settled(now)))

        return self._until(record, done, "to be resized"), diff


class ClusterTemplates(Collection[ClusterTemplate]):
    _declared = ResourceApi(
        ClusterTemplate, "cluster template", "container-infra", "/clustertemplates", "", "clustertemplates",
        wire={"id": "uuid", "engine": "coe", "shared": "public"},
        refs={"image": "images", "external_network": "networks", "flavor": "flavors", "master_flavor": "flavors"},
        fixed="engine image_id external_network_id labels",
        editable="name flavor_id master_flavor_id shared",
        required="name engine image_id",
        queries="",
        update="json-patch",
        holds="service",
    )  # fmt: skip
