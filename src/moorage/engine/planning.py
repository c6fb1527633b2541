"""What the kinds must agree on before each plans alone: which hosts are there, and which may be disrupted."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from moorage.engine.disruption import Phase, Stance, by_host, clearance
from moorage.engine.kind import Kind, Section
from moorage.engine.protocol import Observation, PlanContext, Provider
from moorage.engine.reboot_terms import veto_alone


def contexts_for(
    kinds: Sequence[Kind], base: PlanContext, ledger: Mapping[str, Section], observations: Mapping[str, Observation]
) -> dict[str, PlanContext]:
    """By kind, what it observes and plans from."""

    def own(kind: Kind, context: PlanContext) -> PlanContext:
        return replace(context, owned=ledger.get(kind.name, {}))

    held = {name for kind in kinds for name in kind.owned_components(ledger.get(kind.name, {}))}
    shared = replace(base, held_components=held)
    for provider in (kind for kind in kinds if isinstance(kind, Provider)):
        presence = provider.presence(own(provider, shared), observations[provider.name])
        there = {name: host for name, host in shared.hosts.items() if name not in presence.absent}
        shared = replace(shared, hosts=there, presence=presence)

    if disruptions := by_host(it for kind in kinds for it in kind.disruptions(own(kind, shared))):
        out = (host for host, it in disruptions.items() if it.phase == Phase.OUT)
        shared = replace(shared, disruptions=disruptions, selection=shared.selection.sparing(out))
        stances = {kind.name: kind.stances(own(kind, shared), observations[kind.name]) for kind in kinds}
        if alone := [host for host, it in disruptions.items() if it.heeds_terms and it.phase < Phase.OUT]:
            terms = {kind.name: kind.reboot_terms(own(kind, shared), observations[kind.name]) for kind in kinds}
            stances[""] = {host: Stance(veto_alone(terms, host)) for host in alone}
        clearances = {
            host: clearance(disruption, {kind: its[host] for kind, its in stances.items() if host in its})
            for host, disruption in disruptions.items()
        }
        shared = replace(shared, clearances=clearances)
    return {kind.name: own(kind, shared) for kind in kinds}
