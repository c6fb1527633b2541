"""Magnum's container clusters, to read, and their templates."""

from collections.abc import Mapping

from moorage.cloud.catalog import Catalog
from moorage.cloud.collection import Collection
from moorage.cloud.kind import Kind
from moorage.cloud.records import Record, empty


class Cluster(Record, frozen=True, kw_only=True):
    status: str = ""
    fault: str = ""
    template_id: str = ""
    masters: int = 0
    nodes: int = 0
    api_address: str = ""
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


class Clusters(Catalog[Cluster]):
    _declared = Kind(
        Cluster, "cluster", "container-infra", "/clusters", "", "clusters",
        listing="/clusters/detail",
        wire={"id": "uuid", "fault": "status_reason", "template_id": "cluster_template_id", "masters": "master_count",
              "nodes": "node_count"},
        queries="",
    )  # fmt: skip


class ClusterTemplates(Collection[ClusterTemplate]):
    _declared = Kind(
        ClusterTemplate, "cluster template", "container-infra", "/clustertemplates", "", "clustertemplates",
        wire={"id": "uuid", "engine": "coe", "shared": "public"},
        refs={"image": "images", "external_network": "networks", "flavor": "flavors", "master_flavor": "flavors"},
        fixed="engine image_id external_network_id labels",
        editable="name flavor_id master_flavor_id shared",
        required="name engine image_id",
        queries="",
        update="json-patch",
    )  # fmt: skip
