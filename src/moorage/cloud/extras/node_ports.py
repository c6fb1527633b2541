"""The network cards of ironic's nodes."""

import contextlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Record, empty
from moorage.cloud.core.resource_api import ResourceApi, mac


class NodePort(Record, frozen=True, kw_only=True):
    """`local_link` says where it is plugged in: `switch_id`, `port_id` and `switch_info`."""

    mac: str = ""
    node_id: str = ""
    pxe: bool = True
    physical_network: str | None = None
    local_link: Mapping[str, Any] = empty()
    extra: Mapping[str, Any] = empty()
    port_group_id: str | None = None
    created_at: datetime | None = None


class NodePorts(Collection[NodePort]):
    """One has no name, and is known by its MAC address."""

    _declared = ResourceApi(
        NodePort, "node port", "baremetal", "/ports", "", "ports",
        listing="/ports/detail",
        wire={"id": "uuid", "mac": "address", "node_id": "node_uuid", "pxe": "pxe_enabled",
              "local_link": "local_link_connection", "port_group_id": "portgroup_uuid"},
        refs={"node": "nodes"},
        canonical={"mac": mac},
        fixed="node_id",
        editable="mac pxe physical_network local_link extra",
        required="mac node_id",
        key="mac",
        queries="mac",
        update="json-patch",
        holds="service",
    )  # fmt: skip

    def _find(self, ref: str | NodePort, *, own: bool = False) -> NodePort | None:
        with contextlib.suppress(ValueError):
            return next(iter(self._matching({"mac": mac(str(ref))})), None)
        return super()._find(ref, own=own)

    def _names(self) -> set[str]:
        return {port.mac for port in self._matching({})}
