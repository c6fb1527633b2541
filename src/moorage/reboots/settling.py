"""Following a host from the order to reboot until it is healthy. Any run does this, so a crash strands no host."""

from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.disruption import Clearance
from moorage.reboots.model import Boot, Turn


class Sighting(NamedTuple):
    """What one look has shown of a host that is away."""

    boot: Boot | None
    error: str
    clearance: Clearance
    now: float


def settled(turn: Turn, seen: Sighting) -> Turn:
    """The turn of a host that is rebooting or returning, after one more look."""
    if turn.stage == "rebooting" and seen.boot:
        if seen.boot.id != turn.boot:
            return replace(turn, stage="returning", rebooted=True)
        if not seen.boot.ordered and not seen.boot.stopping and seen.boot.finished:
            # The order never arrived. What made it safe may no longer hold, so the host queues again.
            return put_back(turn)
    awaited = awaited_of(turn, seen)
    if not awaited:
        return replace(turn, stage="done", ended=seen.now)
    if seen.now > turn.deadline:
        return replace(turn, stage="failed", ended=seen.now, note=f"it was not healthy in time: {awaited}")
    return turn


def put_back(turn: Turn) -> Turn:
    return replace(turn, stage="waiting", began=0.0, ended=0.0, deadline=0.0)


def awaited_of(turn: Turn, seen: Sighting) -> str:
    """Why the host does not count as healthy yet, or nothing."""
    if not seen.boot:
        # The cure that an error of SSH ends with is not for a host that is expected to be down.
        return f"it does not answer ({seen.error.partition(';')[0]})"
    if turn.stage == "rebooting":
        return "it has not gone down"
    if not seen.boot.finished:
        return "systemd has not finished booting it"
    if seen.clearance.recovering:
        return "; ".join(seen.clearance.awaited) or f"{listing(seen.clearance.recovering)} is not healthy on it"
    if failed := [unit for unit in seen.boot.failed_units if unit not in turn.failed_units]:
        return f"{listing(failed)} has failed (if that does not matter, run `systemctl reset-failed` there)"
    return ""


def retried(turn: Turn, deadline: float) -> Turn:
    """A failed turn, as it is resumed. A host that was told to reboot is only waited for again."""
    again = replace(turn, note="", ended=0.0, deadline=deadline)
    if turn.rebooted:
        return replace(again, stage="returning")
    return replace(again, stage="rebooting") if turn.boot else put_back(again)
