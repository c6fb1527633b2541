from __future__ import annotations

DOCUMENTATION = r"""
module: server
short_description: Boot, change or delete a server
description:
  - Of a server that exists, the description, metadata, security groups and address change, and missing volumes are
    attached. Another flavor resizes it, which restarts it. Another image, key, zone, server group or user data is an
    error, and so is a network or port that it lacks.
  - If a boot fails, nothing of it is left.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  image: {description: The image that it boots from., type: str}
  flavor: {description: Its flavor., type: str}
  flavor_ram: {description: "In place of a flavor, the least memory in MiB.", type: int}
  key_name: {description: The key pair whose public key it gets., type: str}
  userdata: {description: What cloud-init is given., type: str}
  config_drive: {description: Whether it gets its metadata on a disk., type: bool}
  metadata:
    description: All of its metadata. A mapping, or C(KEY=VALUE) with commas between.
    type: raw
    aliases: [meta]
  availability_zone: {description: Its zone., type: str}
  network: {description: Its network. The default is the project's only one., type: str}
  nics:
    description: Several networks and then ports. Each has C(net-id) or C(net-name), perhaps with C(fixed_ip), or has
      C(port-id) or C(port-name).
    type: list
    elements: raw
  security_groups:
    description: All of its security groups. An empty list leaves them as they are.
    type: list
    elements: str
  scheduler_hints:
    description: Where it is placed when it is made. C(group) is a server group's name or id.
    type: dict
  boot_from_volume:
    description: Boot from a new volume that is made from the image. With a flavor that has no disk that happens anyway,
      and the volume goes with the server.
    type: bool
    default: false
  volume_size:
    description: That volume's size in GiB. The default is 10, or what the image or the flavor needs.
    type: int
  terminate_volume:
    description: Whether the volume of C(boot_from_volume) goes with the server.
    type: bool
    default: false
  boot_volume: {description: "In place of an image, a volume that exists.", type: str, aliases: [root_volume]}
  volumes: {description: Volumes to attach. None is detached by omission., type: list, elements: str}
  auto_ip:
    description: Give it a floating IP unless it has a public address. This is the default on a cloud that has a pool.
    type: bool
    aliases: [auto_floating_ip, public_ip]
  floating_ips: {description: The one floating IP that it is to have., type: list, elements: str}
  floating_ip_pools: {description: The one pool that its floating IP comes from., type: list, elements: str}
  reuse_ips: {description: Take a free address of the project's before allocating one., type: bool, default: true}
  delete_ips:
    description: Release its floating IPs when it is deleted, or when C(auto_ip) is false.
    type: bool
    default: false
    aliases: [delete_fip]
  tags: {description: All of its tags., type: list, elements: str}
  flavor_include: {description: "With C(flavor_ram), a part of the flavor's name.", type: str}
  image_exclude: {description: Text that C(image) must not hold., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.server:
    name: web1
    image: debian-12
    flavor_ram: 2048
    key_name: ops
    network: web
    security_groups: [web]
- moorage.moorage.server: {name: web1, state: absent, delete_ips: true}
"""

RETURN = r"""
server: {description: Its record., type: dict, returned: unless it is absent}
"""

import contextlib
from typing import Any

from ..module_utils.cloud import CloudError, Data, Further, NotFound, NotOffered, Refused, Resource, Result, pairs

_NIC_KEYS = {
    "net-id": "network", "net-name": "network", "port-id": "port", "port-name": "port", "fixed_ip": "ip",
    "v4-fixed-ip": "ip", "v6-fixed-ip": "ip",
}  # fmt: skip


def _interfaces(nics: list[Any]) -> Data:
    entries: list[Data] = []
    for nic in nics:
        # In the text form, each pair is an interface.
        entries += [pairs("nics", each) for each in nic.split(",")] if isinstance(nic, str) else [pairs("nics", nic)]
    networks, ports = [], []
    for entry in entries:
        for key in entry.keys() - _NIC_KEYS.keys():
            raise Refused(f"nics.{key}", f"give {', '.join(_NIC_KEYS)}")
        nic = {_NIC_KEYS[key]: value for key, value in entry.items()}
        if nic.keys() == {"port"}:
            ports.append(nic["port"])
        elif ports or "port" in nic:
            raise Refused("nics", "list the networks first, and then each port alone")
        else:
            networks.append(nic)
    return {"networks": networks, "ports": ports}


