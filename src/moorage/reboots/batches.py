"""Which hosts go down together."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moorage.engine.reasons import Veto
from moorage.engine.reboot_terms import Budget


class Batches(NamedTuple):
    batches: list[list[str]]
    vetoed: dict[str, Veto]
    """The hosts that cannot be spared even alone. Each has a batch of its own, after the others."""
    limits: list[Budget]
    """The budgets that have kept a host out of a batch."""


def in_batches(hosts: Collection[str], budgets: Sequence[Budget], largest: int, vetoes: Mapping[str, Veto]) -> Batches:
    """As few batches as a greedy choice gives. `vetoes` are against single hosts, beyond those of the budgets.

    Hosts on which something is down go first, and are expected to come back healthy.
    """
    down = {host for budget in budgets for host in budget.down}
    left = sorted((host for host in hosts if host not in vetoes), key=lambda host: (host not in down, host))
    batches = []
    limits: dict[int, Budget] = {}
    while batch := _next_batch(left, budgets, largest, limits):
        batches.append(sorted(batch))
        left = [host for host in left if host not in batch]
        budgets = [replace(budget, down=budget.down.difference(batch)) for budget in budgets]
    vetoed = {host: veto for host in left if (veto := first_veto(budgets, [host]))}
    vetoed |= {host: first_veto(budgets, [host]) or vetoes[host] for host in hosts if host in vetoes}
    return Batches([*batches, *([host] for host in sorted(vetoed))], vetoed, list(limits.values()))


def first_veto(budgets: Sequence[Budget], hosts: Collection[str]) -> Veto | None:
    return next(filter(None, (budget.veto(hosts) for budget in budgets)), None)


def _next_batch(hosts: list[str], budgets: Sequence[Budget], largest: int, limits: dict[int, Budget]) -> list[str]:
    """The budgets that keep a host out are added to `limits`, by their place in the list."""
    batch: list[str] = []
    while len(batch) < largest:
        for index, budget in enumerate(budgets):
            allowed = budget.allowing(hosts, batch)
            if len(allowed) < len(hosts):
                limits.setdefault(index, budget)
            hosts = allowed
        if not hosts:
            break
        batch.append(hosts[0])
        hosts = hosts[1:]
    return batch
