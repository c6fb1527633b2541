"""The kinds of component. A kind's module is imported only for a site that uses it."""

from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from moorage.store.sections import SECTIONS

if TYPE_CHECKING:
    from moorage.engine.kind import Kind


class Registered(Struct, frozen=True):
    """What must be known of a kind before it is imported."""

    name: str
    """Also the name of its section of the ledger, and of its declarations in the intent."""
    implementation: str
    """`MODULE:CLASS`."""
    keys: tuple[str, ...] = ()
    """The kind's top-level keys in site files."""
    component_keys: tuple[str, ...] = ()
    """The kind's keys in a component."""
    module_keys: tuple[str, ...] = ()
    """Those of its top-level keys that a module may have too."""
    naming_keys: tuple[str, ...] = ()
    """Those of them whose own keys are the names of components."""
    document_keys: tuple[str, ...] = ()
    """A YAML document that has one of these is wholly this kind's."""
    fragment_keys: tuple[str, ...] = ()
    """A document that has only these is one of this kind's that lacks its first key."""
    document_name: str = ""
    """What a message calls such a document."""
    document_example: str = ""
    """The line that starts one."""
    declarations: tuple[str, ...] = ()
    """The names of its further declarations in the intent."""

    def __post_init__(self) -> None:
        if self.name in SECTIONS:
            raise ValueError(f"the ledger has a section '{self.name}' of its own; give the kind another name")
        for field in self.__struct_fields__:
            if field.endswith("keys") and not isinstance(getattr(self, field), tuple):
                raise TypeError(f"the {field} of the kind '{self.name}' must be a tuple; is a comma missing?")

    def load(self) -> "type[Kind]":
        kind = _imported(self.implementation)
        if kind.name != self.name:
            raise ValueError(f"{self.implementation} is registered as '{self.name}', and its name is '{kind.name}'")
        return kind


REGISTRY = (
    Registered(
        "tasks",
        "moorage.tasks.kind:Tasks",
        component_keys=("tasks", "after", "serial", "start_together", "on_remove", "dialect", "filters"),
    ),
    Registered(
        "ceph",
        "moorage.ceph.kind:Ceph",
        keys=("ceph",),
        module_keys=("ceph",),
        # An exported spec may have only a `service_name`, and the oldest OSD specs have neither.
        document_keys=("service_type", "service_name", "data_devices"),
        fragment_keys=("service_id", "placement", "spec", "config", "unmanaged", "networks"),
        document_name="Ceph spec",
        document_example="service_type: mon",
        declarations=("service",),
    ),
    Registered(
        "resources",
        "moorage.resources.kind:Resources",
        keys=("resources",),
        module_keys=("resources",),
        naming_keys=("resources",),
    ),
    Registered("machines", "moorage.machines.kind:Machines", keys=("machines",)),
    Registered("reboots", "moorage.reboots.kind:Reboots"),
)


@cache
def _imported(implementation: str) -> "type[Kind]":
    module, _, name = implementation.partition(":")
    kind: type[Kind] = getattr(import_module(module), name)
    return kind


def kinds_among(names: Collection[str]) -> "list[type[Kind]]":
    """The kinds that have one of these names, of declarations or of sections of the ledger."""
    return [each.load() for each in REGISTRY if any(name in names for name in (each.name, *each.declarations))]
