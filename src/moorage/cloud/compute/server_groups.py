"""Server groups, which keep servers together on one hypervisor, or apart."""

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi, one_of


class ServerGroup(Record, frozen=True, kw_only=True):
    policy: str = ""
    server_ids: tuple[str, ...] = ()
    project_id: str | None = None


class ServerGroups(Collection[ServerGroup]):
    _declared = ResourceApi(
        ServerGroup, "server group", "compute", "/os-server-groups", "server_group", "server_groups",
        version=(2, 63),
        wire={"server_ids": "members"},
        derived={"policy": lambda raw: raw["policies"][0]},
        canonical={"policy": one_of("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")},
        fixed="name policy",
        required="name policy",
        queries="",
        everyone={"all_projects": True},
        paged_by_offset=True,
        holds="service",
        quotas={"compute.server_groups": ""},
    )  # fmt: skip

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return {"name": wanted["name"], "policies": [wanted["policy"]]}
