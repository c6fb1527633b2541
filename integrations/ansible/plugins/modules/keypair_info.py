DOCUMENTATION = r"""
module: keypair_info
short_description: List the user's key pairs
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  user_id: {description: "Whose they are, for an administrator.", type: str}
  marker: {description: Only those whose names come after this one., type: str}
  limit: {description: Return at most so many., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.keypair_info: {cloud: mycloud}
"""

RETURN = r"""
keypairs: {description: The records., type: list, elements: dict, returned: always}
"""


from typing import Any

from ..module_utils.cloud import Data, Info, agrees, is_named, plain


class KeypairInfoModule(Info):
    collection = "keypairs"
    renamed = {"user_id": "user"}

    def records(self, filters: Data) -> list[Any]:
        marker, limit = filters.pop("marker", ""), filters.pop("limit", None)
        if user := filters.pop("user", None):
            name = filters.pop("name", "*")
            listed = self.native.listed(self.items, {"user_id": user})
            found = [each for each in listed if is_named(each, name) and agrees(plain(each), filters)]
        else:
            found = super().records(filters)
        return sorted((each for each in found if each.name > marker), key=lambda each: each.name)[:limit]


if __name__ == "__main__":
    KeypairInfoModule.main(DOCUMENTATION)
