"""The data that `recover` and the kinds of component exchange."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from moorage.base.host import Host
from moorage.engine.protocol import Observation, PlanContext
from moorage.results.recovery import Unrecovered
from moorage.views.generated import Generated
from moorage.views.stored import Views


class Note(NamedTuple):
    """What a kind leaves on some hosts, for a recovery that has no key. `data` is JSON, and holds no secret."""

    hosts: list[str]
    data: Any


class Seen(NamedTuple):
    """What a kind's last plan was made from."""

    context: PlanContext
    observation: Observation


class RecoveryContext(Struct, frozen=True, kw_only=True):
    """What is known so far. A kind is asked again with whatever any kind adds, until nothing is added."""

    views: Views
    """The files and the recovered overrides, with a random stand-in for each generated value."""
    stand_ins: Mapping[Generated, str]
    hosts: Mapping[str, Host]
    """The hosts that answer."""
    silent: Mapping[str, Host] = {}
    """The hosts that do not answer, or have no address to try."""
    settled: Collection[str] = ()
    """The hosts whose last run was this store's. The store knows all that is on them."""
    stored: Mapping[str, Any] = {}
    """This kind's section of the ledger, as an earlier run or recovery left it. It is empty for a new store."""
    owned: Mapping[str, Any] = {}
    """That section, with what has been found since."""
    members: Mapping[str, list[str]] = {}
    """The `members` that the kinds have found."""
    notes: Mapping[str, Any] = {}
    """By host, the data of the `Note` that this kind left there, the newest first."""
    seen: Seen | None = None
    """An ordinary look at the site, in which the values that have not been found are pending."""


class Recovered(Struct, kw_only=True):
    """What a kind has found."""

    values: dict[Generated, str] = {}
    guesses: dict[Generated, str] = {}
    """Values from where somebody else has written too. They count only if no other is known."""
    unused: set[Generated] = set()
    """The values that nothing can be using yet. Any other that is not found counts as lost."""
    owns: dict[str, Any] = {}
    """Entries for this kind's section of the ledger."""
    overrides: dict[str, dict[str, Any]] = {}
    """Declarations by kind and name, with None for one that is withdrawn. They stay, once they have been given."""
    members: dict[str, list[str]] = {}
    """By placed template, the hosts that have it, the longest-serving first."""
    found: list[str] = []
    """What to tell the operator of all that, apart from the values. It stays too."""
    missing: list[Unrecovered] = []
    used_clouds: bool = False
    """Whether a cloud holds something that the lost store made."""
