"""The disruption budget: only one planner at a time may take monitors or OSDs down, as each checks only its
own steps.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.model import MON, OSD
from moorage.ceph.planning.subjects import daemon_name
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.engine.protocol import First, Step
from moorage.engine.reasons import Settling, Wait


def _takes_one_down(step: Step) -> bool:
    critical = type_of(daemon_name(step.subject)) in (MON, OSD)
    return critical and step.action in ("stop", "restart", "remove") and step.unhindered


def settling(snapshot: CephSnapshot) -> list[str]:
    """The monitors and OSDs that have just started. Ceph's reports on them may date from before that."""
    units = (each for name, host in snapshot.eligible.items() for each in host.units(name).items())
    return [name for name, unit in units if unit.just_started and type_of(name) in (MON, OSD)]


def within_budget(snapshot: CephSnapshot, *sources: list[Step]) -> Iterator[Step]:
    """The steps of all `sources`. The first source that takes a monitor or an OSD down goes, and the others wait."""
    just_started = settling(snapshot) if any(_takes_one_down(step) for steps in sources for step in steps) else []
    wait: Wait | None = Settling(f"{listing(just_started)} to settle") if just_started else None
    for steps in sources:
        for step in steps:
            if _takes_one_down(step):
                # Ceph's ok-to-stop holds only for a moment, so the step goes first in its round.
                yield replace(step, waits=wait, timing=None if step.action == "remove" else First())
            else:
                yield step
        if not wait and (leader := next(filter(_takes_one_down, steps), None)):
            wait = Wait(f"the {leader.action} of {leader.name}")
