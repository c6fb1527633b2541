DOCUMENTATION = r"""
module: volume_type_info
short_description: List volume types
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.volume_type_info: {cloud: mycloud}
"""

RETURN = r"""
volume_types: {description: The records., type: list, returned: success}
volume_type: {description: "The first of them, or null.", type: dict, returned: success}
encryption: {description: "How that one is encrypted, if a name is given.", type: dict, returned: to an administrator}
access_project_ids: {description: "Who may use it, if it is private.", type: list, returned: to an administrator}
"""


import contextlib

from ..module_utils.cloud import Data, Forbidden, Info, shown


class VolumeTypeInfoModule(Info):
    collection = "volume_types"

    def read(self) -> list[Data]:
        found = super().read()
        self.extra = {"volume_type": next(iter(found), None), "encryption": None, "access_project_ids": None}
        if found and self.name:
            with contextlib.suppress(Forbidden):
                self._add_details(found[0])
        return found

    def _add_details(self, volume_type: Data) -> None:
        sent = self.native.send(self.items, "GET", f"/types/{volume_type['id']}/encryption").json()
        self.extra["encryption"] = shown("type_encryptions", {"id": sent.get("encryption_id")}, sent)
        if not volume_type["is_public"]:
            admitted = self.cloud.volume_type_access.list(volume_type=volume_type["id"])
            self.extra["access_project_ids"] = [each.target_project_id for each in admitted]


if __name__ == "__main__":
    VolumeTypeInfoModule.main(DOCUMENTATION)
