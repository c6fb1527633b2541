DOCUMENTATION = r"""
module: volume_service_info
short_description: List cinder's processes
description:
  - This takes an administrator.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  binary: {description: "The program, such as C(cinder-scheduler).", type: str}
  host: {description: The host that it runs on., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_service_info: {binary: cinder-scheduler}
"""

RETURN = r"""
volume_services: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import ServiceInfo


class VolumeServiceInfoModule(ServiceInfo):
    service = "block-storage"
    returns = "volume_services"


if __name__ == "__main__":
    VolumeServiceInfoModule.main(DOCUMENTATION)
