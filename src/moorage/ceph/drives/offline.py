"""Reading a file of specs without a site, and placing them on hosts that nothing declares."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from moorage.base.errors import Fault, Faults, Position, listing
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.base.scalars import is_null
from moorage.base.yamldoc import Seq, parse
from moorage.ceph.drives.inventory import Inventory
from moorage.ceph.model import DRAIN_LABEL, OSD, Spec
from moorage.ceph.reading.documents import is_known_type, read_document, read_previewed, type_of
from moorage.ceph.templates import undrained
from moorage.views.model import Placement
from moorage.views.placement import place

_CURE = "give an OSD spec, which starts with service_type: osd"


def read_specs(text: str, file: str, faults: Faults) -> tuple[list[Spec], dict[str, Host]]:
    """The OSD specs and the host documents. Other services, and a site's own keys, have no say over disks."""
    specs: dict[str, Spec] = {}
    hosts: dict[str, Host] = {}
    for fields in documents(text, file, faults):
        kind = type_of(fields)
        if kind == OSD:
            spec = read_previewed(fields)
            if (first := specs.setdefault(spec.name, spec)) is not spec:
                message = f"{spec.name} is declared twice, here and at {first.at}"
                faults.add(spec.at, message, "give each spec a service_id of its own")
        elif kind == "host" or (kind and not is_known_type(kind)):
            if (found := read_document(fields)) and isinstance(found[2], Host):
                hosts[found[1]] = found[2]
        elif not kind and fields.data.keys() & {"service_type", "service_id", "placement", "spec"}:
            faults.add(fields.at, "this document has no 'service_type'", "add it, as in service_type: osd")
    if not specs and not faults:
        faults.add(Position(file, 1), "this file has no OSD spec", _CURE)
    return list(specs.values()), hosts


def refusals(text: str, file: str) -> dict[str, Fault]:
    """By name, the OSD specs that can be read and that a site would refuse, each with its first fault."""
    found = {}
    for fields in documents(text, file, Faults()):
        if type_of(fields) == OSD:
            faults = Faults()
            read = read_document(Fields(fields.data, fields.what, fields.at, faults))
            if read and faults:
                found[read[1]] = faults.errors[0]
    return found


def labelled(inventories: Collection[Inventory]) -> dict[str, Host]:
    """The inventories' hosts with their labels, if any has one. Cephadm's list of disks usually leaves them out."""
    if not any(inventory.labels for inventory in inventories):
        return {}
    return {inventory.host: Host(inventory.host, inventory.labels) for inventory in inventories}


def documents(text: str, file: str, faults: Faults) -> Iterator[Fields]:
    for data, line in parse(text, file, faults):
        # `ceph orch ls --export --format json` prints a list.
        items = zip(data, data.lines, strict=True) if isinstance(data, Seq) else [(data, line)]
        for item, at in items:
            if not is_null(item):
                yield Fields(item, "a document", Position(file, at), faults)


def placed(
    specs: list[Spec], declared: dict[str, Host], names: Collection[str], faults: Faults
) -> dict[str, list[Spec]]:
    """The specs of each of the named hosts."""
    found: dict[str, list[Spec]] = {name: [] for name in names}
    for spec in specs:
        for name in _hosts(spec.name, spec.placement_among({*declared, *names}), declared, names, faults):
            found.get(name, []).append(spec)
    return found


def _hosts(
    spec: str, placement: Placement, declared: dict[str, Host], names: Collection[str], faults: Faults
) -> list[str]:
    undeclared = [name for name in names if name not in declared]
    hosts = {name: Host(name, (placement.label,)) for name in (*undeclared, *(placement.hosts or ()))} | declared
    drained = sorted(name for name, host in hosts.items() if DRAIN_LABEL in host.labels)
    if drained:
        message = f"{listing(drained)} has the label {DRAIN_LABEL}, and gets no OSD"
        faults.warn(placement.at, message, "to use it again, take that label off")
    chosen = place(spec, replace(undrained(placement, hosts), fewer=True), hosts, (), Faults())
    if placement.label and (assumed := [name for name in chosen if name in undeclared]):
        message = f"the label '{placement.label}' is taken to be on {listing(assumed)}"
        faults.warn(placement.at, message, "add host documents to say which hosts have it")
    absent = [name for name in chosen if name not in names]
    if absent and placement.hosts:
        message = f"{spec} is placed on {listing(absent)}, and the inventories are of {listing(names)}"
        faults.warn(placement.at, message, "to preview a host, name it in --inventory as the spec does")
    elif len(absent) == len(chosen):
        faults.warn(placement.at, f"{spec} is placed on none of {listing(names)}", "check its placement")
    elif placement.count and len(chosen) < placement.count:
        message = f"{spec} wants {placement.count} hosts, and {len(chosen)} of those given qualify"
        faults.warn(placement.at, message, "give the others' inventories too")
    return chosen
