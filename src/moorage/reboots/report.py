"""A rolling reboot, as it is shown."""

from collections.abc import Sequence

from moorage.base.errors import listing
from moorage.base.moments import moment
from moorage.engine.protocol import Step
from moorage.reboots.model import Choice, Rollout, Turn
from moorage.results.reboots import HostReboot, RebootReport, RebootState


class RebootProgress:
    """A listener to a rolling reboot, which by default does nothing."""

    def planned(self, plan: RebootReport) -> None:
        return None

    def changed(self, host: HostReboot) -> None:
        """Called when a host has come to another stage."""

    def took(self, step: Step) -> None:
        """Called when a component has taken a step for the reboot, such as setting a flag."""

    def waiting(self, reasons: list[str]) -> None:
        return None

    def interrupted(self) -> None:
        """Called after Ctrl-C, before the hosts that are down are waited for."""


def report(rollout: Rollout, state: RebootState, warnings: Sequence[str] = ()) -> RebootReport:
    request = rollout.request
    choice = request.choice if request else Choice()
    in_order = sorted(rollout.turns.items(), key=lambda it: (not it[1].batch, it[1].batch, it[0]))
    return RebootReport(
        state=state,
        reason=_reason(rollout, state),
        author=request.author if request else None,
        began=moment(request.began) if request else None,
        upgrade=choice.upgrade,
        if_needed=choice.if_needed,
        hosts=[host_report(host, turn) for host, turn in in_order],
        limits=list(request.limits) if request else [],
        warnings=list(warnings),
    )


def host_report(host: str, turn: Turn) -> HostReboot:
    return HostReboot(
        host=host,
        batch=turn.batch or None,
        stage=turn.stage,
        detail=turn.note,
        rebooted=turn.rebooted,
        packages=turn.packages,
        began=moment(turn.began) if turn.began else None,
        ended=moment(turn.ended) if turn.ended else None,
    )


def state_of(rollout: Rollout, *, driven: bool) -> RebootState:
    """`driven` says that a process is carrying it out."""
    if not rollout.request:
        return "none"
    if rollout.is_done:
        return "done"
    if driven and rollout.halt:
        return "stopping" if rollout.stopped else "pausing"
    if driven:
        return "running"
    if not rollout.is_at_rest:
        return "unfinished"
    if rollout.stopped:
        return "stopped"
    if rollout.at("failed"):
        return "failed"
    return "paused" if rollout.halt else "unfinished"


def _reason(rollout: Rollout, state: RebootState) -> str:
    if state == "failed":
        return f"on {listing(rollout.at('failed'))}"
    if state == "unfinished" and rollout.request:
        return rollout.request.reason or "the run that carried it out was cut off"
    if rollout.halt and state in ("pausing", "stopping", "paused", "stopped"):
        return f"by {rollout.halt.by}"
    return ""
