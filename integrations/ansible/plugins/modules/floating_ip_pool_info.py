DOCUMENTATION = r"""
module: floating_ip_pool_info
short_description: List the networks that floating IPs can come from
description:
  - List the networks that floating IPs can come from.
extends_documentation_fragment: [moorage.moorage.cloud]
"""

EXAMPLES = r"""
- moorage.moorage.floating_ip_pool_info: {cloud: mycloud}
"""

RETURN = r"""
pools: {description: Their names., type: list, returned: success}
"""


from ..module_utils.cloud import Info


class FloatingIpPoolInfoModule(Info):
    collection = "floating_ips"
    returns = "pools"

    def read(self) -> list[str]:
        return self.items.pools()


if __name__ == "__main__":
    FloatingIpPoolInfoModule.main(DOCUMENTATION)
