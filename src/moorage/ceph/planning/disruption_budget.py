"""Steps that take a monitor or an OSD away are each judged alone, so they must not fall together."""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.model import MON, OSD
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.engine.protocol import Step


def _disrupts(step: Step) -> bool:
    taking = step.action in ("stop", "restart", "remove") and type_of(step.name) in (MON, OSD)
    return taking and not (step.waits or step.blocked)


def settling(snapshot: CephSnapshot) -> list[str]:
    """What the cluster says of these may be from before they started."""
    units = (each for name, host in snapshot.eligible.items() for each in host.units(name).items())
    return [name for name, unit in units if unit.young and type_of(name) in (MON, OSD)]


def within_budget(snapshot: CephSnapshot, *sources: list[Step]) -> Iterator[Step]:
    """Each source has judged its own steps together. The first that has one goes, and the others wait."""
    young = settling(snapshot) if any(_disrupts(step) for steps in sources for step in steps) else []
    waits, transient = f"{listing(young)} to settle" if young else "", bool(young)
    for steps in sources:
        for step in steps:
            # Ceph's word that an OSD may stop holds only for a moment.
            urgent = step.action != "remove"
            yield replace(step, waits=waits, transient=transient, urgent=urgent) if _disrupts(step) else step
        waits = waits or next((f"the {step.action} of {step.name}" for step in steps if _disrupts(step)), "")
