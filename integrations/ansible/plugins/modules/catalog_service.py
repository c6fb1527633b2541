DOCUMENTATION = r"""
module: catalog_service
short_description: Add a service to the catalog, change it or remove it
description:
  - A service is known by its name and its type.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name., type: str, required: true}
  type: {description: "Its type, such as C(compute).", type: str, required: true, aliases: [service_type]}
  description: {description: Its description., type: str}
  is_enabled: {description: Whether the catalog shows it., type: bool, aliases: [enabled]}
"""

EXAMPLES = r"""
- moorage.moorage.catalog_service: {name: swift, type: object-store}
"""

RETURN = r"""
service: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Refused, Resource, Result


class CatalogServiceModule(Resource):
    collection = "services"
    returns = "service"

    def find(self) -> Any:
        found = self.items.list(name=self.name, type=self.options["type"])
        if len(found) > 1:
            raise Refused("name", "the catalog has several services of this name and type")
        return next(iter(found), None)

    def ensure(self, fields: Data) -> list[Result]:
        return super().ensure({**fields, "name": found.id}) if (found := self.find()) else [self.create(fields)]


if __name__ == "__main__":
    CatalogServiceModule.main(DOCUMENTATION)
