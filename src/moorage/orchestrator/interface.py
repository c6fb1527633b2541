"""The operations. Where Ceph's interface of 2019 and today's have the same name, the signature is that of 2019."""

from collections.abc import Iterable, Sequence
from typing import Any

from moorage.orchestrator.completions import Completion, ReadCompletion, WriteCompletion
from moorage.orchestrator.records import InventoryFilter
from moorage.orchestrator.specs import DriveGroupSpec, Json, PlacementSpec, StatelessServiceSpec, UpgradeSpec

DriveGroup = DriveGroupSpec | Json
"""A drive group, as a record or as one of cephadm's OSD specs."""


class Orchestrator:
    """The base of every backend. docs/reference/orchestrator.md describes each operation."""

    def is_orchestrator_module(self) -> bool:
        return True

    def available(self) -> tuple[bool | None, str | None]:
        return None, None

    def wait(self, completions: Iterable[Completion]) -> bool:
        """Advance by one bounded round, and say whether all are complete."""
        raise NotImplementedError

    def get_status(self) -> ReadCompletion:
        raise NotImplementedError

    def get_hosts(self) -> ReadCompletion:
        return self.get_inventory()

    def get_inventory(self, node_filter: InventoryFilter | None = None, refresh: bool = False) -> ReadCompletion:
        raise NotImplementedError

    def get_facts(self, hostname: str | None = None) -> ReadCompletion:
        raise NotImplementedError

    def add_host(self, host: str, addr: str | None = None, labels: Sequence[str] = ()) -> WriteCompletion:
        raise NotImplementedError

    def remove_host(self, host: str, force: bool = False, offline: bool = False) -> WriteCompletion:
        raise NotImplementedError

    def update_host_addr(self, host: str, addr: str) -> WriteCompletion:
        raise NotImplementedError

    def add_host_label(self, host: str, label: str) -> WriteCompletion:
        raise NotImplementedError

    def remove_host_label(self, host: str, label: str) -> WriteCompletion:
        raise NotImplementedError

    def drain_host(self, hostname: str, force: bool = False, zap_osd_devices: bool = False) -> WriteCompletion:
        raise NotImplementedError

    def stop_drain_host(self, hostname: str) -> WriteCompletion:
        raise NotImplementedError

    def host_ok_to_stop(self, hostname: str) -> ReadCompletion:
        raise NotImplementedError

    def enter_host_maintenance(self, hostname: str, force: bool = False) -> WriteCompletion:
        raise NotImplementedError

    def exit_host_maintenance(self, hostname: str) -> WriteCompletion:
        raise NotImplementedError

    def describe_service(
        self,
        service_type: str | None = None,
        service_id: str | None = None,
        node_name: str | None = None,
        refresh: bool = False,
    ) -> ReadCompletion:
        raise NotImplementedError

    def list_services(self, refresh: bool = False) -> ReadCompletion:
        raise NotImplementedError

    def apply(self, specs: Sequence[DriveGroup], source: str = "the request") -> WriteCompletion:
        raise NotImplementedError

    def plan(self, specs: Sequence[DriveGroup]) -> ReadCompletion:
        raise NotImplementedError

    def remove_service(self, service_name: str) -> WriteCompletion:
        raise NotImplementedError

    def set_unmanaged(self, service_name: str, value: bool) -> WriteCompletion:
        raise NotImplementedError

    def reset(self, name: str) -> WriteCompletion:
        raise NotImplementedError

    def service_action(
        self,
        action: str,
        service_type: str,
        service_name: str | None = None,
        service_id: str | None = None,
        force: bool = False,
    ) -> WriteCompletion:
        raise NotImplementedError

    def daemon_action(self, action: str, daemon_name: str, force: bool = False) -> WriteCompletion:
        raise NotImplementedError

    def update_mons(self, num: int, hosts: Sequence[Any] | None = None) -> WriteCompletion:
        raise NotImplementedError

    def update_mgrs(self, num: int, hosts: Sequence[str] | None = None) -> WriteCompletion:
        raise NotImplementedError

    def add_stateless_service(self, service_type: str, spec: StatelessServiceSpec) -> WriteCompletion:
        raise NotImplementedError

    def update_stateless_service(self, service_type: str, spec: StatelessServiceSpec) -> WriteCompletion:
        raise NotImplementedError

    def remove_stateless_service(self, service_type: str, id_: str) -> WriteCompletion:
        raise NotImplementedError

    def add_stateful_service_rule(
        self, service_type: str, stateful_service_spec: DriveGroup | None, placement_spec: PlacementSpec | None = None
    ) -> WriteCompletion:
        raise NotImplementedError

    def test_stateful_service_rule(
        self, service_type: str, stateful_service_spec: DriveGroup | None, placement_spec: PlacementSpec | None = None
    ) -> ReadCompletion:
        raise NotImplementedError

    def remove_stateful_service_rule(self, service_type: str, id_: str) -> WriteCompletion:
        raise NotImplementedError

    def create_osds(self, drive_group: DriveGroup, all_hosts: Sequence[str] | None = None) -> WriteCompletion:
        raise NotImplementedError

    def replace_osds(self, drive_group: DriveGroup) -> WriteCompletion:
        raise NotImplementedError

    def remove_osds(
        self, osd_ids: Sequence[int | str], replace: bool = False, force: bool = False, zap: bool = False
    ) -> WriteCompletion:
        raise NotImplementedError

    def stop_remove_osds(self, osd_ids: Sequence[int | str]) -> WriteCompletion:
        raise NotImplementedError

    def remove_osds_status(self) -> ReadCompletion:
        raise NotImplementedError

    def zap_device(self, host: str, path: str, identity: str | None = None) -> WriteCompletion:
        raise NotImplementedError

    def release_device(self, host: str, path: str, identity: str | None = None) -> WriteCompletion:
        raise NotImplementedError

    def upgrade_available(self) -> ReadCompletion:
        raise NotImplementedError

    def upgrade_check(self, upgrade_spec: UpgradeSpec | str) -> ReadCompletion:
        raise NotImplementedError

    def upgrade_start(self, upgrade_spec: UpgradeSpec | str) -> WriteCompletion:
        raise NotImplementedError

    def upgrade_status(self) -> ReadCompletion:
        raise NotImplementedError

    def upgrade_pause(self) -> WriteCompletion:
        raise NotImplementedError

    def upgrade_resume(self) -> WriteCompletion:
        raise NotImplementedError

    def upgrade_stop(self) -> WriteCompletion:
        raise NotImplementedError

    def pause(self) -> WriteCompletion:
        raise NotImplementedError

    def resume(self) -> WriteCompletion:
        raise NotImplementedError
