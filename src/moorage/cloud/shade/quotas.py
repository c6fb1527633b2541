"""Quotas, limits and usage."""

import re
from datetime import UTC, datetime
from functools import partialmethod
from typing import Any

from moorage.cloud.account.quotas import QUOTAS
from moorage.cloud.core.resource_api import segment
from moorage.cloud.shade.layer import Layer, given, ref
from moorage.cloud.shade.results import Munch, location, munched

# Later microversions leave out some limits, and give usage in pages.
_FIRST = "2.1"
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TOTALS = ("total_hours", "total_local_gb_usage", "total_memory_mb_usage", "total_vcpus_usage")


def _naive_utc(moment: datetime | str) -> str:
    """Nova takes a time without its zone."""
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return (when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when).isoformat()


class Quotas(Layer):
    def _project_id(self, name_or_id: Any) -> str:
        return self.cloud.projects.get(ref(name_or_id)).id

    def _quotas_path(self, service: str, name_or_id: Any) -> str:
        return f"{QUOTAS[service].path}/{segment(self._project_id(name_or_id))}"

    def _get_quotas(self, service: str, name_or_id: Any, details: bool = False) -> Any:
        path = self._quotas_path(service, name_or_id) + (QUOTAS[service].with_usage if details else "")
        return self._read(service, path)[QUOTAS[service].key]

    def _set_quotas(self, service: str, name_or_id: Any, **limits: Any) -> None:
        forced = {"force": True} if service == "compute" else {}
        self._write(service, "PUT", self._quotas_path(service, name_or_id), json={QUOTAS[service].key: forced | limits})

    def _delete_quotas(self, service: str, name_or_id: Any) -> None:
        self._write(service, "DELETE", self._quotas_path(service, name_or_id))

    get_compute_quotas = partialmethod(_get_quotas, "compute")
    set_compute_quotas = partialmethod(_set_quotas, "compute")
    delete_compute_quotas = partialmethod(_delete_quotas, "compute")
    get_volume_quotas = partialmethod(_get_quotas, "block-storage")
    set_volume_quotas = partialmethod(_set_quotas, "block-storage")
    delete_volume_quotas = partialmethod(_delete_quotas, "block-storage")
    get_network_quotas = partialmethod(_get_quotas, "network")
    set_network_quotas = partialmethod(_set_quotas, "network")
    delete_network_quotas = partialmethod(_delete_quotas, "network")

    def get_compute_limits(self, name_or_id: Any = None) -> Munch:
        project_id = name_or_id and self._project_id(name_or_id)
        found = self._read("compute", "/limits", query=given(tenant_id=project_id), microversion=_FIRST)
        limits = {_WORD_START.sub("_", name).lower(): value for name, value in found.limits.absolute.items()}
        return Munch(limits, properties=found.limits.absolute, location=self._located(project_id))

    def get_volume_limits(self, name_or_id: Any = None) -> Any:
        query = given(project_id=name_or_id and self._project_id(name_or_id))
        return self._read("block-storage", "/limits", query=query).limits

    def get_compute_usage(
        self, name_or_id: Any, start: datetime | str | None = None, end: datetime | str | None = None
    ) -> Munch:
        project_id = self._project_id(name_or_id)
        query = {"start": _naive_utc(start or datetime(2010, 7, 6)), "end": _naive_utc(end or datetime.now(UTC))}
        path = f"/os-simple-tenant-usage/{segment(project_id)}"
        # Nova gives nothing at all for a project that had no server.
        usage = self._read("compute", path, query=query, microversion=_FIRST).tenant_usage
        times = {"started_at": usage.get("start", query["start"]), "stopped_at": usage.get("stop", query["end"])}
        return Munch(
            dict.fromkeys(_TOTALS, 0) | {"server_usages": []} | usage | times, location=self._located(project_id)
        )

    def _located(self, project_id: str | None) -> Any:
        return munched(location(self.current_location, project_id))
