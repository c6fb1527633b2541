DOCUMENTATION = r"""
module: share_type
short_description: Make, change or delete a type of shared file systems
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  is_public: {description: Whether every project may use it., type: bool}
  extra_specs: {description: All of its optional properties., type: dict}
  driver_handles_share_servers: {description: Whether its driver makes share servers. The default is yes., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.share_type: {name: cephfs, driver_handles_share_servers: false}
"""

RETURN = r"""
share_type: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Result, WithSpecs

_REQUIRED = "driver_handles_share_servers"


class ShareTypeModule(WithSpecs):
    collection = "share_types"
    returns = "share_type"

    def ensure(self, fields: Data) -> list[Result]:
        existing = self.find()
        stored = existing.extra_specs if existing else {}
        specs = fields.get("extra_specs", stored)
        handles = fields.pop(_REQUIRED, specs.get(_REQUIRED, stored.get(_REQUIRED, True)))
        return super().ensure(fields | {"extra_specs": {**specs, _REQUIRED: str(handles)}})


if __name__ == "__main__":
    ShareTypeModule.main(DOCUMENTATION)
