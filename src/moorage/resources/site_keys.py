"""The keys of a component under `resources:`."""

import re
from collections.abc import Collection

from moorage.base.editor_schema import described, named
from moorage.base.errors import suggest
from moorage.base.keys import Names, Raw, Section, Text
from moorage.cloud.registry import REGISTRY
from moorage.engine.kind import EditorSchema
from moorage.resources.model import KIND

_TERRAFORM_TYPE = re.compile(r"openstack_[a-z]+_(\w+?)(?:_v\d)?")
_TERRAFORM_NOUNS = {
    "instance": "servers",
    "secgroup": "security_groups",
    "secgroup_rule": "security_group_rules",
    "role_assignment": "grants",
    "recordset": "dns_records",
}
"""Those that are not near a collection's name."""


class ResourcesKeys(Section):
    borrowed = tuple(REGISTRY)

    cloud = Raw("A name from clouds.yaml, or that file's settings for one cloud")
    region = Text("The cloud's region")
    after = Names("Components that must be complete before the cloud is asked")
    take_over = Raw("What to own although it was there before: true, or a list of COLLECTION and COLLECTION.KEY")
    keep = Raw("What never to delete: true, or a list of COLLECTION and COLLECTION.KEY")

    def cure_for_unknown(self, key: str, known: Collection[str]) -> str:
        noun = match[1] if (match := _TERRAFORM_TYPE.fullmatch(key)) else key
        meant = "dns_zones" if key.startswith("openstack_dns_zone") else _TERRAFORM_NOUNS.get(noun.removesuffix("s"))
        return suggest(meant or noun, known)


def editor_schema() -> EditorSchema:
    collections = {
        name: described(f"The cloud's {name.replace('_', ' ')}, each with the fields of `ensure`", named({}))
        for name in REGISTRY
    }
    keys = {KIND: described("Components that hold resources of a cloud", named(ResourcesKeys.schema(collections)))}
    return EditorSchema(keys, module_keys=keys)
