"""The backend for a site in this process."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, KeysView, Sequence
from typing import Any

from moorage.ceph import status
from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.orders import Pause, Removal
from moorage.orchestrator import queries, reports
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.batch import Write, rehearsed
from moorage.orchestrator.completions import Completion, ReadCompletion, WriteCompletion
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.interface import DriveGroup, Orchestrator
from moorage.orchestrator.operation import Operation
from moorage.orchestrator.queue import LocalRead, Queue
from moorage.orchestrator.records import InventoryFilter
from moorage.orchestrator.specs import PlacementSpec, StatelessServiceSpec, UpgradeSpec
from moorage.orchestrator.writes import daemons, documents, hosts, osds, removals, services, upgrades
from moorage.results.commands import Adopted
from moorage.results.operations import Activity, Rehearsal, RulePreview
from moorage.site import Site
from moorage.site.options import run_options


def _kept(arguments: tuple[Any, ...]) -> list[Any]:
    """A deep copy of the arguments, since the caller may go on to change its records."""
    return copy.deepcopy([list(it) if isinstance(it, Iterator | KeysView | range) else it for it in arguments])


class SiteOrchestrator(Orchestrator):
    """The orchestrator of a local site. It works only in `wait`. `options` are `parallel` and `patience`."""

    def __init__(self, site: Site | str | os.PathLike[str] = ".", **options: Any) -> None:
        self._workspace = (site if isinstance(site, Site) else Site(site))._workspace.as_operator("orchestrate")
        self._options = run_options(options)
        self._queue = Queue(self._workspace, self._options)

    def _write(
        self, name: str, title: str, change: Callable[..., Operation], *arguments: Any, **keywords: Any
    ) -> WriteCompletion:
        given = _kept(arguments)
        return self._queue.write(Write(name, title, lambda draft: change(draft, *given, **keywords)))

    def _read(self, query: Callable[..., Any], *arguments: Any) -> ReadCompletion:
        given = _kept(arguments)
        return LocalRead(lambda access: query(access, *given))

    def _read_draft(self, query: Callable[[Draft], Any]) -> ReadCompletion:
        return LocalRead(lambda access: query(access.draft()))

    def available(self) -> tuple[bool, str]:
        if not self._workspace.path.is_dir():
            return False, f"there is no directory {self._workspace.path}"
        return not self._queue.trouble, self._queue.trouble

    def wait(self, completions: Iterable[Completion]) -> bool:
        return self._queue.wait(completions)

    def dry_run(self) -> Rehearsal:
        """The plan that the writes made since the last `wait` would give. They are dropped, and nothing changes."""
        return self._queue.rehearse()

    def adopt(self, names: Sequence[str] = ()) -> Adopted:
        """Take over the cluster that runs on the site's hosts, and on those named, and write its site file."""
        from moorage.orchestrator.adoption import adopt

        return adopt(self._workspace, self._options, names)

    def get_status(self) -> ReadCompletion:
        return LocalRead(
            lambda access: Activity(paused=bool(access.orders[Pause]), unfinished=access.orders.unfinished())
        )

    def get_hosts(self) -> ReadCompletion:
        return self._read(queries.hosts)

    def get_inventory(self, node_filter: InventoryFilter | None = None, refresh: bool = False) -> ReadCompletion:
        return self._read(queries.inventory, node_filter, refresh)

    def get_facts(self, hostname: str | None = None) -> ReadCompletion:
        return self._read(queries.facts, hostname)

    def add_host(self, host: str, addr: str | None = None, labels: Sequence[str] = ()) -> WriteCompletion:
        return self._write("add_host", f"add host {host}", hosts.add, host, addr, labels)

    def remove_host(self, host: str, force: bool = False, offline: bool = False) -> WriteCompletion:
        return self._write("remove_host", f"remove host {host}", hosts.remove, host, force, offline)

    def update_host_addr(self, host: str, addr: str) -> WriteCompletion:
        return self._write("update_host_addr", f"readdress {host}", hosts.set_address, host, addr)

    def add_host_label(self, host: str, label: str) -> WriteCompletion:
        return self._write("add_host_label", f"label {host}", hosts.label, host, label, True)

    def remove_host_label(self, host: str, label: str) -> WriteCompletion:
        return self._write("remove_host_label", f"unlabel {host}", hosts.label, host, label, False)

    def drain_host(self, hostname: str, force: bool = False, zap_osd_devices: bool = False) -> WriteCompletion:
        return self._write("drain_host", f"drain {hostname}", hosts.drain, hostname, force, zap_osd_devices)

    def stop_drain_host(self, hostname: str) -> WriteCompletion:
        return self._write("stop_drain_host", f"stop draining {hostname}", hosts.stop_drain, hostname)

    def host_ok_to_stop(self, hostname: str) -> ReadCompletion:
        return self._read(queries.ok_to_stop, hostname)

    def enter_host_maintenance(self, hostname: str, force: bool = False) -> WriteCompletion:
        return self._write(
            "enter_host_maintenance", f"begin maintenance of {hostname}", hosts.enter_maintenance, hostname, force
        )

    def exit_host_maintenance(self, hostname: str) -> WriteCompletion:
        return self._write("exit_host_maintenance", f"end maintenance of {hostname}", hosts.exit_maintenance, hostname)

    def describe_service(
        self,
        service_type: str | None = None,
        service_id: str | None = None,
        node_name: str | None = None,
        refresh: bool = False,
    ) -> ReadCompletion:
        return self._read(queries.described, service_type, service_id, node_name, refresh)

    def list_services(self, refresh: bool = False) -> ReadCompletion:
        return self._read(queries.services, refresh)

    def apply(self, specs: Sequence[DriveGroup], source: str = services.REQUEST) -> WriteCompletion:
        return self._write("apply", f"apply {source}", documents.apply, specs, source)

    def plan(self, specs: Sequence[DriveGroup]) -> ReadCompletion:
        return self._read(
            lambda access, given: rehearsed(access, [lambda it: documents.apply(it, given, services.REQUEST)]), specs
        )

    def remove_service(self, service_name: str) -> WriteCompletion:
        return self._write("remove_service", f"remove {service_name}", services.remove, str(service_name))

    def set_unmanaged(self, service_name: str, value: bool) -> WriteCompletion:
        return self._write(
            "set_unmanaged",
            f"{'unmanage' if value else 'manage'} {service_name}",
            services.set_unmanaged,
            str(service_name),
            value,
        )

    def reset(self, name: str) -> WriteCompletion:
        return self._write("reset", f"reset {name}", services.reset, str(name))

    def service_action(
        self,
        action: str,
        service_type: str,
        service_name: str | None = None,
        service_id: str | None = None,
        force: bool = False,
    ) -> WriteCompletion:
        return self._write(
            "service_action",
            f"{action} {service_type}",
            daemons.act,
            action,
            service_type,
            service_name,
            service_id,
            force,
        )

    def daemon_action(self, action: str, daemon_name: str, force: bool = False) -> WriteCompletion:
        kind, _, identifier = str(daemon_name).partition(".")
        return self._write("daemon_action", f"{action} {kind}", daemons.act, action, kind, None, identifier, force)

    def update_mons(self, num: int, hosts: Sequence[Any] | None = None) -> WriteCompletion:
        return self._write("update_mons", "place the monitors", services.resize, MON, num, hosts)

    def update_mgrs(self, num: int, hosts: Sequence[str] | None = None) -> WriteCompletion:
        return self._write("update_mgrs", "place the managers", services.resize, MGR, num, hosts)

    def add_stateless_service(self, service_type: str, spec: StatelessServiceSpec) -> WriteCompletion:
        return self._write(
            "add_stateless_service", f"add {service_type}", services.stateless, service_type, spec, exists=False
        )

    def update_stateless_service(self, service_type: str, spec: StatelessServiceSpec) -> WriteCompletion:
        return self._write(
            "update_stateless_service", f"update {service_type}", services.stateless, service_type, spec, exists=True
        )

    def remove_stateless_service(self, service_type: str, id_: str) -> WriteCompletion:
        return self._write(
            "remove_stateless_service", f"remove {service_type}", services.remove_stateless, service_type, id_
        )

    def add_stateful_service_rule(
        self, service_type: str, stateful_service_spec: DriveGroup | None, placement_spec: PlacementSpec | None = None
    ) -> WriteCompletion:
        return self._write(
            "add_stateful_service_rule",
            f"add a rule for {service_type}",
            documents.add_rule,
            service_type,
            stateful_service_spec,
            placement_spec,
        )

    def test_stateful_service_rule(
        self, service_type: str, stateful_service_spec: DriveGroup | None, placement_spec: PlacementSpec | None = None
    ) -> ReadCompletion:
        def test(access: SiteAccess, given: DriveGroup | None, placement: PlacementSpec | None) -> RulePreview:
            spec = documents.rule(draft := access.draft(), service_type, given, placement)
            return osds.preview(draft, spec) if spec.type == OSD else RulePreview(hosts=services.hosts_of(draft, spec))

        return self._read(test, stateful_service_spec, placement_spec)

    def remove_stateful_service_rule(self, service_type: str, id_: str) -> WriteCompletion:
        return self._write(
            "remove_stateful_service_rule", f"end the rule {id_}", documents.remove_rule, service_type, id_
        )

    def create_osds(self, drive_group: DriveGroup, all_hosts: Sequence[str] | None = None) -> WriteCompletion:
        return self._write("create_osds", "create OSDs", osds.create, drive_group, all_hosts)

    def replace_osds(self, drive_group: DriveGroup) -> WriteCompletion:
        return self._write("replace_osds", "replace OSDs", osds.create, drive_group, None, replacing=True)

    def remove_osds(
        self, osd_ids: Sequence[int | str], replace: bool = False, force: bool = False, zap: bool = False
    ) -> WriteCompletion:
        return self._write("remove_osds", "remove OSDs", removals.remove, osd_ids, replace, force, zap)

    def stop_remove_osds(self, osd_ids: Sequence[int | str]) -> WriteCompletion:
        return self._write("stop_remove_osds", "stop removing OSDs", removals.stop, osd_ids)

    def remove_osds_status(self) -> ReadCompletion:
        # Ceph's dashboard asks this every few seconds, so the hosts are looked at only while there is a removal.
        return LocalRead(
            lambda access: list(status.removals(access.draft().snapshot())) if access.orders[Removal] else []
        )

    def zap_device(self, host: str, path: str, identity: str | None = None) -> WriteCompletion:
        return self._write("zap_device", f"erase {host}:{path}", removals.zap, host, path, identity)

    def release_device(self, host: str, path: str, identity: str | None = None) -> WriteCompletion:
        return self._write("release_device", f"release {host}:{path}", removals.release, host, path, identity)

    def upgrade_available(self) -> ReadCompletion:
        return self._read_draft(upgrades.available)

    def upgrade_check(self, upgrade_spec: UpgradeSpec | str) -> ReadCompletion:
        return self._read(lambda access, target: upgrades.report(access.draft(), target), upgrade_spec)

    def upgrade_start(self, upgrade_spec: UpgradeSpec | str) -> WriteCompletion:
        return self._write("upgrade_start", "upgrade", upgrades.start, upgrade_spec)

    def upgrade_status(self) -> ReadCompletion:
        return LocalRead(
            lambda access: reports.upgrade(access.snapshot(access.draft()) if access.orders.upgrade else None)
        )

    def upgrade_pause(self) -> WriteCompletion:
        return self._write("upgrade_pause", "pause the upgrade", upgrades.pause)

    def upgrade_resume(self) -> WriteCompletion:
        return self._write("upgrade_resume", "resume the upgrade", upgrades.resume)

    def upgrade_stop(self) -> WriteCompletion:
        return self._write("upgrade_stop", "stop the upgrade", upgrades.stop)

    def pause(self) -> WriteCompletion:
        return self._write("pause", "pause the orchestrator", daemons.pause)

    def resume(self) -> WriteCompletion:
        return self._write("resume", "resume the orchestrator", daemons.resume)
