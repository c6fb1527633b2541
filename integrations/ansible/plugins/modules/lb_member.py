from __future__ import annotations

DOCUMENTATION = r"""
module: lb_member
short_description: Add a member to a load balancer's pool, change it or remove it
description:
  - The pool's other members stay, so many hosts can do this at once.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  pool: {description: The pool., type: str, required: true}
  name: {description: The member's name., type: str, required: true}
  address: {description: Its address., type: str}
  protocol_port: {description: Its port., type: int}
  weight: {description: Its share of the traffic., type: int}
  subnet_id: {description: The id of the subnet that it is reached on. It cannot change., type: str}
  monitor_address: {description: The address at which its health is checked., type: str}
  monitor_port: {description: The port there., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.lb_member: {pool: shop, name: web1, address: 10.1.0.11, protocol_port: 443}
"""

RETURN = r"""
pool: {description: Its record., type: dict, returned: unless it is absent}
member: {description: The member., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Change, Data, Link, Refused, Result, ShowsPools


def _adds_a_member(method: str, body: Any) -> bool:
    return method == "POST" and "member" in body


class LbMemberModule(ShowsPools, Link):
    collection = "pools"
    returns = "pool"
    always_waits = True

    def tie(self, pool: str, name: str, weight: int | None = None, **given: Any) -> Result:
        record = self.items.get(pool)
        stored = self._member(record) or {}
        address, port = (given.pop(key, stored.get(key)) for key in ("address", "protocol_port"))
        if not (address and port):
            raise Refused("state", "a new member needs address and protocol_port")
        stays = (address, port) == (stored.get("address"), stored.get("protocol_port"))
        if stays and given.get("subnet_id", stored["subnet_id"]) != stored["subnet_id"]:
            raise Refused("subnet_id", f"member '{name}' is on another, which cannot be changed; remove it first")
        pools = self.native.amended(self.items, {}, {"member": given}, also=_adds_a_member)
        result = pools.set_member(record, name, address=address, port=port, weight=weight, dry_run=self.check)
        changes = {key: value for key, value in given.items() if stays and stored[key] != value}
        if changes and not self.check:
            path = f"{self.native.path(self.items, record)}/members/{stored['id']}"
            self.native.send(self.items, "PUT", path, json={"member": changes})
            self.items.wait(record)
        self.extra["member"] = self._member(record)
        diff = {**result.diff, **{key: Change(stored[key], value) for key, value in changes.items()}}
        return Result("updated" if diff else "unchanged", result.resource, diff)

    def _member(self, pool: Any) -> Data | None:
        return next((each for each in self.members(pool) if each["name"] == self.name), None)

    def untie(self, pool: str, name: str, **unused: Any) -> Result:
        return self.items.remove_member(pool, name, dry_run=self.check)


if __name__ == "__main__":
    LbMemberModule.main(DOCUMENTATION)
