"""Taking a host out of service: every kind drains it, somebody acts on it, it returns, and every kind sees it healthy.

The kind that wants the host stores the request, and says which phase it is in. Each kind answers with its stance.
The stances add up to a clearance, by which the scheduler holds steps back and the asker goes on to the next phase.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum

from msgspec import Struct

from moorage.engine.reasons import Veto


class Phase(IntEnum):
    ASKED = 0
    """Nothing has been stopped yet."""
    DRAINING = 1
    OUT = 2
    """The host is being worked on. No run contacts it, unless the run names it."""
    RETURNING = 3


class Disruption(Struct, frozen=True, kw_only=True):
    host: str
    purpose: str
    """What it is for, as in the message "node4 is out of service for maintenance"."""
    phase: Phase
    erases: bool = False
    """Whether the host loses all that is on it, so that draining means releasing it."""
    returns: bool = True
    reboots: bool = False
    """Whether it is a reboot, after which what ran on the host must start by itself."""
    heeds_terms: bool = False
    """Whether the kinds' terms for a reboot can veto it. A rolling reboot applies them by itself, to whole batches."""
    forced: bool = False
    """Whether vetoes are overridden."""

    def precedes(self, other: "Disruption") -> bool:
        """Whether this one goes first, of two that cannot happen together. The one that is further along does."""
        return (-self.phase, self.host) < (-other.phase, other.host)


class Stance(Struct, frozen=True):
    """One kind's answer to a disruption."""

    veto: Veto | None = None
    """Why the kind cannot spare the host."""
    drained: bool = True
    healthy: bool = True
    """Whether all that the kind has on the host is running again."""
    awaited: str = ""
    """Why the host is not drained, or not healthy."""


class Clearance(Struct, frozen=True):
    """The answers of all kinds to a disruption."""

    vetoes: tuple[Veto, ...] = ()
    draining: tuple[str, ...] = ()
    """The kinds that have yet to drain the host."""
    recovering: tuple[str, ...] = ()
    """The kinds that have yet to see the host healthy."""
    awaited: tuple[str, ...] = ()
    """What those kinds wait for."""

    @property
    def may_act(self) -> bool:
        return not self.vetoes and not self.draining


def clearance(disruption: Disruption, stances: Mapping[str, Stance]) -> Clearance:
    """Add up the `stances`, which are by kind. A host that is out already cannot be vetoed."""
    can_be_vetoed = disruption.phase < Phase.OUT and not disruption.forced
    return Clearance(
        vetoes=tuple(it.veto for it in stances.values() if it.veto and can_be_vetoed),
        draining=tuple(sorted(kind for kind, it in stances.items() if not it.drained)),
        recovering=tuple(sorted(kind for kind, it in stances.items() if not it.healthy)),
        awaited=tuple(it.awaited for it in stances.values() if it.awaited),
    )


def by_host(disruptions: Iterable[Disruption]) -> dict[str, Disruption]:
    """Each host's one disruption. A release that has begun outranks any other, and one that has not gives way.

    A reboot gives way to any other that is as far along.
    """
    ranked = sorted(disruptions, key=lambda it: (it.phase > Phase.ASKED, it.erases, not it.reboots))
    return {it.host: it for it in ranked}
