DOCUMENTATION = r"""
module: lb_health_monitor_info
short_description: List pools' health monitors
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.lb_health_monitor_info: {cloud: mycloud}
"""

RETURN = r"""
health_monitors: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class LbHealthMonitorInfoModule(Info):
    collection = "health_monitors"


if __name__ == "__main__":
    LbHealthMonitorInfoModule.main(DOCUMENTATION)
