"""How far hosts' clocks are from this machine's."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from moorage.base.host import Host
from moorage.hosts.calls import Reply, Request, host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote import health

ASK = Request(host_call(health.check)(), "answering")


class Offset(NamedTuple):
    """The seconds by which a clock is ahead. It was read somewhere in a round trip, so only its bounds are known."""

    least: float
    most: float

    def beyond(self, other: "Offset") -> float:
        """The least by which this clock is ahead of the other. It is negative if this one is behind."""
        return max(self.least - other.most, 0) or min(self.most - other.least, 0)


def offsets(fleet: Fleet, hosts: Mapping[str, Host]) -> dict[str, Offset]:
    """Those of the hosts that answer. The bounds are close for a host whose connection is open already."""
    asked: dict[str, float] = {}
    found: dict[str, Offset] = {}

    def listen(name: str, index: int, reply: Reply | None) -> None:
        if reply is None:
            asked[name] = time.time()
        elif reply.state == "done":
            found[name] = Offset(reply.value["time"] - time.time(), reply.value["time"] - asked[name])

    fleet.run({name: [ASK] for name in hosts}, hosts, listen)
    return found
