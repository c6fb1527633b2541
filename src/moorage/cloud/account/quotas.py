"""What a project may use and what it does use, over compute, block storage and networking."""

import builtins
from collections.abc import Mapping
from typing import Any, NamedTuple

from moorage.cloud.core.collection import outcome
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Raw, Record, Result
from moorage.cloud.core.resource_api import Fields, ResourceApi, segment


class QuotaApi(NamedTuple):
    """Where a service keeps a project's quotas, what is added to the path to see their use, and their wrapping key."""

    path: str
    with_usage: str
    key: str


QUOTAS = {
    "compute": QuotaApi("/os-quota-sets", "/detail", "quota_set"),
    "block-storage": QuotaApi("/os-quota-sets", "?usage=true", "quota_set"),
    "network": QuotaApi("/quotas", "/details", "quota"),
}


class Quota(Record, frozen=True, kw_only=True):
    """One of a project's quotas, with a name such as `compute.instances`. A `limit` of -1 means none."""

    service: str = ""
    limit: int = -1
    used: int = 0
    project_id: str | None = None


class Limit(Record, frozen=True, kw_only=True):
    """One of a service's absolute limits, under the service's own name, such as `compute.maxServerMeta`."""

    service: str = ""
    value: int = 0


class Quotas(Readable[Quota]):
    _declared = ResourceApi(
        Quota, "quota", "compute", "", "", "",
        refs={"project": "projects"},
        fixed="name project_id",
        editable="limit",
        required="name limit",
        queries="project_id service",
        listed_by="project_id",
    )  # fmt: skip

    def ensure(self, name: str, *, limit: int, project: Any = None, dry_run: bool = False) -> Result[Quota]:
        """Set a limit, which takes an administrator. The project is the login's own unless one is named."""
        with self._transport.bounded():
            wanted = self._typed({"name": name, "limit": limit, "project": project}, ("name", "limit", "project_id"))
            limit = wanted.pop("limit")
            if not (found := self._matching(wanted)):
                raise self._missing(name)
            quota = found[0]
            diff = self._api.diff(found[0], {"limit": limit})
            if diff and not dry_run:
                path, _, key = QUOTAS[quota.service]
                body = {key: {name.partition(".")[2]: limit}}
                self._transport.request(quota.service, "PUT", f"{path}/{segment(quota.project_id or '')}", json=body)
                self._forget()
                quota = self._matching(wanted)[0]
            return outcome(quota, diff)

    def _by_id(self, identifier: str) -> Quota | None:
        return next(iter(self._matching({"name": identifier})), None)

    def _query(self, wanted: Fields) -> Raw:
        return {"service": wanted.get("name", "").partition(".")[0], **super()._query(wanted)}

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        project = query.get("project_id") or self._transport.identity().project_id
        raws = []
        for service, (path, usage, key) in QUOTAS.items():
            if query["service"] in ("", service) and self._transport.offers(service):
                reply = self._transport.request(service, "GET", f"{path}/{segment(project)}{usage}")
                with self._parsing():
                    for name, quota in sorted(reply.json()[key].items()):
                        if isinstance(quota, dict):
                            used = quota.get("in_use", quota.get("used"))
                            raws.append(_named(service, name, limit=quota["limit"], used=used, project_id=project))
        return raws


class Limits(Readable[Limit]):
    _declared = ResourceApi(Limit, "limit", "compute", "", "", "", queries="")

    def _by_id(self, identifier: str) -> Limit | None:
        return next(iter(self._matching({"name": identifier})), None)

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        raws = []
        for service in filter(self._transport.offers, ("compute", "block-storage")):
            reply = self._transport.request(service, "GET", "/limits")
            with self._parsing():
                limits = sorted(reply.json()["limits"]["absolute"].items())
            raws += [_named(service, name, value=value) for name, value in limits]
        return raws


def _named(service: str, name: str, **fields: Any) -> Raw:
    return {"id": f"{service}.{name}", "name": f"{service}.{name}", "service": service, **fields}
