DOCUMENTATION = r"""
module: database_info
short_description: List database instances
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.database_info: {cloud: mycloud}
"""

RETURN = r"""
databases: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class DatabaseInfoModule(Info):
    collection = "databases"


if __name__ == "__main__":
    DatabaseInfoModule.main(DOCUMENTATION)
