DOCUMENTATION = r"""
module: host_aggregate
short_description: Make, change or delete a host aggregate
description:
  - Deleting one first takes its hosts out of it.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  availability_zone: {description: The zone that its hosts are in., type: str}
  metadata: {description: All of its properties., type: dict}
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
    whole = "metadata"

    def fields(self, options: Data) -> Data:
        # Results show the zone among the metadata, as nova does.
        if zone := options.get("metadata", {}).get("availability_zone"):
            options["metadata"] = {key: it for key, it in options["metadata"].items() if key != "availability_zone"}
            options.setdefault("availability_zone", zone)
        return super().fields(options)

    def ensure(self, fields: Data) -> list[Result]:
        if fields.pop("purge_hosts") or "hosts" not in fields or self.find() is None:
            return super().ensure(fields)
        hosts = fields.pop("hosts")
        results = super().ensure(fields)
        return results + [self.items.add_host(results[0].resource, host, dry_run=self.check) for host in hosts]


if __name__ == "__main__":
    HostAggregateModule.main(DOCUMENTATION)
