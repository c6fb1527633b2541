DOCUMENTATION = r"""
module: router
short_description: Make, change or delete a router
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  network: {description: "The external network that its gateway is on, or an empty text for none.", type: str}
  external_fixed_ips:
    description: All of the gateway's addresses, for an administrator.
    type: list
    elements: dict
    suboptions:
      ip_address: {description: The address., type: str, aliases: [ip]}
      subnet_id: {description: The subnet that it comes from., type: str, aliases: [subnet]}
  enable_snat: {description: "Whether the gateway translates addresses, for an administrator.", type: bool}
  external_gateway_info:
    description: Another way to give those three.
    type: dict
    suboptions:
      network: {description: Its name or id., type: str, required: true}
      external_fixed_ips:
        description: All of the gateway's addresses, for an administrator.
        type: list
        elements: dict
        suboptions:
          ip_address: {description: The address., type: str, aliases: [ip]}
          subnet_id: {description: The subnet that it comes from., type: str, aliases: [subnet]}
      enable_snat: {description: "Whether the gateway translates addresses, for an administrator.", type: bool}
  interfaces:
    description: All of the subnets that it is plugged into. Each is a name, a mapping of C(subnet) and perhaps
      C(net) and C(portip), or a mapping of C(port). An interface that has another address than C(portip) is replaced.
    type: list
    elements: raw
  routes:
    description: All of its static routes.
    type: list
    elements: dict
    suboptions:
      destination: {description: A network., type: str, required: true}
      nexthop: {description: The address that leads there., type: str, required: true}
  is_admin_state_up: {description: Whether it carries traffic., type: bool, aliases: [admin_state_up]}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.router: {name: web, network: public, interfaces: [web]}
"""

RETURN = r"""
router: {description: Its record., type: dict, returned: unless it is absent}
"""

import ipaddress
from typing import Any

from ..module_utils.cloud import Change, Data, Refused, Resource, Result


def _address(text: Any) -> str:
    try:
        return str(ipaddress.ip_address(str(text)))
    except ValueError:
        raise Refused("interfaces.portip", f"{text} is not an IP address") from None


class RouterModule(Resource):
    collection = "routers"
    returns = "router"
    renamed = {"network": "external_network", "enable_snat": "snat"}
    exclusive = tuple(f"{name} external_gateway_info" for name in ("network", "external_fixed_ips", "enable_snat"))

    def fields(self, options: Data) -> Data:
        options |= options.pop("external_gateway_info", {})
        if (interfaces := options.pop("interfaces", None)) is not None and not self.absent:
            by_port = [each for each in interfaces if isinstance(each, dict) and each.keys() == {"port"}]
            options["subnets"] = [self._subnet(each) for each in interfaces if each not in by_port]
            options["ports"] = [each["port"] for each in by_port] or None
        if "external_fixed_ips" in options and not self.absent:
            options["external_fixed_ips"] = [*map(self._with_subnet_id, options["external_fixed_ips"])]
        return super().fields(options)

    def ensure(self, fields: Data) -> list[Result]:
        if not (missing := self._missing_addresses()):
            return super().ensure(fields)
        made: list[Any] = []
        try:
            # The ports come first, so that an address that is taken costs the router no interface.
            ports = [self._port(subnet, address, made) for subnet, address in missing]
            return self._plug(fields, missing, ports)
        except BaseException:
            for port in filter(None, map(self.cloud.ports.find, made)):
                if not port.device_id:
                    self.cloud.ports.delete(port)
            raise

    def _missing_addresses(self) -> list[tuple[Any, str]]:
        """Each subnet on which the router is to have an address that it lacks, with that address."""
        asked = [each for each in self.options.get("interfaces", ()) if isinstance(each, dict) and each.get("portip")]
        router = self.find() if asked else None
        ports = self.cloud.ports.list(all_projects=True, device_id=router.id) if router else []
        held = {(fixed.subnet_id, fixed.ip_address) for port in ports for fixed in port.fixed_ips}
        wanted = [(self.cloud.subnets.get(self._subnet(each)), _address(each["portip"])) for each in asked]
        return [(subnet, address) for subnet, address in wanted if (subnet.id, address) not in held]

    def _port(self, subnet: Any, address: str, made: list[Any]) -> Any:
        """A port with that address. For the subnet's gateway, neutron makes one itself."""
        if address == subnet.gateway_ip:
            return None
        for port in self.cloud.ports.list(all_projects=True, network_id=subnet.network_id):
            if any((fixed.subnet_id, fixed.ip_address) == (subnet.id, address) for fixed in port.fixed_ips):
                if port.device_id:
                    raise Refused("interfaces.portip", f"{address} is used by device {port.device_id}")
                return port
        if self.check:
            return None
        fixed_ips = [{"subnet_id": subnet.id, "ip_address": address}]
        project = self.options.get("project")
        made.append(self.cloud.ports.create(network_id=subnet.network_id, fixed_ips=fixed_ips, project=project))
        return made[-1]

    def _plug(self, fields: Data, missing: list[tuple[Any, str]], ports: list[Any]) -> list[Result]:
        diff = {"interface_addresses": Change([], [address for _, address in missing])}
        if not self.check:
            router = self.find()
            for subnet, _ in missing if router else ():
                self.items.remove_interface(router, subnet)
            by_port = {subnet.id for (subnet, _), port in zip(missing, ports, strict=True) if port}
            subnets = [each for each in fields["subnets"] if getattr(each, "id", each) not in by_port]
            fields = fields | {"subnets": subnets, "ports": [*(fields["ports"] or ()), *filter(None, ports)] or None}
        (result,) = super().ensure(fields)
        # These would tell of the steps, and not of the outcome.
        rest = {name: change for name, change in result.diff.items() if name not in ("subnet_ids", "ports")}
        return [Result("created" if result.action == "created" else "updated", result.resource, rest | diff)]

    def _with_subnet_id(self, fixed: Data) -> Data:
        return fixed | {"subnet_id": self.cloud.subnets.get(fixed["subnet_id"]).id} if "subnet_id" in fixed else fixed

    def _subnet(self, interface: Any) -> Any:
        if not isinstance(interface, dict):
            return interface
        for key in interface.keys() - {"net", "subnet", "portip"}:
            raise Refused(f"interfaces.{key}", "give subnet, net and portip, or port")
        if "subnet" not in interface:
            raise Refused("interfaces", "give each a subnet")
        where = {"network": interface.get("net"), "project": self.options.get("project")}
        return self.cloud.subnets.match(interface["subnet"], **where) or self.cloud.subnets.get(interface["subnet"])


if __name__ == "__main__":
    RouterModule.main(DOCUMENTATION)
