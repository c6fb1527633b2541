DOCUMENTATION = r"""
module: resource
short_description: Make, change or delete a resource, in its service's own words
description:
  - It is known by its C(id) or its C(name), or else by all of its attributes that are not null.
  - A mapping that exists may have further keys, and a list any order.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  service: {description: "The service, such as C(network) or C(block_storage).", type: str, required: true}
  type: {description: "The type, such as C(port). An unknown one fails with a list of them.", type: str, required: true}
  attributes: {description: "Its keys, under a result's names or the service's own.", type: dict, required: true}
  updateable_attributes: {description: Those that are compared. The default is all., type: list, elements: str}
  non_updateable_attributes: {description: Those that are not., type: list, elements: str}
"""

EXAMPLES = r"""
- moorage.moorage.resource:
    service: network
    type: network
    attributes: {name: web, availability_zone_hints: [east]}
"""

RETURN = r"""
resource: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Change, Data, Refused, Resource, Result, agrees, creation
from ..module_utils.cloud_results import in_result_words, in_service_words
from ..module_utils.cloud_types import collection_for


class ResourceModule(Resource):
    hidden = "attributes"

    def __init__(self, cloud: Any, options: Data, check: bool, wait: bool) -> None:
        self.collection = collection_for(options["service"], options["type"])
        super().__init__(cloud, options, check, wait)
        self.attributes = in_result_words(self.collection, options["attributes"])

    def work(self) -> list[Result]:
        record = self.find()
        if self.absent:
            return self.delete(record) if record else []
        return self._change(record) if record else [self._create()]

    def find(self) -> Any:
        given = {name: value for name, value in self.attributes.items() if value is not None}
        if not given:
            raise Refused("attributes", "give some by which it can be found")
        place = {name: given[name] for name in given.keys() & {"project_id", "domain_id"}}
        name = given.get("name", given.get("floating_ip_address"))
        if "id" in given or (name and not place):
            return self.native.own(self.items, str(given.get("id", name)))
        if name:
            given = {"name": name, **place}
        # Another project's is meant only if that project is named.
        own = {} if "project_id" in given else {"project_id": self.cloud.project_id}
        listed = self.items.list(all_projects=not own)
        shown = ((each, self._shown(each)) for each in listed)
        found = [each for each, keys in shown if agrees(keys, given) and agrees(own | keys, own)]
        if len(found) > 1:
            raise Refused("attributes", f"several have them: {', '.join(each.id for each in found)}; give an id")
        return next(iter(found), None)

    def _shown(self, record: Any) -> Data:
        return self.native.json_of(record) | self.show(record)

    def _create(self) -> Result:
        if self.check:
            self.extra["resource"] = self.options["attributes"]
            return creation(None, self.attributes)
        record = self.native.create(self.items, in_service_words(self.collection, self.attributes), wait=self.wait)
        self.extra["resource"] = self.show(record)
        return creation(record, self.attributes)

    def _change(self, record: Any) -> list[Result]:
        stored = self._shown(record)
        compared = self._named("updateable_attributes", self.attributes) - self._named("non_updateable_attributes", ())
        wanted = {name: value for name, value in self.attributes.items() if name in compared and name != "id"}
        changes = {name: value for name, value in wanted.items() if not agrees(stored.get(name), value)}
        if changes and not self.check:
            record = self.update(record, in_service_words(self.collection, changes))
        self.extra["resource"] = self.show(record) | (changes if self.check else {})
        diff = {name: Change(stored.get(name), value) for name, value in changes.items()}
        return [Result("updated" if diff else "unchanged", record, diff)]

    def _named(self, option: str, default: Any) -> set[str]:
        return set(in_result_words(self.collection, dict.fromkeys(self.options.get(option, default))))


if __name__ == "__main__":
    ResourceModule.main(DOCUMENTATION)
