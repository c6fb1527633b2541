"""A rolling reboot as a kind, by which every run knows the hosts that are down, and sees them back into service.

It has no steps. Only `moorage reboot` takes a host down.
"""

import time
from collections.abc import Iterator
from typing import Any

import msgspec

from moorage.base.errors import listing
from moorage.base.host import Host
from moorage.engine.disruption import Clearance, Disruption, Phase
from moorage.engine.health import check
from moorage.engine.kind import Kind, Section
from moorage.engine.pages import FilledPage
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe
from moorage.hosts.calls import Here, controller_call, host_call
from moorage.reboots.model import (
    AWAY,
    COMPONENT,
    IN_FLIGHT,
    KIND,
    PREPARING,
    Boot,
    Turn,
    is_turn,
    rollout_in,
    turn_entries,
)
from moorage.reboots.page import page_of
from moorage.reboots.remote import boot as remote_boot
from moorage.reboots.report import report, state_of
from moorage.reboots.settling import Sighting, awaited_of, put_back, settled
from moorage.results.health import HealthCheck
from moorage.results.reboots import RebootStage

_PHASES: dict[RebootStage, Phase] = {
    "draining": Phase.DRAINING,
    "upgrading": Phase.DRAINING,
    "rebooting": Phase.OUT,
    "returning": Phase.RETURNING,
}


def look(here: Here, name: str, host: Host | None) -> dict[str, Any]:
    """Each look is a login of its own, so that a host which is down does not count as lost for the rest of the run."""
    if not host:
        return {"boot": None, "error": "the site no longer has it", "now": time.time()}
    reply = here.answers(name, host, host_call(remote_boot.look)())
    return {"boot": reply.value, "error": reply.error, "now": time.time()}


class Reboots(Kind):
    name = KIND

    @classmethod
    def owned_components(cls, section: Section) -> list[str]:
        return []

    @classmethod
    def reboot_entries(cls, section: Section) -> Section:
        return {key: entry for key, entry in section.items() if is_turn(key)}

    @classmethod
    def stored_pages(cls, section: Section, applier: str | None) -> Iterator[FilledPage]:
        rollout = rollout_in(section)
        if rollout.request:
            state = state_of(rollout, driven=applier == rollout.request.driver)
            yield page_of(report(rollout, state), stoppable=not rollout.is_done and not rollout.stopped)

    def disruptions(self, context: PlanContext) -> Iterator[Disruption]:
        rollout = rollout_in(context.owned)
        phases = _PHASES | {"waiting": Phase.ASKED} if rollout.mode == "asking" else _PHASES
        for host, turn in rollout.at(*phases).items():
            phase = phases[turn.stage]
            yield Disruption(host=host, purpose="a reboot", phase=phase, reboots=True, forced=bool(turn.downtime))

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        calls = {name: controller_call(look)(name=name, host=context.hosts.get(name)) for name in _away(context)}
        return [
            Probe(_boot_key(name), name, call, "looking at its boot", volatile=True) for name, call in calls.items()
        ]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        rollout = rollout_in(context.owned)
        turns = {}
        waiting = []
        for host, turn in _away(context).items():
            seen = sighting(host, context, observation)
            turns[host] = settled(turn, seen)
            if turns[host].stage in AWAY:
                waiting.append(f"{host} to come back from its reboot: {awaited_of(turns[host], seen)}")
        if not rollout.mode:
            turns |= {host: put_back(turn) for host, turn in rollout.at(*PREPARING).items()}
        return [ComponentPlan(component=COMPONENT, waiting=waiting, owns=turn_entries(turns))]

    def health(
        self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]
    ) -> Iterator[HealthCheck]:
        rollout = rollout_in(context.owned)
        if not rollout.is_over and context.selection.components is None:
            left = rollout.at("failed") or rollout.at("waiting", *IN_FLIGHT)
            state = "has failed on" if rollout.at("failed") else "has yet to finish with"
            message = f"a reboot {state} {listing(left)}; see `moorage reboot --status`"
            yield check("host", "REBOOT_UNFINISHED", "warning", message, left)


def _away(context: PlanContext) -> dict[str, Turn]:
    """The hosts that this run can follow. One that leaves out components cannot tell whether a host is healthy."""
    chosen = context.selection
    if chosen.components is not None:
        return {}
    away = rollout_in(context.owned).at(*AWAY)
    return {host: turn for host, turn in away.items() if chosen.hosts is None or host in chosen.hosts}


def _boot_key(host: str) -> str:
    return f"boot {host}"


def sighting(host: str, context: PlanContext, observation: Observation) -> Sighting:
    seen = observation.values[_boot_key(host)]
    boot = msgspec.convert(seen["boot"], Boot | None)
    return Sighting(boot, seen["error"], context.clearances.get(host, Clearance()), seen["now"])
