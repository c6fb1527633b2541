"""A rolling reboot, as its section of the ledger holds it."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from moorage.results.reboots import RebootStage

KIND = "reboots"
COMPONENT = "host.reboot"

REQUEST = "request"
HALT = "halt"
"""An entry of its own, since another process writes it while the reboot runs."""
MODE = "mode"
"""An entry that is never stored. `moorage reboot` lays it over the ledger for its own looks at the site."""
_TURN = "host "

Mode = Literal["", "asking", "driving"]

PREPARING: tuple[RebootStage, ...] = ("draining", "upgrading")
"""The stages of a host that has not been told to reboot, and so can be put back."""
AWAY: tuple[RebootStage, ...] = ("rebooting", "returning")
IN_FLIGHT = (*PREPARING, *AWAY)


class Choice(Struct, frozen=True, omit_defaults=True):
    """What was asked for."""

    hosts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    upgrade: bool = False
    if_needed: bool = False
    allow_downtime: bool = False


class RebootRequest(Struct, frozen=True, omit_defaults=True):
    choice: Choice
    author: str
    began: float
    limits: tuple[str, ...] = ()
    """Why its batches are not larger."""
    driver: str = ""
    """The name under which the process that carries it out holds the lease. It is left only by one that is cut off."""
    reason: str = ""
    """Why that process gave up."""


class Halt(Struct, frozen=True):
    """An order to begin no further host. After a stop, the reboot cannot be resumed."""

    how: Literal["pause", "stop"]
    by: str


class Turn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One host's part in the reboot."""

    stage: RebootStage = "waiting"
    batch: int = 0
    note: str = ""
    """Why the host is skipped, has failed or needs its reboot."""
    downtime: str = ""
    """The veto that the operator has overridden for this host."""
    packages: dict[str, str] = {}
    """The versions that an upgrade is to install, or has installed once the host is `upgraded`."""
    upgraded: bool = False
    boot: str = ""
    """The id of the boot that the host was told to end. It is stored before the host is told."""
    failed_units: tuple[str, ...] = ()
    """The units that had failed before the host's turn."""
    rebooted: bool = False
    began: float = 0.0
    ended: float = 0.0
    deadline: float = 0.0
    """When the host must be back and healthy."""


class Boot(Struct, frozen=True):
    """What a host says of its present boot."""

    id: str
    obstacle: str = ""
    finished: bool = False
    """Whether systemd has started all that it starts at boot."""
    stopping: bool = False
    ordered: bool = False
    """Whether this boot has been told to end."""
    failed_units: tuple[str, ...] = ()


class Rollout(Struct, frozen=True):
    request: RebootRequest | None = None
    turns: dict[str, Turn] = {}
    halt: Halt | None = None
    mode: Mode = ""
    untidy: bool = False
    """Whether a kind has yet to take back something that it did for the reboot, such as setting a flag."""

    def at(self, *stages: RebootStage) -> dict[str, Turn]:
        """The hosts that are at one of these stages."""
        return {host: turn for host, turn in self.turns.items() if turn.stage in stages}

    @property
    def stopped(self) -> bool:
        return self.halt is not None and self.halt.how == "stop"

    @property
    def is_at_rest(self) -> bool:
        """Whether no host is out of service or flagged."""
        return not self.at(*IN_FLIGHT) and not self.untidy

    @property
    def is_done(self) -> bool:
        return self.is_at_rest and not self.at("waiting", "failed")

    @property
    def is_over(self) -> bool:
        """Whether another reboot may begin."""
        return self.is_done or (self.stopped and not self.at(*IN_FLIGHT))


def rollout_in(section: Mapping[str, Any]) -> Rollout:
    turns = {key.removeprefix(_TURN): entry for key, entry in section.items() if key.startswith(_TURN)}
    return Rollout(
        request=msgspec.convert(section.get(REQUEST), RebootRequest | None),
        turns=msgspec.convert(dict(sorted(turns.items())), dict[str, Turn]),
        halt=msgspec.convert(section.get(HALT), Halt | None),
        mode=section.get(MODE, ""),
    )


def turn_entries(turns: Mapping[str, Turn]) -> dict[str, Any]:
    return {f"{_TURN}{host}": stored(turn) for host, turn in turns.items()}


def is_turn(key: str) -> bool:
    return key.startswith(_TURN)


def stored(value: Struct) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
