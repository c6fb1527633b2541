DOCUMENTATION = r"""
module: availability_zone_info
short_description: List the availability zones of servers
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.availability_zone_info: {cloud: mycloud}
"""

RETURN = r"""
availability_zones: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class AvailabilityZoneInfoModule(Info):
    collection = "zones"
    returns = "availability_zones"


if __name__ == "__main__":
    AvailabilityZoneInfoModule.main(DOCUMENTATION)
