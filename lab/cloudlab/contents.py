"""What the lab's operator sets up through the API: the catalog, projects, flavors and the external network."""

import json
import urllib.error
import urllib.request
from collections.abc import Collection, Iterable
from typing import Any

from .places import ADDRESS, EXTERNAL, KEYSTONE, PASSWORD, LabError
from .services import Service

PROJECTS = ("demo", "other")
_FLAVORS = {"tiny": (64, 1, 1), "small": (2048, 1, 10), "medium": (4096, 2, 20)}
_NOVA, _NEUTRON, _CINDER = f"http://{ADDRESS}:8774/v2.1", f"http://{ADDRESS}:9696/v2.0", f"http://{ADDRESS}:8776/v3"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def answers(service: Service) -> bool:
    try:
        _direct.open(f"http://{ADDRESS}:{service.port}/", timeout=5).close()
    except urllib.error.HTTPError as error:
        return error.code < 500
    except OSError:
        return False
    return True


class Admin:
    """The operator's client. It shares no code with the library under test."""

    def __init__(self) -> None:
        self.headers = {"Content-Type": "application/json", "Accept": "application/json"}
        named = {"name": "admin", "domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": {**named, "password": PASSWORD}}}
        token = self("POST", f"{KEYSTONE}/auth/tokens", auth={"identity": identity, "scope": {"project": named}})
        self.project, self.user = (token["token"][key]["id"] for key in ("project", "user"))

    def __call__(self, method: str, url: str, /, **body: Any) -> Any:
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, self.headers, method=method)
        try:
            with _direct.open(request, timeout=120) as reply:
                if token := reply.headers["X-Subject-Token"]:
                    self.headers["X-Auth-Token"] = token
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise LabError(f"{method} {url}: {error.code} {error.read().decode()[:500]}") from None

    def upload(self, url: str, data: bytes) -> None:
        headers = self.headers | {"Content-Type": "application/octet-stream"}
        _direct.open(urllib.request.Request(url, data, headers, method="PUT"), timeout=120).close()

    def make(self, base: str, kind: str, /, **fields: Any) -> str:
        return str(self("POST", f"{base}/{kind}s", **{kind: fields})[kind]["id"])

    def ids(self, kind: str) -> dict[str, str]:
        return {item["name"]: item["id"] for item in self("GET", f"{KEYSTONE}/{kind}s")[f"{kind}s"]}


def register(admin: Admin, services: Iterable[Service]) -> None:
    for service in services:
        if service.name != "keystone":
            entry = admin.make(KEYSTONE, "service", type=service.type, name=service.name)
            for interface in ("public", "internal"):
                where = {"interface": interface, "region_id": "RegionOne", "url": service.url}
                admin.make(KEYSTONE, "endpoint", service_id=entry, **where)
    roles = admin.ids("role")
    if "service" in roles:
        admin("PUT", f"{KEYSTONE}/projects/{admin.project}/users/{admin.user}/roles/{roles['service']}")
    for name in PROJECTS:
        project = admin.make(KEYSTONE, "project", name=name, domain_id="default")
        user = admin.make(KEYSTONE, "user", name=name, password=PASSWORD, domain_id="default")
        admin("PUT", f"{KEYSTONE}/projects/{project}/users/{user}/roles/{roles['member']}")


def furnish(admin: Admin, more: bool) -> None:
    _flavors(admin, disks=True)
    public = admin.make(_NEUTRON, "network", name="public", **{"router:external": True})
    admin.make(_NEUTRON, "subnet", network_id=public, ip_version=4, cidr=EXTERNAL, enable_dhcp=False)
    demo = {"project_id": admin.ids("project")["demo"]}
    private = admin.make(_NEUTRON, "network", name="private", **demo)
    subnet = admin.make(
        _NEUTRON, "subnet", name="private", network_id=private, ip_version=4, cidr="10.9.0.0/22", **demo
    )
    router = admin.make(_NEUTRON, "router", name="private", external_gateway_info={"network_id": public}, **demo)
    admin("PUT", f"{_NEUTRON}/routers/{router}/add_router_interface", subnet_id=subnet)
    if more:
        share_type = {"name": "default", "extra_specs": {"driver_handles_share_servers": "False"}}
        admin("POST", f"http://{ADDRESS}:8786/v2/types", share_type=share_type)


def has_hypervisor(admin: Admin) -> bool:
    providers = admin("GET", f"http://{ADDRESS}:8778/resource_providers")["resource_providers"]
    return any(provider["generation"] for provider in providers)


def has_storage(admin: Admin) -> bool:
    services = admin("GET", f"{_CINDER}/{admin.project}/os-services")["services"]
    started = sum(service["state"] == "up" for service in services) == 3
    return started and bool(admin("GET", f"{_CINDER}/{admin.project}/scheduler-stats/get_pools")["pools"])


def _flavors(admin: Admin, *, disks: bool, replace: bool = False) -> None:
    for number, (name, (ram, vcpus, disk)) in enumerate(_FLAVORS.items(), 1):
        if replace:
            admin("DELETE", f"{_NOVA}/flavors/{number}")
        admin.make(_NOVA, "flavor", id=str(number), name=name, ram=ram, vcpus=vcpus, disk=disk if disks else 0)


def switch(admin: Admin, before: Collection[str], after: Collection[str]) -> None:
    """Switch the variants that are a matter of data, not of configuration."""
    changed = set(before) ^ set(after)
    if "volume-flavors" in changed:
        _flavors(admin, disks="volume-flavors" not in after, replace=True)
    if "no-neutron" in changed:
        query = f"service_id={admin.ids('service')['neutron']}&interface=public"
        (endpoint,) = admin("GET", f"{KEYSTONE}/endpoints?{query}")["endpoints"]
        admin("PATCH", f"{KEYSTONE}/endpoints/{endpoint['id']}", endpoint={"enabled": "no-neutron" not in after})
    if "tight-quotas" in changed:
        demo = admin.ids("project")["demo"]
        for url, body in (
            (f"{_NOVA}/os-quota-sets/{demo}", {"quota_set": {"instances": 1}}),
            (f"{_CINDER}/{admin.project}/os-quota-sets/{demo}", {"quota_set": {"volumes": 1}}),
            (f"{_NEUTRON}/quotas/{demo}", {"quota": {"floatingip": 1}}),
        ):
            admin("PUT", url, **body) if "tight-quotas" in after else admin("DELETE", url)
