DOCUMENTATION = r"""
module: host_aggregate_info
short_description: List host aggregates
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.host_aggregate_info: {cloud: mycloud}
"""

RETURN = r"""
aggregates: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class HostAggregateInfoModule(Info):
    collection = "aggregates"


if __name__ == "__main__":
    HostAggregateInfoModule.main(DOCUMENTATION)
