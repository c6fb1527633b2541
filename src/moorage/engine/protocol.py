"""The data that the engine and the kinds of component exchange."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar, Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import Fault
from moorage.base.host import Host
from moorage.engine.disruption import Clearance, Disruption, Phase
from moorage.engine.reasons import Obstacle, Wait
from moorage.hosts.calls import Call
from moorage.store.intent import Intent
from moorage.views.stored import Views

StepId = tuple[str, str, str]
"""Component, place and name."""

STORE = "the store"
"""The place of a step that changes nothing else."""
_SENTENCE = re.compile(r"it |its (\w+ ){1,3}(is|was|has|stops?) ")
_CLOUD = "cloud:"


def place_of(host: str, cloud: str) -> str:
    """What plans, the journal and `--forget` call a host or a cloud."""
    return f"{_CLOUD}{cloud}" if cloud else host


def deed(action: str, summary: str) -> str:
    """A step in words. A summary that is a sentence gives the reason, and is not the verb's object."""
    return f"{action} ({summary})" if _SENTENCE.match(summary) else f"{action} {summary}".rstrip()


def hosts_among(places: Iterable[str]) -> frozenset[str]:
    return frozenset(place for place in places if not place.startswith(_CLOUD))


def clouds_among(places: Iterable[str]) -> frozenset[str]:
    return frozenset(place.removeprefix(_CLOUD) for place in places if place.startswith(_CLOUD))


class Target(Struct, frozen=True):
    """What a destructive step destroys. A grant is asked for by `name`, and is bound to `identity`."""

    name: str
    identity: str
    data: bool = False
    """Whether the target is a disk, a pool or other data, which `destroy --yes` alone does not cover."""


class Subject(Struct, frozen=True):
    """What a step acts on, such as a daemon or a disk. A kind declares its own subjects."""


class First(Struct, frozen=True):
    """The step runs first on its host, as the host cannot check again that it is safe. It needs its own lane."""


class Follows(Struct, frozen=True):
    """The step lets these steps of other components go first, if they are about to run."""

    steps: tuple[tuple[str, str], ...]
    """Each by component and name."""


class Last(Struct, frozen=True):
    """The step waits until every other component is complete."""


class Step(Struct, frozen=True, kw_only=True):
    """One change, on a host or in a cloud. Its function looks again before it acts, and says if it changed anything.

    All but `call` may be shown to users, and holds no secret.
    """

    component: str
    host: str = ""
    cloud: str = ""
    """The cloud, for a step that has no host."""
    name: str
    subject: Subject | None = None
    action: str
    """A verb: create, update, remove, run, install, start, restart…"""
    summary: str = ""
    diff: str = ""
    fingerprint: str = ""
    """What the step would do that is not shown. It goes into the plan's hash."""
    call: Call | None = None
    waits: Wait | None = None
    """What the step waits for. A step that waits needs no call, and neither does one that is blocked."""
    blocked: Obstacle | None = None
    destroys: Target | None = None
    replaces_secret: bool = False
    """Whether the step may put another secret in the place of one that the host has."""
    disrupts: bool = False
    """Whether the step takes its host out of service, so that another component's veto blocks it."""
    lane: str = ""
    """A component's steps in one place and one lane run in order, and stop at one that fails or must wait."""
    timing: First | Follows | Last | None = None
    """Where the step stands among those of other lanes and components."""
    quotes_its_host: bool = False
    """Whether its summary, its obstacle or its fault has what a program printed, and so may hold a secret."""
    fault: Fault | None = None
    """What is wrong, if the files are to be refused for this step before any other runs."""
    quiet: bool = False
    """Whether the step is hidden from the plan, and shown only if it turns out to change something."""

    @property
    def place(self) -> str:
        return place_of(self.host, self.cloud)

    @property
    def id(self) -> StepId:
        return self.component, self.place, self.name

    @property
    def unhindered(self) -> bool:
        """Whether its own kind sees nothing in its way."""
        return not self.waits and not self.blocked

    def waiting_for(self, what: str) -> "Step":
        return replace(self, waits=Wait(what))

    def also_waiting_for(self, what: str) -> "Step":
        """A wait that the step has already is the one that is shown. An empty `what` adds none."""
        return self.waiting_for(what) if what and not self.waits else self

    def blocked_by(self, cause: str) -> "Step":
        return replace(self, blocked=Obstacle(cause))


class Probe(Struct, frozen=True):
    """A read-only call to a host or a cloud. It is repeated when the call changes, or a step has run there."""

    key: str
    host: str
    call: Call
    doing: str
    after: tuple[str, ...] = ()
    """The components that must be complete, or usable, before the probe is made."""
    volatile: bool = False
    """Whether the probe is repeated after any step on any host, and while the run waits."""
    optional: bool = False
    """Whether the probe's kind copes with its failure, which is then not reported."""
    keep: bool = False
    """Whether the result is cached in the store, with its age. It must hold no secret."""
    cloud: str = ""
    """The cloud, for a probe that has no host."""

    @property
    def place(self) -> str:
        return place_of(self.host, self.cloud)


class Observation(Struct):
    """The answers to a kind's probes, by key. A host that did not answer is unknown, not empty: see `errors`."""

    values: dict[str, Any] = {}
    errors: dict[str, str] = {}


