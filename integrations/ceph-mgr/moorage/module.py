"""Ceph's orchestrator interface. The module keeps nothing, so any manager can take over at any time."""

from __future__ import annotations

import errno
import json
import threading
from contextlib import suppress
from typing import Any, ClassVar

from mgr_module import HandleCommandResult, MgrModule
from orchestrator import Orchestrator, OrchestratorError

from . import api, commands, records, releases
from .errors import is_refusal, unsupported, with_note
from .operations import operation, refusing_the_rest
from .specs import Json, document_of, keeping

_FORCE = "Ceph's --force never loses data, so it is not passed on; `moorage orch {} --force` can"


def _applied(spec: Any, document: Json | None) -> str:
    """The line that `ceph orch apply` prints for a spec."""
    if spec.service_type == "host":
        return f"Added host '{spec.hostname}'"
    if document:
        return f"Scheduled {spec.service_name()} update..."
    return f"Skipped {spec.service_name()} service spec. To change it, leave out --no-overwrite"


@refusing_the_rest
class Module(Orchestrator, MgrModule):
    CLICommand = releases.REGISTRY
    COMMANDS: ClassVar[list[Json]] = commands.declared()
    NOTIFY_TYPES: ClassVar[list[Any]] = []

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._ending = threading.Event()

    def serve(self) -> None:
        """Publish the server's URL in `ceph mgr services`, which is also how Moorage knows that this module runs."""
        while not self._ending.is_set():
            with suppress(OrchestratorError):
                self.set_uri(self._settings()["server"])
            self._ending.wait(5)

    def shutdown(self) -> None:
        self._ending.set()

    def handle_command(self, inbuf: str, cmd: Json) -> HandleCommandResult:
        return commands.run(self, cmd)

    def _settings(self) -> Json:
        try:
            return json.loads(self.get_store("server") or "")
        except ValueError:
            raise OrchestratorError("the module knows no server; run `moorage apply`", -errno.ENOENT) from None

    def _call(self, name: str, /, **arguments: Any) -> Any:
        return api.call(self._settings(), name, arguments)

    def _write(self, doing: str, name: str, /, **arguments: Any) -> str:
        self._call(name, **arguments)
        return f"Scheduled {doing}"

    def _unforced(self, force: bool, command: str, doing: str, name: str, /, **arguments: Any) -> str:
        if not force:
            return self._write(doing, name, **arguments)
        note = _FORCE.format(command)
        try:
            return f"{self._write(doing, name, **arguments)}\n{note}"
        except OrchestratorError as error:
            raise with_note(error, note) from None

    def available(self) -> tuple[bool, str, Json]:
        try:
            return True, "", {"paused": api.call(self._settings(), "get_status", {}, api.CONNECTING * 2)["paused"]}
        except OrchestratorError as error:
            return False, str(error), {}

    # Ceph drops what these two return, so they must raise.
    def pause(self) -> None:
        self._call("pause")

    def resume(self) -> None:
        self._call("resume")

    @operation
    def get_hosts(self) -> list[Any]:
        return list(map(records.host, self._call("get_hosts")))

    @operation
    def get_facts(self, hostname: str | None = None) -> list[Json]:
        """The hosts' facts. One that does not answer has only its name, as on an error the dashboard lists none."""
        try:
            return list(map(records.facts, self._call("get_facts", hostname=hostname)))
        except OrchestratorError:
            nodes = [node for node in self._call("get_hosts") if hostname in (None, node["name"])]
            if not nodes:
                raise
        return [{"hostname": hostname}] if hostname else [self._facts_of(node) for node in nodes]

    def _facts_of(self, node: Json) -> Json:
        with suppress(OrchestratorError):
            return records.facts(self._call("get_facts", hostname=node["name"])[0])
        return {"hostname": node["name"]}

    @operation
    def add_host(self, host_spec: Any) -> str:
        return self._apply([host_spec])[0]

    @operation
    def remove_host(self, host: str, force: bool = False, offline: bool = False, rm_crush_entry: bool = False) -> str:
        """Remove a host. Its CRUSH bucket always goes."""
        return self._write(f"removal of {host}", "remove_host", host=host, force=force and offline, offline=offline)

    @operation
    def drain_host(self, hostname: str, force: bool = False, zap_osd_devices: bool = False) -> str:
        arguments = {"hostname": hostname, "zap_osd_devices": zap_osd_devices}
        return self._unforced(force, "host drain", f"draining of {hostname}", "drain_host", **arguments)

    @operation
    def stop_drain_host(self, hostname: str) -> str:
        self._call("stop_drain_host", hostname=hostname)
        return f"Stopped draining {hostname}"

    @operation
    def update_host_addr(self, host: str, addr: str) -> str:
        self._call("update_host_addr", host=host, addr=addr)
        return f"Updated host '{host}' addr to '{addr}'"

    @operation
    def add_host_label(self, host: str, label: str) -> str:
        self._call("add_host_label", host=host, label=label)
        return f"Added label {label} to host {host}"

    @operation
    def remove_host_label(self, host: str, label: str, force: bool = False) -> str:
        """Remove a label. Ceph's --force is for the last `_admin`, and is not needed: monitors' hosts keep the key."""
        self._call("remove_host_label", host=host, label=label)
        return f"Removed label {label} from host {host}"

    @operation
    def host_ok_to_stop(self, hostname: str) -> str:
        return self._call("host_ok_to_stop", hostname=hostname)

    @operation
    def enter_host_maintenance(self, hostname: str, force: bool = False, yes_i_really_mean_it: bool = False) -> str:
        """Put a host in maintenance. As in Ceph, only the second flag overrules a loss of quorum or of service."""
        arguments = {"hostname": hostname, "force": force and yes_i_really_mean_it}
        doing = f"maintenance of {hostname}"
        force_ignored = force and not yes_i_really_mean_it
        return self._unforced(force_ignored, "host maintenance enter", doing, "enter_host_maintenance", **arguments)

    @operation
    def exit_host_maintenance(self, hostname: str) -> str:
        return self._write(f"the end of maintenance of {hostname}", "exit_host_maintenance", hostname=hostname)

    @operation
    def get_inventory(self, host_filter: Any = None, refresh: bool = False) -> list[Any]:
        only = {"nodes": host_filter.hosts or None, "labels": host_filter.labels or None} if host_filter else None
        return list(map(records.inventory, self._call("get_inventory", node_filter=only, refresh=refresh)))

    @operation
    def zap_device(self, host: str, path: str) -> str:
        return self._write(f"erasing of {host}:{path}", "zap_device", host=host, path=path)

    @operation
    def describe_service(
        self, service_type: str | None = None, service_name: str | None = None, refresh: bool = False
    ) -> list[Any]:
        return [
            records.service(row)
            for row in self._call("list_services", refresh=refresh)
            if (service_type or None) in (None, row["service_name"].partition(".")[0])
            and (service_name or None) in (None, row["service_name"])
        ]

    @operation
    def list_daemons(
        self,
        service_name: str | None = None,
        daemon_type: str | None = None,
        daemon_id: str | None = None,
        host: str | None = None,
        refresh: bool = False,
    ) -> list[Any]:
        rows = self._call("describe_service", service_type=daemon_type or None, node_name=host or None, refresh=refresh)
        return [
            records.daemon(row)
            for row in rows
            if (service_name or None) in (None, row["service_name"])
            and (daemon_id is None or str(daemon_id) == row["service_instance"])
        ]

    def _documents(self, specs: list[Any], no_overwrite: bool = False) -> list[Json | None]:
        """The specs as documents. None stands for a service that exists and is to be left as it is."""
        services = any(spec.service_type != "host" for spec in specs)
        rows = self._call("list_services") if services else []
        before = {row["service_name"]: row["document"] for row in rows}

        def document(spec: Any) -> Json | None:
            if spec.service_type == "host":
                return document_of(spec)
            old = before.get(spec.service_name())
            return None if old and no_overwrite else keeping(document_of(spec), old)

        return list(map(document, specs))

    def _apply(self, specs: list[Any], no_overwrite: bool = False) -> list[str]:
        # For --dry-run, Ceph calls `apply` with marked specs, and then `plan`. It marks no host.
        if any(getattr(spec, "preview_only", False) for spec in specs):
            return ["Nothing was stored, as a spec has preview_only"]
        documents = self._documents(specs, no_overwrite)
        if given := [document for document in documents if document]:
            self._call("apply", specs=given, source="`ceph orch apply`")
        return [_applied(spec, document) for spec, document in zip(specs, documents)]

    @operation
    def apply(self, specs: list[Any], no_overwrite: bool = False, continue_on_error: bool = False) -> list[str]:
        try:
            return self._apply(specs, no_overwrite)
        except OrchestratorError as error:
            if not (continue_on_error and is_refusal(error)):
                raise
        hosts_first = sorted(specs, key=lambda spec: spec.service_type != "host")
        return [self._attempt(spec, no_overwrite) for spec in hosts_first]

    def _attempt(self, spec: Any, no_overwrite: bool) -> str:
        try:
            return self._apply([spec], no_overwrite)[0]
        except OrchestratorError as error:
            if not is_refusal(error):
                raise
            name = spec.hostname if spec.service_type == "host" else spec.service_name()
            return f"Failed to apply {name}: {error}"

    @operation
    def apply_drivegroups(self, specs: list[Any]) -> list[str]:
        return self._apply(specs)

    @operation
    def _apply_one(self, spec: Any) -> str:
        return self._apply([spec])[0]

    apply_mon = apply_mgr = apply_mds = apply_rgw = apply_nfs = apply_iscsi = apply_crash = _apply_one

    @operation
    def apply_ingress(self, spec: Any) -> str:
        """Apply an ingress. Only `ceph nfs cluster create` calls this, once it has made the service behind it."""
        try:
            return self._apply([spec])[0]
        except OrchestratorError as error:
            note = f"{spec.backend_service} was made for it; remove that with `ceph nfs cluster rm`"
            raise with_note(error, note) from None

    @operation
    def plan(self, spec: list[Any]) -> list[Json]:
        """Preview specs. Despite its name, the argument holds all of a file's specs."""
        return self._previews(spec) if spec else []

    def _previews(self, specs: list[Any]) -> list[Json]:
        documents = self._documents(specs)
        if all(spec.service_type == "host" for spec in specs):
            raise unsupported("--dry-run of hosts alone", "Ceph does not pass that on, and they have been added")
        plan = self._call("plan", specs=documents)
        previews = [{"warning": f"Nothing was stored. Moorage would do:{records.plan_text(plan)}"}]
        for spec, document in zip(specs, documents):
            if spec.service_type == "osd":
                previews.append(records.osd_preview(spec, self._chosen(document)))
            elif spec.service_type != "host":
                previews.append(records.service_preview(spec, plan))
        return previews

    def _chosen(self, document: Json | None) -> list[Json]:
        try:
            return self._call("test_stateful_service_rule", service_type="osd", stateful_service_spec=document)["osds"]
        except OrchestratorError as error:
            # It names a host that the same file adds. The plan has its disks all the same.
            if not is_refusal(error):
                raise
            return []

    @operation
    def remove_service(self, service_name: str, force: bool = False) -> str:
        """Remove a service. Ceph's --force is for an OSD spec that has OSDs, and is not needed: they stay."""
        # `ceph nfs cluster rm` removes an ingress whether or not there is one.
        if service_name.startswith("ingress.") and not self._has_service(service_name):
            return f"There is no service {service_name}"
        return self._write(f"removal of {service_name}", "remove_service", service_name=service_name)

    def _has_service(self, name: str) -> bool:
        return any(row["service_name"] == name for row in self._call("list_services"))

    @operation
    def set_unmanaged(self, service_name: str, value: bool) -> str:
        self._call("set_unmanaged", service_name=service_name, value=value)
        return f"Set unmanaged to {value} for service {service_name}"

    @operation
    def service_action(self, action: str, service_name: str) -> list[str]:
        kind, _, identifier = service_name.partition(".")
        names = self._call("service_action", action=action, service_type=kind, service_name=identifier or kind)
        return [f"Scheduled to {action} {name}" for name in names]

    @operation
    def daemon_action(self, action: str, daemon_name: str, force: bool = False) -> str:
        arguments = {"action": action, "daemon_name": daemon_name, "force": force}
        return self._write(f"to {action} {daemon_name}", "daemon_action", **arguments)

    @operation
    def add_daemon(self, spec: Any) -> list[str]:
        raise unsupported("adding a single daemon other than an OSD", "place the service with `ceph orch apply`")

    @operation
    def remove_daemons(self, names: list[str]) -> list[str]:
        raise unsupported("removing a single daemon", "change the placement, or use `ceph orch osd rm`")

    @operation
    def create_osds(self, drive_group: Any) -> str:
        disks = self._call("create_osds", drive_group=document_of(drive_group))
        return f"Scheduled OSDs on {', '.join(disks)}" if disks else "These disks have their OSDs already"

    @operation
    def remove_osds(
        self,
        osd_ids: list[str],
        replace: bool = False,
        force: bool = False,
        zap: bool = False,
        no_destroy: bool = False,
    ) -> str:
        if no_destroy and zap:
            raise unsupported("--no-destroy", "leave it out, or --zap")
        arguments = {"osd_ids": list(osd_ids), "replace": replace, "zap": zap}
        return self._unforced(force, "osd rm", "OSD(s) for removal", "remove_osds", **arguments)

    @operation
    def stop_remove_osds(self, osd_ids: list[str]) -> str:
        self._call("stop_remove_osds", osd_ids=list(osd_ids))
        return "Stopped OSD(s) removal"

    @operation
    def remove_osds_status(self) -> list[Any]:
        return list(map(records.removal, self._call("remove_osds_status")))

    @operation
    def upgrade_ls(self) -> Json:
        return {"versions": self._call("upgrade_available")}

    @operation
    def upgrade_check(self, version: str | None) -> str:
        return json.dumps(self._call("upgrade_check", upgrade_spec=version or ""), indent=4)

    @operation
    def upgrade_start(self, version: str | None) -> str:
        return self._write(f"the upgrade to {version}", "upgrade_start", upgrade_spec=version or "")

    @operation
    def upgrade_status(self) -> Any:
        return records.upgrade(self._call("upgrade_status"))

    @operation
    def upgrade_pause(self) -> str:
        return self._write("a pause of the upgrade", "upgrade_pause")

    @operation
    def upgrade_resume(self) -> str:
        return self._write("to resume the upgrade", "upgrade_resume")

    @operation
    def upgrade_stop(self) -> str:
        return self._write("to stop the upgrade", "upgrade_stop")
