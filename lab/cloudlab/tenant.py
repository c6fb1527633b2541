"""A fake at the wire that keeps what it is given: neutron's resources, volumes, key pairs and quotas.

It refuses to delete what is in use, as neutron does, and knows little else. `tests/lab/cloud` has the real services.
"""

import itertools
import json
import re
import ssl
import threading
import time
import uuid
from typing import Any

from .fakes import FakeCloud, Request, Response

Raw = dict[str, Any]
_PATHS = ("networks", "subnets", "routers", "ports", "floatingips", "security-groups", "security-group-rules")
_INTERFACE = "network:router_interface"


def _refused(status: int, message: str) -> Response:
    return Response(status, {"error": {"message": message}})


class FakeTenant(FakeCloud):
    """`held` has each kind's JSON by id, under its path. `limits` has quotas such as `network` and `gigabytes`."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(tls)
        self.catalog["block-storage"] = f"/volume/v3/{self.PROJECT}"
        self.held: dict[str, dict[str, Raw]] = {path: {} for path in (*_PATHS, "volumes", "os-keypairs")}
        self.limits: dict[str, int] = {}
        self._numbers = itertools.count(2)
        self._turn = threading.RLock()
        self.add("networks", name="public", project_id="0" * 32, **{"router:external": True})

    @property
    def writes(self) -> list[Request]:
        return [it for it in self.requests if it.method not in ("GET", "HEAD") and "/auth/tokens" not in it.path]

    def named(self, path: str, name: str) -> Raw:
        (found,) = (raw for raw in self.held[path].values() if raw.get("name") == name)
        return found

    def inventory(self) -> list[tuple[str, str]]:
        """The project's own, by path and name, but for rules and routers' ports."""
        found = ((path, raw) for path, each in self.held.items() for raw in each.values() if "rule" not in path)
        own = ((path, raw) for path, raw in found if raw["project_id"] == self.PROJECT and not raw.get("device_id"))
        return sorted((path, raw.get("name", "")) for path, raw in own)

    def add(self, path: str, **given: Any) -> Raw:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        raw: Raw = {"id": str(uuid.uuid4()), "project_id": self.PROJECT, "status": "ACTIVE", "created_at": now}
        if path == "volumes":
            raw |= {"status": "available", "metadata": {}}
        elif path == "networks":
            raw |= {"mtu": 1500}
        elif path == "floatingips":
            raw |= {"floating_ip_address": f"192.0.2.{next(self._numbers)}", "port_details": {}}
        elif path == "ports":
            subnets = [it["id"] for it in self._where("subnets", network_id=given["network_id"])][:1]
            fixed = [{"subnet_id": it, "ip_address": f"10.0.0.{next(self._numbers)}"} for it in subnets]
            raw |= {"fixed_ips": fixed, "device_id": "", "device_owner": ""}
        elif path == "os-keypairs":
            raw["id"] = given["name"]
        self.held[path][raw["id"]] = raw | given
        for ethertype in ("IPv4", "IPv6") if path == "security-groups" else ():
            self.add("security-group-rules", security_group_id=raw["id"], direction="egress", ethertype=ethertype)
        return self.held[path][raw["id"]]

    def answer(self, request: Request) -> Response:
        found = re.fullmatch(r"/\w+/v[\d.]+(?:/f{32})?/([\w-]+)(?:/([^/]+))?(?:/(.+))?", request.path.rstrip("/"))
        if not found or request.headers.get("x-auth-token") not in self.tokens:
            return Response(404, {}) if request.path.startswith("/volume") and not found else super().answer(request)
        path, item, rest = found.groups()
        with self._turn:
            if "quota" in path:
                return self._quotas(request)
            if path not in self.held:
                return super().answer(request)
            return self._answer(request, path, None if item == "detail" else item, rest)

    def _answer(self, request: Request, path: str, item: str | None, rest: str | None) -> Response:
        many = path.removeprefix("os-").replace("-", "_")
        body = json.loads(request.body or "{}")
        if item is None and request.method == "GET":
            filters = {key: values for key, values in request.query.items() if key not in ("limit", "all_tenants")}
            raws = [raw for raw in self.held[path].values() if all(str(raw.get(k)) in v for k, v in filters.items())]
            return Response(200, {many: [self._shown(path, raw) for raw in raws]})
        if item is None:
            return Response(201, {many[:-1]: self._shown(path, self.add(path, **body[many[:-1]]))})
        if (raw := self.held[path].get(item)) is None:
            return _refused(404, "gone")
        if rest:
            return self._act(raw, rest, body)
        if request.method == "DELETE":
            return self._delete(path, raw)
        raw |= body.get(many[:-1], {})
        return Response(200, {many[:-1]: self._shown(path, raw)})

    def _where(self, path: str, **fields: Any) -> list[Raw]:
        return [raw for raw in self.held[path].values() if all(raw.get(key) == it for key, it in fields.items())]

    def _shown(self, path: str, raw: Raw) -> Raw:
        if path == "networks":
            return raw | {"subnets": [it["id"] for it in self._where("subnets", network_id=raw["id"])]}
        if path == "security-groups":
            return raw | {"security_group_rules": self._where("security-group-rules", security_group_id=raw["id"])}
        return dict(raw)

    def _ports_on(self, subnet: str) -> list[Raw]:
        return [it for it in self.held["ports"].values() if any(ip["subnet_id"] == subnet for ip in it["fixed_ips"])]

    def _act(self, raw: Raw, action: str, body: Raw) -> Response:
        if action == "add_router_interface":
            subnet = self.held["subnets"][body["subnet_id"]]
            fixed = [{"subnet_id": subnet["id"], "ip_address": "10.0.0.1"}]
            fields = {"device_id": raw["id"], "device_owner": _INTERFACE, "fixed_ips": fixed}
            self.add("ports", network_id=subnet["network_id"], **fields)
        elif action == "remove_router_interface":
            for port in (it for it in self._ports_on(body["subnet_id"]) if it["device_id"] == raw["id"]):
                del self.held["ports"][port["id"]]
        elif action == "action":
            raw["size"] = body["os-extend"]["new_size"]
        elif action == "metadata":
            raw["metadata"] = raw["metadata"] | body["metadata"]
        else:
            raw["metadata"].pop(action.removeprefix("metadata/"))
        return Response(200, {})

    def _delete(self, path: str, raw: Raw) -> Response:
        own = raw["id"]
        ports = self.held["ports"].values()
        if self._ports_on(own) or any(own in (it["network_id"], it["device_id"]) for it in ports):
            return _refused(409, "it has ports")
        if any(own in it.get("security_groups", ()) for it in ports):
            return _refused(409, "it is in use")
        del self.held[path][own]
        parts = (
            ("subnets", "network_id"),
            *(("security-group-rules", f"{it}_group_id") for it in ("security", "remote")),
        )
        for other, key in parts:
            self.held[other] = {name: it for name, it in self.held[other].items() if it.get(key) != own}
        return Response(204)

    def _quotas(self, request: Request) -> Response:
        def quota(name: str, used: int) -> Raw:
            return {"limit": self.limits.get(name, -1), "used": used}

        if request.method == "PUT":
            self.limits |= next(iter(json.loads(request.body).values()))
        if request.path.startswith("/network"):
            used = {path.replace("-", "_")[:-1]: len(self._where(path, project_id=self.PROJECT)) for path in _PATHS}
            return Response(200, {"quota": {name: quota(name, count) for name, count in used.items()}})
        sizes = [raw["size"] for raw in self.held["volumes"].values()]
        volumes = {"volumes": quota("volumes", len(sizes)), "gigabytes": quota("gigabytes", sum(sizes))}
        return Response(200, {"quota_set": volumes if request.path.startswith("/volume") else {}})