class Selection(Struct, frozen=True):
    """The part of a site that a run is narrowed to. `None` is all."""

    hosts: frozenset[str] | None = None
    components: frozenset[str] | None = None
    watched: frozenset[str] = frozenset()
    """The components that are observed but not changed, because chosen ones come after them."""
    clouds: frozenset[str] = frozenset()
    """The clouds that a run covers although it is narrowed to some hosts."""
    named: frozenset[str] = frozenset()
    """The hosts that were chosen by name, and not by a label or by having failed."""
    spared: frozenset[str] = frozenset()
    """The hosts that are left out because they are out of service."""

    def covers(self, component: str | None = None, host: str | None = None) -> bool:
        if component is not None and self.components is not None and component not in self.components:
            return False
        return host is None or (host not in self.spared and (self.hosts is None or host in self.hosts))

    def covers_cloud(self, cloud: str) -> bool:
        return self.hosts is None or cloud in self.clouds

    @property
    def covers_every_host(self) -> bool:
        return self.hosts is None and not self.spared

    def sparing(self, hosts: Iterable[str]) -> "Selection":
        """This selection without those hosts, unless they were chosen by name."""
        return replace(self, spared=frozenset(hosts) - self.named)


class Leaving(Struct, frozen=True):
    """Why a host's server is about to be deleted, or is no more."""

    target: Target
    begun: bool = False
    """Whether the grant has been given, so that every kind must now release the host."""
    returns: bool = False
    """Whether a new server will take the host's name."""
    lost: bool = False
    """Whether the server has gone already, with whatever was on it."""


class Presence(Struct, frozen=True):
    absent: dict[str, str] = {}
    """The hosts that are not there to be reached, each with what it waits for."""
    leaving: dict[str, Leaving] = {}
    restarting: dict[str, Phase] = {}
    """The hosts that their provider has to power off and on, each with how far that is."""

    def keeps(self, host: str) -> bool:
        """Whether a host that is absent still has what was put on it."""
        return host in self.absent and not (host in self.leaving and self.leaving[host].lost)

    def releasing(self, host: str) -> bool:
        return host in self.leaving and self.leaving[host].begun


class PlanContext(Struct, frozen=True):
    views: Views
    """What is wanted. For `destroy`, it is empty but for the site's name."""
    owned: Mapping[str, Any]
    """This kind's section of the ledger."""
    hosts: Mapping[str, Host]
    """The hosts that can be reached: those declared, and those that have gone but still hold something of ours."""
    selection: Selection = Selection()
    done: Mapping[StepId, Call] = {}
    """The steps that have succeeded in this run."""
    refused: Mapping[tuple[str, str], str] = {}
    """Why an output that was learned cannot be committed, by its kind and host."""
    applying: bool = False
    destroying: bool = False
    failed: Collection[StepId] = ()
    """The steps that have failed in this run."""
    presence: Presence = Presence()
    held: Mapping[str, Collection[str]] = {}
    """By host, the kinds that have something on it."""
    held_components: Collection[str] = ()
    """The components, of any kind, that have something on a host or in a cloud."""
    forgotten: Collection[str] = ()
    """The hosts that the operator says are gone for good."""
    forgotten_clouds: Collection[str] = ()
    disruptions: Mapping[str, Disruption] = {}
    """The hosts that some kind wants out of service."""
    clearances: Mapping[str, Clearance] = {}
    """By host, what the kinds say to its disruption."""


class Item(Struct, frozen=True):
    """A line of `status`."""

    component: str
    host: str
    name: str
    state: str
    detail: str = ""
    is_up: bool | None = None
    """For what keeps running, whether it does, even if it is not as declared."""


class ComponentPlan(Struct, kw_only=True):
    """What stands between one component and its declaration. With no steps, waits or unknowns, it is complete."""

    component: str
    steps: list[Step] = []
    waiting: list[str] = []
    """What is expected to happen by itself. The loop looks again until it has, or the time is up."""
    waits_after_failure: bool = False
    """Whether to keep waiting after one of this component's steps has failed."""
    unknown: bool = False
    """Whether something could not be observed, so that the component is not known to be complete."""
    usable: bool = False
    """Whether the component does its work although incomplete, so that later components need not wait."""
    provisional: bool = False
    """Whether applying may bring steps that cannot be foreseen."""
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    """Components that wait for this one. At a teardown, these are the ones that it was declared `after`."""
    frees: Collection[str] = ()
    """Components that this one implies, and that need no grant to leave a host now."""
    serial: int = 0
    first: frozenset[str] = frozenset()
    """Under `serial`, the places that share the first turn, however many they are."""
    parked: frozenset[str] = frozenset()
    """Under `serial`, the places that only wait for others, and so take no turn."""
    owns: dict[str, Any] = {}
    """Entries for this kind's section of the ledger, or `REMOVED`. They are written before any step runs."""
    outputs: dict[str, dict[str, Any]] = {}
    """What was learned, by kind of output and host. `REMOVED` makes a value pending until a step has renewed it."""
    outputs_stay: bool = False
    """Whether each of those stays on its host, so that a later run would learn it again."""
    items: list[Item] = []
    warnings: list[str] = []
    faults: list[Fault] = []
    """Faults that only observing reveals. The files are refused for them before any step runs."""

    @property
    def behind(self) -> bool:
        return self.unknown or bool(self.waiting) or any(not step.quiet for step in self.steps)


class RotationRequest(Struct, frozen=True):
    """What is stored for a secret that a run must change in the world, and what to tell whoever asked."""

    notice: str
    outputs: dict[str, dict[str, Any]] = {}
    owns: dict[str, Any] = {}


@runtime_checkable
class Rotator(Protocol):
    """A kind whose component, which has the kind's name, has secrets that are in use."""

    name: ClassVar[str]

    def rotation(self, intent: Intent, setting: str, seed: str) -> RotationRequest:
        """`seed` is random and secret. It raises if there is no such secret."""


@runtime_checkable
class Provider(Protocol):
    """A kind that makes hosts."""

    name: ClassVar[str]

    def presence(self, context: PlanContext, observation: Observation) -> Presence:
        """Which hosts are absent or leaving. Every kind is told this, and no probe goes to a host that is absent."""
