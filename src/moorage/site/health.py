"""A site's health: the checks of its kinds, and those of its hosts."""

from collections.abc import Iterator, Mapping

from moorage.base.errors import listing
from moorage.engine.health import check, worst_first
from moorage.engine.kind import HostNeeds
from moorage.hosts.clocks import Offset, offsets
from moorage.results.health import HealthCheck
from moorage.site.running import Run

_HOST = "host"


def checks(run: Run) -> list[HealthCheck]:
    seen = run.surveyor.seen
    of_kinds = (each for kind, plans in run.surveyor.planned for each in kind.health(*seen[kind.name], plans))
    return worst_first([*_hosts(run), *_clocks(run), *of_kinds])


def _hosts(run: Run) -> Iterator[HealthCheck]:
    context = run.survey.context
    if unreachable := [entry.step.place for entry in run.survey.unseen]:
        yield check(_HOST, "UNREACHABLE", "unknown", f"{listing(unreachable)} cannot be looked at", unreachable)
    if absent := sorted(host for host in context.presence.absent if context.selection.covers(host=host)):
        yield check(_HOST, "ABSENT", "unknown", f"there is no server to reach for {listing(absent)}", absent)
    for host in sorted(context.selection.spared):
        if context.selection.hosts is None or host in context.selection.hosts:
            message = f"{host} is out of service for {context.disruptions[host].purpose}"
            yield check(_HOST, "OUT_OF_SERVICE", "warning", message, [host])


def _clocks(run: Run) -> Iterator[HealthCheck]:
    """Only hosts that hold something of the site are asked. Local hosts all have one clock."""
    context = run.survey.context
    unseen = {*run.fleet.lost, *(entry.step.place for entry in run.survey.unseen)}
    names = (name for name in context.held.keys() - unseen if name in context.hosts)
    hosts = {name: context.hosts[name] for name in names if context.selection.covers(host=name)}
    if len(hosts) < 2 or all(host.local for host in hosts.values()):
        return
    found = offsets(run.fleet, hosts)
    if unread := sorted(hosts.keys() - found.keys()):
        yield check(_HOST, "CLOCK_SKEW", "unknown", f"the clock of {listing(unread)} cannot be read", unread)
    needs = {kind.name: kind.host_needs() for kind, _ in run.surveyor.planned}
    limits = {name: min(needs.get(kind, HostNeeds()).clock_drift for kind in context.held[name]) for name in found}
    yield from skewed(found, limits)


def skewed(found: Mapping[str, Offset], limits: Mapping[str, float]) -> Iterator[HealthCheck]:
    """Hosts are compared with the median host, and not with this machine, whose own clock may be the wrong one."""
    if not found:
        return
    in_order = sorted(found, key=lambda name: (sum(found[name]), name))
    middle = in_order[(len(in_order) - 1) // 2 : len(in_order) // 2 + 1]
    reference = min(middle, key=lambda name: abs(sum(found[name])))
    for name in sorted(found):
        skew = found[name].beyond(found[reference])
        if abs(skew) > limits[name]:
            how = f"at least {abs(skew):.2f} s {'ahead of' if skew > 0 else 'behind'} that of {reference}"
            yield check(_HOST, "CLOCK_SKEW", "warning", f"the clock of {name} is {how}", [name])
