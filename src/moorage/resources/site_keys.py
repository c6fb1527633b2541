"""The keys of a component under `resources:`."""

from moorage.base.editor_schema import described, named
from moorage.base.keys import Names, Raw, Section, Text
from moorage.cloud.registry import REGISTRY
from moorage.engine.kind import EditorSchema
from moorage.resources.model import KIND


class ResourcesKeys(Section):
    borrowed = tuple(REGISTRY)

    cloud = Raw("A name from clouds.yaml, or that file's settings for one cloud")
    region = Text("The cloud's region")
    after = Names("Components that must be complete before the cloud is asked")
    take_over = Raw("What to own although it was there before: true, or a list of COLLECTION and COLLECTION.KEY")
    keep = Raw("What never to delete: true, or a list of COLLECTION and COLLECTION.KEY")


def editor_schema() -> EditorSchema:
    collections = {
        name: described(f"The cloud's {name.replace('_', ' ')}, each with the fields of `ensure`", named({}))
        for name in REGISTRY
    }
    keys = {KIND: described("Components that hold resources of a cloud", named(ResourcesKeys.schema(collections)))}
    return EditorSchema(keys, module_keys=keys)
