DOCUMENTATION = r"""
module: host_aggregate_host
short_description: Put a compute host into an aggregate, or take it out
description:
  - The aggregate's other hosts stay as they are.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  aggregate: {description: The aggregate., type: str, required: true}
  host: {description: The host., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.host_aggregate_host: {aggregate: ssd, host: compute2}
"""

RETURN = r"""
aggregate: {description: Its record., type: dict, returned: if it exists}
"""


from ..module_utils.cloud import Link, Result


class HostAggregateHostModule(Link):
    collection = "aggregates"
    returns = "aggregate"

    def tie(self, aggregate: str, host: str) -> Result:
        return self.items.add_host(aggregate, host, dry_run=self.check)

    def untie(self, aggregate: str, host: str) -> Result:
        return self.items.remove_host(aggregate, host, dry_run=self.check)


if __name__ == "__main__":
    HostAggregateHostModule.main(DOCUMENTATION)