def _disk(options: Data) -> Data:
    new, size, goes = (options.pop(name, None) for name in ("boot_from_volume", "volume_size", "terminate_volume"))
    if "boot_volume" in options:
        if goes:
            raise Refused("terminate_volume", "a volume that was there before its server is never deleted with it")
        return {}
    return {"boot_volume": size or True, "keep_boot_volume": not goes} if new else {}


def _one(options: Data, name: str) -> str | None:
    if len(listed := options.pop(name, [])) > 1:
        raise Refused(name, "give one, and add others with the floating_ip module")
    return next(iter(listed), None)


class ServerModule(Resource):
    collection = "servers"
    returns = "server"
    whole = "metadata"
    renamed = {"userdata": "user_data", "reuse_ips": "reuse_ip"}
    hidden = "userdata"
    exclusive = ("flavor flavor_ram", "network nics", "image boot_volume", "floating_ips floating_ip_pools")

    def find(self) -> Any:
        return self.items.match(self.name)

    def fields(self, options: Data) -> Data:
        options |= _disk(options) | self._address(options)
        options |= _interfaces(
            [{"net-name": options.pop("network")}] if "network" in options else options.pop("nics", [])
        )
        options["networks"] = [
            nic | {"network": self.network(nic["network"])} if "network" in nic else nic for nic in options["networks"]
        ]
        part = options.pop("flavor_include", "")
        if "flavor_ram" in options:
            options["flavor"] = self._flavor(options.pop("flavor_ram"), part)
        if (unwanted := options.pop("image_exclude", "")) and unwanted in options.get("image", ""):
            raise Refused("image_exclude", f"it rules out the image '{options['image']}'")
        if "metadata" in options:
            options["metadata"] = pairs("metadata", options["metadata"])
        options["server_group"] = options.pop("scheduler_hints", {}).get("group")
        return super().fields({name: value for name, value in options.items() if value != [] or name == "tags"})

    def _flavor(self, ram: int, part: str) -> Any:
        if not part:
            return {"ram": ram}
        if (server := self.find()) and part in server.flavor and server.ram >= ram:
            return server.flavor
        fitting = [each for each in self.cloud.flavors.list(disabled=False) if part in each.name and each.ram >= ram]
        if not fitting:
            raise NotFound(f"no flavor with '{part}' in its name has {ram} MiB")
        return min(fitting, key=lambda each: (each.ram, each.vcpus, each.disk, each.name))

    def further(self) -> Further:
        hints = {name: value for name, value in self.options.get("scheduler_hints", {}).items() if name != "group"}
        return Further(beside={"os:scheduler_hints": hints} if hints else {})

    def _address(self, options: Data) -> Data:
        auto, drop = options.pop("auto_ip", None), options.pop("delete_ips")
        chosen, pool = _one(options, "floating_ips"), _one(options, "floating_ip_pools")
        if chosen or pool:
            return {"public_ip": chosen or True, "ip_pool": pool}
        if auto is None:
            with contextlib.suppress(NotOffered):
                auto = bool(self.cloud.floating_ips.pools()) or None
        return {"public_ip": auto if auto or drop else None}

    def ensure(self, fields: Data) -> list[Result]:
        dropped = self._floating(self.find()) if fields["public_ip"] is False else []
        return super().ensure(fields) + self._release(dropped)

    def delete(self, record: Any) -> list[Result]:
        floating, ips = self._floating(record), self.cloud.floating_ips
        if self.options["delete_ips"]:
            return super().delete(record) + self._release(floating)
        if record.locked:
            # This raises if the lock is in the way, before any address is detached.
            self.items.delete(record, dry_run=True)
        # The library would release an address that it made for the server.
        kept = [ips.detach(address, dry_run=self.check).resource for address in floating]
        try:
            return super().delete(record)
        except CloudError:
            for address in [] if self.check else kept:
                with contextlib.suppress(CloudError):
                    ips.attach(address, record)
            raise

    def _floating(self, server: Any) -> list[str]:
        return [each.ip for each in server.addresses if each.floating] if server else []

    def _release(self, addresses: list[str]) -> list[Result]:
        return [self.cloud.floating_ips.delete(address, dry_run=self.check) for address in addresses]


if __name__ == "__main__":
    ServerModule.main(DOCUMENTATION)
