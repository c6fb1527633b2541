"""Ironic's nodes, which shade calls machines."""

from typing import Any

from moorage.cloud.core.records import Raw
from moorage.cloud.errors import Conflict, Failed
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, ref
from moorage.cloud.shade.results import Munch

_IN_USE = ("active", "cleaning", "clean wait", "clean failed")


class Nodes(Derived):
    def _node_path(self, name_or_id: Any) -> str:
        return self.cloud.nodes._item(self.cloud.nodes.get(ref(name_or_id)))

    def _node(self, name_or_id: Any) -> Munch:
        return self._shown(self.cloud.nodes, self.cloud.nodes.get(ref(name_or_id)))

    def list_nics_for_machine(self, uuid: Any) -> list[Munch]:
        return self._results(self.cloud.node_ports, {"node": ref(uuid)})

    def get_nic_by_mac(self, mac: str) -> Munch | None:
        return self._find(self.cloud.node_ports, mac)

    def get_machine_by_mac(self, mac: str) -> Munch | None:
        port = self.cloud.node_ports.find(mac)
        return self._node(port.node_id) if port else None

    def register_machine(
        self, nics: list[Raw], wait: bool = False, timeout: float = 3600, lock_timeout: float = 600, *,
        driver: str, name: str | None = None, **keys: Any,
    ) -> Munch:  # fmt: skip
        """Enrol it with its network cards, and have it made available. If a card is refused, nothing is left."""
        nodes = self.cloud.nodes
        node = nodes.get(self._create(nodes, given(**keys), name=name, driver=driver).id)
        with nodes._undoing(node):
            for nic in nics:
                self.cloud.node_ports.create(mac=nic["mac"], node=node)
        nodes.provision(node, "manageable", timeout=lock_timeout)
        return self.node_set_provision_state(node.id, "provide", wait=wait, timeout=timeout)

    def unregister_machine(self, nics: list[Raw], uuid: Any, wait: bool = False, timeout: float = 600) -> None:
        """Ironic deletes all of a node's cards with it."""
        nodes = self.cloud.nodes
        if (node := nodes.get(ref(uuid))).status in _IN_USE:
            raise Conflict(f"{nodes._about(node)} is {node.status}; deactivate it first")
        nodes.delete(node, timeout=timeout)

    def patch_machine(self, name_or_id: Any, patch: list[Raw]) -> Munch:
        node = self.cloud.nodes.get(ref(name_or_id))
        self._write("baremetal", "PATCH", self.cloud.nodes._item(node), json=patch)
        return self._node(node.id)

    def update_machine(
        self, name_or_id: Any, chassis_uuid: str | None = None, driver: str | None = None, driver_info: Any = None,
        name: str | None = None, instance_info: Any = None, instance_uuid: str | None = None, properties: Any = None,
    ) -> Raw:  # fmt: skip
        """Each value that is given replaces the node's own, whole."""
        node = self._node(name_or_id)
        wanted = given(chassis_uuid=chassis_uuid, driver=driver, driver_info=driver_info, name=name)
        wanted |= given(instance_info=instance_info, instance_uuid=instance_uuid, properties=properties)
        patch = [{"op": "add", "path": f"/{key}", "value": it} for key, it in wanted.items() if it and it != node[key]]
        changes = [each["path"] for each in patch]
        return {"node": self.patch_machine(node, patch) if patch else node, "changes": changes or None}

    def set_node_instance_info(self, uuid: Any, patch: list[Raw]) -> Munch:
        return self.patch_machine(uuid, patch)

    def purge_node_instance_info(self, uuid: Any) -> Munch:
        return self.patch_machine(uuid, [{"op": "remove", "path": "/instance_info"}])

    def validate_node(self, uuid: Any) -> Any:
        found = self._read("baremetal", f"{self._node_path(uuid)}/validate")
        for interface in ("deploy", "power"):
            if not found[interface].result:
                raise Failed(f"cloud {self.name}: node '{ref(uuid)}' cannot {interface}: {found[interface].reason}")
        return found

    def node_set_provision_state(
        self, name_or_id: Any, state: str, configdrive: Any = None, wait: bool = False, timeout: float = 3600
    ) -> Munch:
        """`state` is one of ironic's actions, such as `manage` or `provide`."""
        nodes = self.cloud.nodes
        path = f"{self._node_path(name_or_id)}/states/provision"
        nodes._send("PUT", path, json=given(target=state, configdrive=configdrive), repeatable=False)
        if wait and "failed" in (node := nodes.wait(ref(name_or_id), timeout=timeout)).status:
            raise nodes._failure(node)
        return self._node(name_or_id)

    def activate_node(self, uuid: Any, configdrive: Any = None, wait: bool = False, timeout: float = 1200) -> None:
        self.node_set_provision_state(uuid, "active", configdrive, wait, timeout)

    def deactivate_node(self, uuid: Any, wait: bool = False, timeout: float = 1200) -> None:
        self.node_set_provision_state(uuid, "deleted", None, wait, timeout)

    def inspect_machine(self, name_or_id: Any, wait: bool = False, timeout: float = 3600) -> Munch:
        """One that is available is made so again afterwards."""
        if self._node(name_or_id).provision_state != "available":
            return self.node_set_provision_state(name_or_id, "inspect", None, wait, timeout)
        for action in ("manage", "inspect"):
            self.node_set_provision_state(name_or_id, action, None, True, timeout)
        return self.node_set_provision_state(name_or_id, "provide", None, wait, timeout)

    def set_machine_maintenance_state(self, name_or_id: Any, state: bool = True, reason: str | None = None) -> None:
        path = f"{self._node_path(name_or_id)}/maintenance"
        self._write("baremetal", "PUT" if state else "DELETE", path, json={"reason": reason} if state else None)

    def remove_machine_from_maintenance(self, name_or_id: Any) -> None:
        self.set_machine_maintenance_state(name_or_id, False)

    def set_machine_power_on(self, name_or_id: Any) -> None:
        self.cloud.nodes.start(ref(name_or_id))

    def set_machine_power_off(self, name_or_id: Any) -> None:
        self.cloud.nodes.stop(ref(name_or_id))

    def set_machine_power_reboot(self, name_or_id: Any) -> None:
        path = f"{self._node_path(name_or_id)}/states/power"
        self.cloud.nodes._send("PUT", path, json={"target": "rebooting"}, repeatable=False)
