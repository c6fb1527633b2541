"""The plan of a rolling reboot: which hosts, in which batches, and what stands in the way."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from moorage.base.errors import Fault, listing
from moorage.engine.protocol import PlanContext
from moorage.engine.reboot_terms import Budget, KeptPackages, RebootTerms, each_alone, limiting
from moorage.reboots.batches import in_batches
from moorage.reboots.model import COMPONENT, Boot, Choice, Turn

Value = TypeVar("Value")

THIS_MACHINE = "Moorage runs on it"


class Inspection(NamedTuple):
    """What a host has said before its reboot is planned."""

    boot: Boot | None = None
    error: str = ""
    need: str = ""
    """Why it needs a reboot, if that was asked."""
    installs: dict[str, str] = {}  # noqa: RUF012
    kept: Sequence[str] = ()
    """The packages that have newer versions, and stay."""


class Scene(NamedTuple):
    """All that a plan is made from."""

    context: PlanContext
    terms: Sequence[RebootTerms]
    inspections: Mapping[str, Inspection]
    controller: str
    """The id of the boot in which Moorage runs."""


class Planned(NamedTuple):
    turns: dict[str, Turn]
    faults: list[Fault]
    warnings: list[str]
    limits: list[str]
    """Why the batches are not larger."""


def planned(choice: Choice, hosts: Sequence[str], scene: Scene, largest: int) -> Planned:
    """The turns of these hosts, in batches of at most `largest`."""
    turns = {}
    faults = []
    warnings = []
    going = []
    for host in hosts:
        if cause := why_left_out(host, scene):
            turns[host] = Turn(stage="skipped", note=cause)
            if host in choice.hosts:
                faults.append(Fault(None, f"{host} cannot be rebooted, as {cause}", "leave it out"))
        elif error := why_unfit(scene.inspections[host]):
            faults.append(Fault(None, f"{host}: {error}", f"to go on without it, pass --skip {host}"))
        elif choice.if_needed and not scene.inspections[host].need and not scene.inspections[host].installs:
            turns[host] = Turn(stage="skipped", note="it needs no reboot")
        else:
            going.append(host)
    faults += _twins(going, scene)
    faults += _obstacles(going, scene)
    vetoes = {host: it.vetoes[0] for host in going if (it := scene.context.clearances[host]).vetoes}
    found = in_batches(going, budgets_of(scene.terms, going), largest, vetoes)
    for number, batch in enumerate(found.batches, 1):
        for host in batch:
            seen = scene.inspections[host]
            overridden = str(found.vetoed.get(host, ""))
            turns[host] = Turn(batch=number, note=seen.need, downtime=overridden, packages=seen.installs)
    for veto, names in _alike(found.vetoed).items():
        if choice.allow_downtime:
            warnings.append(f"the reboot of {listing(names)} causes downtime for {veto.component}: {veto.cause}")
        else:
            message = f"{veto.component} cannot spare {listing(names)}: {veto.cause}"
            faults.append(Fault(None, message, "mend that, leave the host out with --skip, or pass --allow-downtime"))
    warnings += _remarks(going, scene)
    limits = [_limit(budget) for budget in found.limits if budget.most]
    return Planned(turns, faults, list(dict.fromkeys(warnings)), limits)


def _limit(budget: Budget) -> str:
    return budget.limit if budget.component == COMPONENT else f"{budget.component}: {budget.limit}"


def why_left_out(host: str, scene: Scene) -> str:
    context = scene.context
    if host not in context.hosts:
        return "it has no server"
    if not context.disruptions[host].reboots:
        return f"it is out of service for {context.disruptions[host].purpose}"
    if host in context.presence.leaving:
        return "its server is to be deleted"
    boot = scene.inspections.get(host, Inspection()).boot
    if context.hosts[host].local or (boot and boot.id and boot.id == scene.controller):
        return THIS_MACHINE
    return ""


def why_unfit(seen: Inspection) -> str:
    if seen.boot and seen.boot.obstacle:
        return seen.boot.obstacle
    if seen.boot and not seen.boot.finished:
        return "systemd is starting or stopping it; wait for that to end"
    return seen.error


def _twins(hosts: Sequence[str], scene: Scene) -> Iterator[Fault]:
    """Two names for one machine would have it rebooted twice, and would be counted as two hosts to fall back on."""
    boots = {host: seen.boot.id for host, seen in scene.inspections.items() if seen.boot and host in hosts}
    for names in _alike(boots).values():
        if len(names) > 1:
            yield Fault(None, f"{listing(names)} are one machine", "leave out all but one of them with --skip")


def _obstacles(hosts: Sequence[str], scene: Scene) -> Iterator[Fault]:
    for terms in scene.terms:
        for cause, names in _alike({host: terms.obstacles[host] for host in hosts if host in terms.obstacles}).items():
            yield Fault(None, f"{listing(names)} cannot be rebooted: {cause}")


def _remarks(hosts: Sequence[str], scene: Scene) -> Iterator[str]:
    yield from (warning for terms in scene.terms for host in hosts for warning in terms.warnings.get(host, ()))
    kept = {host: listing(names, 4) for host in hosts if (names := scene.inspections[host].kept)}
    for names, on in _alike(kept).items():
        yield f"the upgrade leaves out {names} on {listing(on)}: Ceph's packages and pinned ones keep their versions"


def _alike(values: Mapping[str, Value]) -> dict[Value, list[str]]:
    """The hosts that have each value."""
    found: dict[Value, list[str]] = {}
    for host, value in sorted(values.items()):
        found.setdefault(value, []).append(host)
    return found


def budgets_of(terms: Sequence[RebootTerms], hosts: Sequence[str]) -> list[Budget]:
    """The kinds' budgets. Nothing is known of the hosts that none covers, so they go one at a time."""
    budgets = limiting(terms)
    unknown = set(hosts).difference(*(budget.groups for budget in budgets))
    limit = "hosts without a service or a 'serial' go one at a time"
    return [*budgets, Budget(component=COMPONENT, groups=each_alone(unknown), most=1, limit=limit)]


def kept_on(host: str, terms: Sequence[RebootTerms]) -> KeptPackages:
    kept = [each.kept[host] for each in terms if host in each.kept]
    return KeptPackages(
        names=sorted({name for each in kept for name in each.names}),
        sources=sorted({source for each in kept for source in each.sources}),
    )
