"""The data that the engine and the kinds of component exchange."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Protocol, runtime_checkable

from msgspec import Struct

from moorage.base.errors import Fault
from moorage.base.host import Host
from moorage.hosts.calls import Call
from moorage.store.intent import Intent
from moorage.views.stored import Views

StepId = tuple[str, str, str]
"""Component, host and name."""


class Target(Struct, frozen=True):
    """What a destructive step destroys. A grant is asked for by `name`, and is bound to `identity`."""

    name: str
    identity: str
    data: bool = False
    """Whether the target is a disk, a pool or other data, which `destroy --yes` alone does not cover."""


class Step(Struct, frozen=True, kw_only=True):
    """One change on one host. Its remote function looks again before it acts, and returns whether it changed anything.

    All but `call` is shown to users, and holds no secret.
    """

    component: str
    host: str
    name: str
    action: str
    """A verb: create, update, remove, run, install, start, restart…"""
    summary: str = ""
    diff: str = ""
    form: str = ""
    """Goes into the plan's hash, for what the step would do that is not shown."""
    call: Call | None = None
    lane: str = ""
    """A component's steps on one host and in one lane run in order, and stop at one that fails or must wait."""
    waits: str = ""
    """What the step waits for, if it is foreseen but not yet safe or possible. Such a step needs no call."""
    transient: bool = False
    """Whether the wait ends with time alone, so that the run keeps polling."""
    blocked: str = ""
    """Why the step cannot be done at all, and the cure."""
    destroys: Target | None = None
    urgent: bool = False
    """Whether the step goes first, because its host cannot check again that it is safe. It needs a lane of its own."""
    follows: tuple[tuple[str, str], ...] = ()
    """Steps of other components, by component and name, that should come first."""
    quiet: bool = False
    """Whether the step is hidden from the plan, and shown only if it turns out to change something."""
    unordered: bool = False
    """Whether the step ignores its component's `after`, since those components may be waiting for this step."""
    last: bool = False
    """Whether the step waits until every other component is complete."""

    @property
    def id(self) -> StepId:
        return self.component, self.host, self.name


class Probe(Struct, frozen=True):
    """A read-only call to a host. It is repeated when the call changes, or a step has run on that host."""

    key: str
    host: str
    call: Call
    doing: str
    after: tuple[str, ...] = ()
    """The components that must be complete before the probe is made."""
    volatile: bool = False
    """Whether the probe is repeated after any step on any host, and while the run waits."""
    optional: bool = False
    """Whether the probe's kind copes with its failure, which is then not reported."""
    keep: bool = False
    """Whether the result is cached in the store, with its age. It must hold no secret."""


class Observation(Struct):
    """A host that did not answer is unknown, never empty: its probes are in `errors`."""

    values: dict[str, Any] = {}
    errors: dict[str, str] = {}


class Selection(Struct, frozen=True):
    """The part of a site that a run is narrowed to. `None` is all."""

    hosts: frozenset[str] | None = None
    components: frozenset[str] | None = None
    watched: frozenset[str] = frozenset()
    """The components that are observed but not changed, because chosen ones come after them."""

    def covers(self, component: str | None = None, host: str | None = None) -> bool:
        pairs = ((component, self.components), (host, self.hosts))
        return all(name is None or chosen is None or name in chosen for name, chosen in pairs)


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
    """For a provider of hosts: by host, the kinds that have something on it."""
    forgotten: Collection[str] = ()
    """What the operator says is gone for good."""


class Item(Struct, frozen=True):
    """A line of `status`."""

    component: str
    host: str
    name: str
    state: str
    detail: str = ""


class ComponentPlan(Struct, kw_only=True):
    """What stands between one component and its declaration. With no steps, waits or unknowns, it is complete."""

    component: str
    steps: list[Step] = []
    waiting: list[str] = []
    """What is expected to happen by itself. The loop looks again until it has, or the time is up."""
    hopeful: bool = False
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
    serial: int = 0
    owns: dict[str, Any] = {}
    """Entries for this kind's section of the ledger, or `REMOVED`. They are written before any step runs."""
    outputs: dict[str, dict[str, Any]] = {}
    """What was learned, by kind of output and host. `REMOVED` makes a value pending until a step has renewed it."""
    items: list[Item] = []
    warnings: list[str] = []
    faults: list[Fault] = []
    """Faults that only observing reveals. The files are refused for them before any step runs."""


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
        """Every kind is told this, and no probe goes to a host that is absent."""
