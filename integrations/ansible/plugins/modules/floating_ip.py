DOCUMENTATION = r"""
module: floating_ip
short_description: Give a server or a port a floating IP, or take it away
description:
  - With no server and no port, it reserves or releases an address that has a name.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  server: {description: The server that it points at., type: str}
  port: {description: The port that it points at., type: str}
  name: {description: "A name, which makes it a reservation.", type: str, aliases: [description]}
  floating_ip_address: {description: The address., type: str}
  network: {description: The external network that it comes from., type: str}
  fixed_address: {description: Which of the server's addresses it points at., type: str}
  nat_destination:
    description: The network on which it points at the server.
    type: str
    aliases: [fixed_network, internal_network]
  reuse: {description: Take a free address of the project's before allocating one., type: bool, default: false}
  purge: {description: "When taking it from a server or a port, also release it.", type: bool, default: false}
"""

EXAMPLES = r"""
- moorage.moorage.floating_ip: {server: web1, network: public}
- moorage.moorage.floating_ip: {server: web1, state: absent, purge: true}
"""

RETURN = r"""
floating_ip: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, NotFound, Refused, Resource, Result


class FloatingIpModule(Resource):
    collection = "floating_ips"
    returns = "floating_ip"
    renamed = {"network": "pool"}
    exclusive = ("server port", "fixed_address nat_destination")

    def work(self) -> list[Result]:
        if not self.absent or not self.options.keys() & {"server", "port"}:
            return super().work()
        try:
            held = self._held(self.wanted())
        except NotFound:
            return []
        remove = self.items.delete if self.options["purge"] else self.items.detach
        return [remove(each, dry_run=self.check) for each in held]

    def fields(self, options: Data) -> Data:
        del options["purge"]
        if options.keys() & {"fixed_address", "nat_destination"}:
            options["port"] = self._port(options)
        return super().fields(options)

    def find(self) -> Any:
        return self.items.match(**self.wanted())

    def ensure(self, fields: Data) -> list[Result]:
        if not fields.keys() & {"server", "port"} or "name" in fields:
            return super().ensure(fields)
        if held := self._held(fields):
            return [Result("unchanged", held[0])]
        if "address" not in fields:
            # It may have one from another pool, which is not the one asked for.
            return [self.create(fields) if self.items.list(**self._target(fields)) else super().ensure(fields)[0]]
        if "server" in fields and (free := self.items.find(fields["address"])):
            return [self.items.attach(free, fields["server"], dry_run=self.check)]
        return super().ensure(fields)

    def _target(self, fields: Data) -> Data:
        kind = "server" if "server" in fields else "port"
        return {f"{kind}_id": getattr(self.cloud, f"{kind}s").get(fields[kind]).id}

    def _held(self, fields: Data) -> list[Any]:
        # An address says which one is meant, whatever network is named.
        by_pool = "pool" in fields and not (self.absent and "address" in fields)
        pool = by_pool and self.cloud.networks.get(fields["pool"]).name
        named = {"address": fields.get("address"), "name": fields.get("name"), "pool": pool or None}
        return self.items.list(**self._target(fields), **named)

    def _port(self, options: Data) -> Any:
        option = "fixed_address" if "fixed_address" in options else "nat_destination"
        if "server" not in options:
            raise Refused(option, "give the server too")
        server, fixed = self.cloud.servers.get(options.pop("server")), options.pop("fixed_address", None)
        for port in self.cloud.ports.list(device_id=server.id, network=options.pop("nat_destination", None)):
            first = next((each.ip_address for each in port.fixed_ips if ":" not in each.ip_address), None)
            if first and fixed in (None, first):
                return port
        raise Refused(option, f"it is not that of the first IPv4 address of any port of server '{server.name}'")


if __name__ == "__main__":
    FloatingIpModule.main(DOCUMENTATION)
