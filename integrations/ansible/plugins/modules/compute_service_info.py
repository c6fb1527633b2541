DOCUMENTATION = r"""
module: compute_service_info
short_description: List nova's processes
description:
  - This takes an administrator.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  binary: {description: "The program, such as C(nova-scheduler).", type: str}
  host: {description: The host that it runs on., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.compute_service_info: {binary: nova-scheduler}
"""

RETURN = r"""
compute_services: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import ServiceInfo


class ComputeServiceInfoModule(ServiceInfo):
    service = "compute"
    returns = "compute_services"


if __name__ == "__main__":
    ComputeServiceInfoModule.main(DOCUMENTATION)
