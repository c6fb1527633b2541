"""Which hosts a component is on."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from moorage.base.errors import Faults, suggest
from moorage.base.host import Host
from moorage.views.model import Placement


def place(
    component: str, placement: Placement, hosts: Mapping[str, Host], before: Sequence[str], faults: Faults
) -> list[str]:
    """The chosen hosts, the longest-serving first. Those that were chosen before stay while they qualify."""
    fit = _qualified(component, placement, hosts, faults)
    if placement.frozen_among is not None and before:
        return [name for name in before if name in placement.frozen_among]
    kept = [name for name in before if name in fit]
    chosen = kept + sorted(fit.difference(kept))
    if placement.count is not None and len(chosen) < placement.count and not placement.fewer:
        message = f"{component} wants {placement.count} hosts, and {len(chosen)} qualify"
        faults.add(placement.at, message, "lower the count, or add hosts")
    return chosen[: placement.count]


def _qualified(component: str, placement: Placement, hosts: Mapping[str, Host], faults: Faults) -> set[str]:
    fit = set(hosts if placement.hosts is None else placement.hosts)
    for name in sorted(fit - hosts.keys()):
        faults.add(placement.at, f"{component} is placed on the unknown host '{name}'", suggest(name, hosts))
        fit.remove(name)
    if label := placement.label:
        fit = {name for name in fit if label in hosts[name].labels}
        if not fit:
            labels = {label for host in hosts.values() for label in host.labels}
            faults.warn(
                placement.at, f"{component} is on no host, as none has the label '{label}'", suggest(label, labels)
            )
    if placement.pattern and fit:
        fit = {name for name in fit if placement.pattern == "*" or fnmatchcase(name, placement.pattern)}
        if not fit:
            faults.warn(placement.at, f"{component} is on no host, as none matches '{placement.pattern}'")
    return fit
