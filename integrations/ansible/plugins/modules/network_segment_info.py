DOCUMENTATION = r"""
module: network_segment_info
short_description: List networks' segments
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  network: {description: Their network., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.network_segment_info: {cloud: mycloud}
"""

RETURN = r"""
network_segments: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class NetworkSegmentInfoModule(Info):
    collection = "network_segments"


if __name__ == "__main__":
    NetworkSegmentInfoModule.main(DOCUMENTATION)
