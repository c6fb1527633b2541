"""Ironic's bare-metal nodes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud.core.collection import Collection, Diff, outcome, without
from moorage.cloud.core.records import Change, Record, Result, empty, masked, over_hidden
from moorage.cloud.core.resource_api import Fields, ResourceApi, pointer
from moorage.cloud.errors import Failed
from moorage.cloud.extras.node_ports import NodePorts

_DEPLOYED = ("active", "deploy failed", "error", "rescue", "rescue failed", "unrescue failed", "service failed")
# From each state, the action that leads towards each goal.
_STEPS = {
    "manageable": {
        **dict.fromkeys(("enroll", "available", "clean failed", "inspect failed", "adopt failed"), "manage"),
        "active": "deleted",
    },
    "available": {"enroll": "manage", "manageable": "provide", **dict.fromkeys(_DEPLOYED, "deleted")},
    "active": {"enroll": "manage", "manageable": "provide", "available": "active", "deploy failed": "active"},
}
_MAPS = ("driver_info", "properties", "instance_info", "extra")


class Node(Record, frozen=True, kw_only=True):
    """A bare-metal node. `status` is its provision state, and `task` the state that it is on its way to."""

    status: str = ""
    task: str = ""
    power: str = ""
    power_task: str = ""
    maintenance: bool = False
    fault: str = ""
    driver: str = ""
    resource_class: str = ""
    description: str = ""
    server_id: str | None = None
    driver_info: Mapping[str, Any] = empty()
    properties: Mapping[str, Any] = empty()
    instance_info: Mapping[str, Any] = empty()
    extra: Mapping[str, Any] = empty()
    created_at: datetime | None = None


class Nodes(Collection[Node]):
    """Ironic hides passwords, so one that is given is sent each time, and counts as a change."""

    _declared = ResourceApi(
        Node, "node", "baremetal", "/nodes", "", "nodes",
        listing="/nodes/detail",
        wire={"id": "uuid", "status": "provision_state", "task": "target_provision_state", "power": "power_state",
              "power_task": "target_power_state", "fault": "last_error", "server_id": "instance_uuid"},
        editable=f"name driver resource_class description maintenance {' '.join(_MAPS)}",
        canonical={"driver_info": masked, "instance_info": masked},
        later="maintenance",
        found_by_name=True,
        required="name driver",
        queries="",
        update="json-patch",
        affects="node_ports",
    )  # fmt: skip

    def provision(
        self, ref: str | Node, /, state: str, *, timeout: float | None = None, dry_run: bool = False
    ) -> Result[Node]:
        """Take it, step by step, to `manageable`, `available` or `active`. Leaving `active` wipes it."""
        if state not in _STEPS:
            raise refusal(f"a node cannot be taken to '{state}'", f"choose from {', '.join(_STEPS)}")
        with self._transport.bounded(timeout):
            node = first = self._settled(self.get(ref))
            while node.status != state:
                if (action := _STEPS[state].get(node.status)) is None:
                    raise self._failure(node)
                if dry_run:
                    break
                before = node
                node = self._move(node, "provision", action)
                if node.status == before.status or "failed" in node.status:
                    raise self._failure(node)
            return outcome(node, {} if first.status == state else {"status": Change(first.status, state)})

    def start(self, ref: str | Node, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Node]:
        """Power it on, unless it is on."""
        return self._power(ref, "power on", timeout, dry_run)

    def stop(self, ref: str | Node, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Node]:
        """Power it off, unless it is off."""
        return self._power(ref, "power off", timeout, dry_run)

    def _power(self, ref: str | Node, goal: str, timeout: float | None, dry_run: bool) -> Result[Node]:
        with self._transport.bounded(timeout):
            if (before := self.get(ref)).power == goal:
                return outcome(before, {})
            node = before if dry_run else self._move(before, "power", goal)
            if node.power != goal and not dry_run:
                raise Failed(f"cloud {self._cloud.name}: node '{node.name}' did not {goal}: {node.fault}")
            return outcome(node, {"power": Change(before.power, goal)})

    def _move(self, node: Node, what: str, target: str) -> Node:
        path = f"{self._item(node)}/states/{what}"
        self._act(
            node, lambda: self._send("PUT", path, json={"target": target}, repeatable=False), lambda now: now != node
        )
        return self._until(node, self._is_settled, "to be ready")

    def _is_idle(self, record: Node) -> bool:
        return not record.power_task and (not record.task or "failed" in record.status or record.status == "error")

    def _deleted_with(self, record: Node) -> Diff:
        ports = self._cloud._of(NodePorts)._matching({"node_id": record.id})
        return {"ports": Change(tuple(sorted(port.mac for port in ports)), ())} if ports else {}

    def _diff(self, record: Node, wanted: Fields) -> Diff:
        mappings = {name: over_hidden(getattr(record, name), wanted[name]) for name in wanted.keys() & set(_MAPS)}
        return super()._diff(record, wanted | mappings)

    def _apply(self, record: Node, diff: Diff) -> None:
        patch = []
        # Key by key: a whole mapping would overwrite hidden values with their mask.
        for name in diff.keys() & set(_MAPS):
            old, new = diff[name]
            patch += [
                {"op": "add", "path": f"/{name}{pointer(k)}", "value": v} for k, v in new.items() if old.get(k) != v
            ]
            patch += [{"op": "remove", "path": f"/{name}{pointer(key)}"} for key in old.keys() - new.keys()]
        if patch:
            self._send("PATCH", self._item(record), json=patch, repeatable=True)
        super()._apply(record, without(diff, *_MAPS))
