DOCUMENTATION = r"""
module: volume_type
short_description: Make, change or delete a volume type
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  is_public: {description: Whether every project may use it., type: bool}
  extra_specs: {description: All of its properties., type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.volume_type: {name: fast, extra_specs: {volume_backend_name: ssd}}
"""

RETURN = r"""
volume_type: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Result, WithSpecs


class VolumeTypeModule(WithSpecs):
    collection = "volume_types"
    returns = "volume_type"

    def ensure(self, fields: Data) -> list[Result]:
        if "public" not in fields or not self.find():
            return super().ensure(fields)
        # An update has another name for it than a create.
        public = {"is_public": fields.pop("public")}
        results = super().ensure(fields)
        return results + self.set_keys(results[-1].resource, public)


if __name__ == "__main__":
    VolumeTypeModule.main(DOCUMENTATION)
