"""What a kind asks of a rolling reboot: how many hosts it can spare, and what patching must leave alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.reasons import Veto


class Budget(Struct, frozen=True, kw_only=True):
    """How much of one service may be down at a time."""

    component: str
    groups: Mapping[str, str]
    """The group of each of the service's hosts. Hosts of one group, such as a failure domain, count as one."""
    most: int
    """How many groups may be down."""
    down: frozenset[str] = frozenset()
    """The hosts on which the service is down already, or cannot be seen."""
    limit: str
    """The reason for `most`, as in "its 'serial' is 2"."""

    def veto(self, hosts: Collection[str]) -> Veto | None:
        """Why these hosts cannot go down together. A host whose group is down already costs nothing."""
        missing = {self.groups[host] for host in self.down}
        going = {self.groups[host] for host in hosts if host in self.groups} - missing
        if not going or len(going) + len(missing) <= self.most:
            return None
        already = f", and it is down on {listing(sorted(self.down))} already" if self.down else ""
        return Veto(self.component, f"{self.limit}{already}")

    def allowing(self, hosts: list[str], batch: Collection[str]) -> list[str]:
        """Those of the hosts that could each join a batch with no veto."""
        missing = {self.groups[host] for host in (*self.down, *batch) if host in self.groups}
        if len(missing) < self.most:
            return hosts
        return [host for host in hosts if host not in self.groups or self.groups[host] in missing]


def each_alone(hosts: Collection[str]) -> dict[str, str]:
    """The groups of a budget in which every host counts."""
    return {host: host for host in hosts}


class KeptPackages(NamedTuple):
    """The packages of a host that stay at their versions."""

    names: Collection[str] = ()
    sources: Collection[str] = ()
    """All that was built from these source packages."""


class RebootTerms(NamedTuple):
    budgets: Sequence[Budget] = ()
    obstacles: Mapping[str, str] = {}
    """By host, why it would not come back as it is now, with the cure."""
    warnings: Mapping[str, Sequence[str]] = {}
    """By host, what its reboot interrupts."""
    kept: Mapping[str, KeptPackages] = {}
    agents: Collection[str] = ()
    """Components of other kinds that this one implies, and that only watch their own hosts. They limit nothing."""
    gateways: Collection[str] = ()
    """Those through which clients reach their data, so that one of their hosts must stay up."""


def limiting(terms: Collection[RebootTerms]) -> list[Budget]:
    """The kinds' budgets, as each kind's word on the others' components leaves them."""
    agents = {name for each in terms for name in each.agents}
    gateways = {name for each in terms for name in each.gateways}
    budgets = (budget for each in terms for budget in each.budgets if budget.component not in agents)
    return [_keeping_one(budget) if budget.component in gateways else budget for budget in budgets]


def _keeping_one(budget: Budget) -> Budget:
    if budget.most < len(budget.groups):
        return budget
    return replace(
        budget, most=len(budget.groups) - 1, limit="clients reach their data through it, so one must stay up"
    )


def veto_alone(terms: Mapping[str, RebootTerms], host: str) -> Veto | None:
    """Why a host cannot reboot even by itself. `terms` are by kind."""
    obstacles = (Veto(kind, it.obstacles[host]) for kind, it in terms.items() if host in it.obstacles)
    overdrawn = (budget.veto([host]) for budget in limiting(terms.values()))
    return next(filter(None, (*obstacles, *overdrawn)), None)
