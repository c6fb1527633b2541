"""What a hypervisor would be told of the cloud lab's servers."""

import base64
import gzip
from collections.abc import Collection
from typing import Any, NamedTuple

from cloudlab.contents import Admin
from cloudlab.places import ADDRESS

_NOVA, _NEUTRON = f"http://{ADDRESS}:8774/v2.1", f"http://{ADDRESS}:9696/v2.0"
_GLANCE, _CINDER = f"http://{ADDRESS}:9292/v2", f"http://{ADDRESS}:8776/v3"


class Server(NamedTuple):
    id: str
    name: str
    on: bool
    fixed_ip: str
    floating_ips: frozenset[str]
    volumes: tuple[str, ...]
    raw: dict[str, Any]


class Operator:
    def __init__(self) -> None:
        self._admin = Admin()
        self._admin.headers["X-OpenStack-Nova-API-Version"] = "2.47"
        self._booted_from: dict[str, tuple[str, str]] = {}
        """By server, its boot volume and the image that this was made from."""

    def external_ranges(self) -> set[str]:
        external = [it["id"] for it in self._admin("GET", f"{_NEUTRON}/networks?router:external=true")["networks"]]
        return {
            it["cidr"] for it in self._admin("GET", f"{_NEUTRON}/subnets")["subnets"] if it["network_id"] in external
        }

    def images(self, names: Collection[str]) -> dict[str, str]:
        images = self._admin("GET", f"{_GLANCE}/images?visibility=public&owner={self._admin.project}")["images"]
        return {image["name"]: image["id"] for image in images if image["name"] in names}

    def offer_images(self, names: Collection[str]) -> None:
        for name in set(names) - self.images(names).keys():
            form = {"disk_format": "raw", "container_format": "bare", "visibility": "public"}
            made = self._admin("POST", f"{_GLANCE}/images", name=name, **form)
            self._admin.upload(f"{_GLANCE}/images/{made['id']}/file", bytes(4096))

    def withdraw_images(self, names: Collection[str]) -> None:
        for image in self.images(names).values():
            self._admin("DELETE", f"{_GLANCE}/images/{image}")

    def servers(self, images: Collection[str]) -> dict[str, Server]:
        """Those that have been built from one of these images."""
        listed = self._admin("GET", f"{_NOVA}/servers/detail?all_tenants=1")["servers"]
        built = [it for it in listed if it["OS-SRV-USG:launched_at"] and self._image_of(it) in images]
        floating = self._admin("GET", f"{_NEUTRON}/floatingips")["floatingips"] if built else []
        return {raw["id"]: _server(raw, floating, self._booted_from.get(raw["id"], ())) for raw in built}

    def _image_of(self, raw: dict[str, Any]) -> str:
        if raw["image"]:
            return str(raw["image"]["id"])
        if raw["id"] not in self._booted_from:
            volumes = (self._volume(it["id"]) for it in raw["os-extended-volumes:volumes_attached"])
            made_from = {
                it["id"]: it["volume_image_metadata"]["image_id"] for it in volumes if it["bootable"] == "true"
            }
            self._booted_from[raw["id"]] = next(iter(made_from.items()), ("", ""))
        return self._booted_from[raw["id"]][1]

    def _volume(self, volume: str) -> dict[str, Any]:
        return dict(self._admin("GET", f"{_CINDER}/{self._admin.project}/volumes/{volume}")["volume"])

    def volume_size(self, volume: str) -> int:
        return int(self._volume(volume)["size"])

    def subnet(self, server: Server) -> str:
        ports = self._admin("GET", f"{_NEUTRON}/ports?device_id={server.id}")["ports"]
        (subnet,) = (
            it["subnet_id"] for port in ports for it in port["fixed_ips"] if it["ip_address"] == server.fixed_ip
        )
        return str(self._admin("GET", f"{_NEUTRON}/subnets/{subnet}")["subnet"]["cidr"])

    def seed(self, server: Server) -> dict[str, Any]:
        """Its metadata and its user data."""
        keys, name = [], server.raw["key_name"]
        if name:
            pair = self._admin("GET", f"{_NOVA}/os-keypairs/{name}?user_id={server.raw['user_id']}")
            keys = [pair["keypair"]["public_key"]]
        data = base64.b64decode(server.raw["OS-EXT-SRV-ATTR:user_data"] or "")
        meta = {"instance-id": server.id, "local-hostname": server.raw["OS-EXT-SRV-ATTR:hostname"], "public-keys": keys}
        return {"meta": meta, "user": (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()}


def _server(raw: dict[str, Any], floating: list[dict[str, Any]], boot: Collection[str]) -> Server:
    addresses = (it for each in raw["addresses"].values() for it in each)
    fixed = next((it["addr"] for it in addresses if it["version"] == 4 and it["OS-EXT-IPS:type"] == "fixed"), "")
    own = (it["floating_ip_address"] for it in floating if (it["port_details"] or {}).get("device_id") == raw["id"])
    volumes = tuple(it["id"] for it in raw["os-extended-volumes:volumes_attached"] if it["id"] not in boot)
    return Server(
        raw["id"], raw["name"], raw["status"] not in ("SHUTOFF", "RESIZE"), fixed, frozenset(own), volumes, raw
    )
