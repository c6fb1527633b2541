"""Ceph's orchestrator interface. The module keeps nothing, so any manager can take over at any time.

Signatures grow between releases. An argument that is unknown here fails the call, and is never ignored.
"""

from __future__ import annotations

import errno
import json
import threading
from contextlib import suppress
from typing import Any, ClassVar

from mgr_module import MgrModule
from orchestrator import CLICommandMeta, Orchestrator, OrchestratorError, handle_orch_error

from . import api, records
from .specs import Json, document_of, keeping

_FORCE = "Ceph's --force never loses data, so it is not passed on; `moorage orch {} --force` can"


def _unsupported(what: str, cure: str) -> OrchestratorError:
    return OrchestratorError(f"Moorage does not support {what}; {cure}", -errno.EOPNOTSUPP)


def _refuse_options(cure: str, **options: Any) -> None:
    for name in (name for name, value in options.items() if value):
        raise _unsupported(f"--{name.replace('_', '-')}", cure)


class Module(Orchestrator, MgrModule, metaclass=CLICommandMeta):
    NOTIFY_TYPES: ClassVar[list[Any]] = []

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._ending = threading.Event()

    def serve(self) -> None:
        """`ceph mgr services` shows the server, which is also how Moorage knows that this module runs."""
        while not self._ending.is_set():
            with suppress(OrchestratorError):
                self.set_uri(self._settings()["server"])
            self._ending.wait(5)

    def shutdown(self) -> None:
        self._ending.set()

    def _settings(self) -> Json:
        try:
            return json.loads(self.get_store("server") or "")
        except ValueError:
            raise OrchestratorError("the module knows no server; run `moorage apply`", -errno.ENOENT) from None

    def _call(self, operation: str, /, **arguments: Any) -> Any:
        return api.call(self._settings(), operation, arguments)

    def _write(self, doing: str, operation: str, /, **arguments: Any) -> str:
        self._call(operation, **arguments)
        return f"Scheduled {doing}"

    def _unforced(self, force: bool, command: str, doing: str, operation: str, /, **arguments: Any) -> str:
        note = f"\n{_FORCE.format(command)}" if force else ""
        try:
            return self._write(doing, operation, **arguments) + note
        except OrchestratorError as error:
            raise OrchestratorError(f"{error}{note}", error.errno) from None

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

    @handle_orch_error
    def get_hosts(self) -> list[Any]:
        return list(map(records.host, self._call("get_hosts")))

    @handle_orch_error
    def get_facts(self, hostname: str | None = None) -> list[Json]:
        return list(map(records.facts, self._call("get_facts", hostname=hostname)))

    @handle_orch_error
    def add_host(self, host_spec: Any) -> str:
        return self._apply([host_spec])[0]

    @handle_orch_error
    def remove_host(self, host: str, force: bool = False, offline: bool = False, rm_crush_entry: bool = False) -> str:
        """Its CRUSH bucket always goes."""
        return self._write(f"removal of {host}", "remove_host", host=host, force=force and offline, offline=offline)

    @handle_orch_error
    def drain_host(
        self, hostname: str, force: bool = False, keep_conf_keyring: bool = False, zap_osd_devices: bool = False
    ) -> str:
        _refuse_options("give the host the label _admin instead", keep_conf_keyring=keep_conf_keyring)
        arguments = {"hostname": hostname, "zap_osd_devices": zap_osd_devices}
        return self._unforced(force, "host drain", f"draining of {hostname}", "drain_host", **arguments)

    @handle_orch_error
    def update_host_addr(self, host: str, addr: str) -> str:
        self._call("update_host_addr", host=host, addr=addr)
        return f"Updated host '{host}' addr to '{addr}'"

    @handle_orch_error
    def add_host_label(self, host: str, label: str) -> str:
        self._call("add_host_label", host=host, label=label)
        return f"Added label {label} to host {host}"

    @handle_orch_error
    def remove_host_label(self, host: str, label: str, force: bool = False) -> str:
        self._call("remove_host_label", host=host, label=label)
        return f"Removed label {label} from host {host}"

    @handle_orch_error
    def host_ok_to_stop(self, hostname: str) -> str:
        return self._call("host_ok_to_stop", hostname=hostname)

    @handle_orch_error
    def enter_host_maintenance(self, hostname: str, force: bool = False, yes_i_really_mean_it: bool = False) -> str:
        """In Ceph, only the second flag overrules a loss of quorum or of service."""
        arguments = {"hostname": hostname, "force": force and yes_i_really_mean_it}
        doing, unheard = f"maintenance of {hostname}", force and not yes_i_really_mean_it
        return self._unforced(unheard, "host maintenance enter", doing, "enter_host_maintenance", **arguments)

    @handle_orch_error
    def exit_host_maintenance(self, hostname: str) -> str:
        return self._write(f"the end of maintenance of {hostname}", "exit_host_maintenance", hostname=hostname)

    @handle_orch_error
    def get_inventory(self, host_filter: Any = None, refresh: bool = False) -> list[Any]:
        only = {"nodes": host_filter.hosts or None, "labels": host_filter.labels or None} if host_filter else None
        return list(map(records.inventory, self._call("get_inventory", node_filter=only, refresh=refresh)))

    @handle_orch_error
    def zap_device(self, host: str, path: str) -> str:
        return self._write(f"erasing of {host}:{path}", "zap_device", host=host, path=path)

    @handle_orch_error
    def describe_service(
        self, service_type: str | None = None, service_name: str | None = None, refresh: bool = False
    ) -> list[Any]:
        return [
            records.service(row)
            for row in self._call("list_services", refresh=refresh)
            if (service_type or None) in (None, row["service_name"].partition(".")[0])
            and (service_name or None) in (None, row["service_name"])
        ]

    @handle_orch_error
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
        """None stands for a service that exists and is to be left as it is."""
        services = any(spec.service_type != "host" for spec in specs)
        before = {row["service_name"]: row["document"] for row in (self._call("list_services") if services else ())}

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
        return [
            f"Added host '{spec.hostname}'"
            if spec.service_type == "host"
            else f"Scheduled {spec.service_name()} update..."
            if document
            else f"Skipped {spec.service_name()} service spec. To change it, leave out --no-overwrite"
            for spec, document in zip(specs, documents)
        ]

    @handle_orch_error
    def apply(self, specs: list[Any], no_overwrite: bool = False) -> list[str]:
        return self._apply(specs, no_overwrite)

    @handle_orch_error
    def apply_drivegroups(self, specs: list[Any]) -> list[str]:
        return self._apply(specs)

    @handle_orch_error
    def _apply_one(self, spec: Any) -> str:
        return self._apply([spec])[0]

    apply_mon = apply_mgr = apply_mds = apply_rgw = apply_nfs = apply_iscsi = apply_crash = _apply_one

    @handle_orch_error
    def apply_ingress(self, spec: Any) -> str:
        raise _unsupported("ingress", f"remove {spec.backend_service}, which was made for it, and do without")

    @handle_orch_error
    def plan(self, specs: list[Any]) -> list[Json]:
        documents = self._documents(specs)
        if all(spec.service_type == "host" for spec in specs):
            raise _unsupported("--dry-run of hosts alone", "Ceph does not pass that on, and they have been added")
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
            if error.errno != -errno.EINVAL:
                raise
            return []

    @handle_orch_error
    def remove_service(self, service_name: str, force: bool = False) -> str:
        # `ceph nfs cluster rm` removes an ingress whether or not there is one.
        if service_name.startswith("ingress."):
            return f"There is no service {service_name}"
        return self._write(f"removal of {service_name}", "remove_service", service_name=service_name)

    @handle_orch_error
    def set_unmanaged(self, service_name: str, value: bool) -> str:
        self._call("set_unmanaged", service_name=service_name, value=value)
        return f"Set unmanaged to {value} for service {service_name}"

    @handle_orch_error
    def service_action(self, action: str, service_name: str) -> list[str]:
        kind, _, identifier = service_name.partition(".")
        names = self._call("service_action", action=action, service_type=kind, service_name=identifier or kind)
        return [f"Scheduled to {action} {name}" for name in names]

    @handle_orch_error
    def daemon_action(self, action: str, daemon_name: str, image: str | None = None) -> str:
        _refuse_options("Ceph runs from packages", image=image)
        return self._write(f"to {action} {daemon_name}", "daemon_action", action=action, daemon_name=daemon_name)

    @handle_orch_error
    def add_daemon(self, spec: Any) -> list[str]:
        raise _unsupported("adding a single daemon other than an OSD", "place the service with `ceph orch apply`")

    @handle_orch_error
    def remove_daemons(self, names: list[str]) -> list[str]:
        raise _unsupported("removing a single daemon", "change the placement, or use `ceph orch osd rm`")

    @handle_orch_error
    def create_osds(self, drive_group: Any) -> str:
        disks = self._call("create_osds", drive_group=document_of(drive_group))
        return f"Scheduled OSDs on {', '.join(disks)}" if disks else "These disks have their OSDs already"

    @handle_orch_error
    def remove_osds(
        self,
        osd_ids: list[str],
        replace: bool = False,
        force: bool = False,
        zap: bool = False,
        no_destroy: bool = False,
    ) -> str:
        _refuse_options("leave it out, or --zap", no_destroy=no_destroy and zap)
        arguments = {"osd_ids": list(osd_ids), "replace": replace, "zap": zap}
        return self._unforced(force, "osd rm", "OSD(s) for removal", "remove_osds", **arguments)

    @handle_orch_error
    def stop_remove_osds(self, osd_ids: list[str]) -> str:
        self._call("stop_remove_osds", osd_ids=list(osd_ids))
        return "Stopped OSD(s) removal"

    @handle_orch_error
    def remove_osds_status(self) -> list[Any]:
        return list(map(records.Removal, self._call("remove_osds_status")))

    @handle_orch_error
    def upgrade_ls(self, image: str | None, tags: bool, show_all_versions: bool = False) -> Json:
        _refuse_options("Ceph runs from packages", image=image, tags=tags)
        return {"versions": self._call("upgrade_available")}

    @handle_orch_error
    def upgrade_check(self, image: str | None, version: str | None) -> str:
        _refuse_options("give --ceph-version, as Ceph runs from packages", image=image)
        return json.dumps(self._call("upgrade_check", upgrade_spec=version or ""), indent=4)

    @handle_orch_error
    def upgrade_start(
        self,
        image: str | None,
        version: str | None,
        daemon_types: list[str] | None = None,
        hosts: str | None = None,
        services: list[str] | None = None,
        limit: int | None = None,
    ) -> str:
        _refuse_options("give --ceph-version, as Ceph runs from packages", image=image)
        narrowing = {"daemon_types": daemon_types, "hosts": hosts, "services": services, "limit": limit is not None}
        _refuse_options("an upgrade takes every daemon, and can be paused", **narrowing)
        return self._write(f"the upgrade to {version}", "upgrade_start", upgrade_spec=version or "")

    @handle_orch_error
    def upgrade_status(self) -> Any:
        return records.upgrade(self._call("upgrade_status"))

    @handle_orch_error
    def upgrade_pause(self) -> str:
        return self._write("a pause of the upgrade", "upgrade_pause")

    @handle_orch_error
    def upgrade_resume(self) -> str:
        return self._write("to resume the upgrade", "upgrade_resume")

    @handle_orch_error
    def upgrade_stop(self) -> str:
        return self._write("to stop the upgrade", "upgrade_stop")
