"""End conditions as the ledger holds them."""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any

import msgspec

from moorage.orchestrator.conditions import daemons, hosts, osds, services, upgrades
from moorage.orchestrator.conditions.base import Condition

KINDS = [
    kind
    for module in (daemons, hosts, osds, services, upgrades)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Condition) and kind is not Condition
]
_ANY: Any = reduce(operator.or_, KINDS)


def packed(conditions: Iterable[Condition]) -> list[dict[str, Any]]:
    return msgspec.json.decode(msgspec.json.encode(list(conditions)), type=list[dict[str, Any]])


def unpacked(data: list[dict[str, Any]]) -> tuple[Condition, ...]:
    return tuple(msgspec.convert(each, _ANY) for each in data)
