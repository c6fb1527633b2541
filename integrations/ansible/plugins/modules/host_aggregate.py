DOCUMENTATION = r"""
module: host_aggregate
short_description: Make, change or delete a host aggregate
description:
  - Deleting one first takes its hosts out of it.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  availability_zone: {description: The zone that its hosts are in., type: str}
  metadata: {description: "Its properties. Other keys stay, and a null removes one.", type: dict}
  hosts: {description: Its compute hosts., type: list, elements: str}
  purge_hosts: {description: Whether hosts that are not listed are taken out., type: bool, default: true}
"""

EXAMPLES = r"""
- moorage.moorage.host_aggregate: {name: ssd, hosts: [compute1], metadata: {ssd: "true"}}
"""

RETURN = r"""
aggregate: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource, Result


class HostAggregateModule(Resource):
    collection = "aggregates"
    returns = "aggregate"

    def ensure(self, fields: Data) -> list[Result]:
        if fields.pop("purge_hosts") or "hosts" not in fields or self.find() is None:
            return super().ensure(fields)
        hosts = fields.pop("hosts")
        (result,) = super().ensure(fields)
        return [result, *(self.items.add_host(result.resource, host, dry_run=self.check) for host in hosts)]


if __name__ == "__main__":
    HostAggregateModule.main(DOCUMENTATION)
