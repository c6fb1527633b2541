DOCUMENTATION = r"""
module: image_info
short_description: List images
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [image]}
  filters:
    description: Fields of the result, or an image's own properties, and the values that they must have.
    type: dict
    aliases: [properties]
"""

EXAMPLES = r"""
- moorage.moorage.image_info: {filters: {os_distro: debian}}
"""

RETURN = r"""
images: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info, keys_of


class ImageInfoModule(Info):
    collection = "images"

    def fields(self, options: Data) -> Data:
        fields = super().fields(options)
        own = fields.keys() - {"all_projects", *self.record_class.__struct_fields__, *keys_of("images")}
        properties = {key: fields.pop(key) for key in own}
        return {**fields, "properties": {**fields.get("properties", {}), **properties}}


if __name__ == "__main__":
    ImageInfoModule.main(DOCUMENTATION)
