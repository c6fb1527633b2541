DOCUMENTATION = r"""
module: catalog_service_info
short_description: List the catalog's services
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.catalog_service_info: {cloud: mycloud}
"""

RETURN = r"""
services: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class CatalogServiceInfoModule(Info):
    collection = "services"


if __name__ == "__main__":
    CatalogServiceInfoModule.main(DOCUMENTATION)
