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
    """It is a disk, pool or the like, which `destroy --yes` alone does not cover."""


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
    """What it waits for, if it is foreseen but not safe or possible yet. It then needs no call."""
    transient: bool = False
    """What it waits for comes with time alone, so the run keeps looking."""
    blocked: str = ""
    """Why it cannot be done at all, and the cure."""
    destroys: Target | None = None
    urgent: bool = False
    """What makes it safe cannot be checked again on its host, so it goes first. It must have a lane of its own."""
    follows: tuple[tuple[str, str], ...] = ()
    """Steps of other components, by component and name, that should come first."""
    quiet: bool = False
    """It probably has nothing to do, and is shown only if it does change something."""
    unordered: bool = False
    """It does not wait for what its component comes after, which may itself be waiting for this step."""
    last: bool = False
    """It waits until every other component is complete."""

    @property
    def id(self) -> StepId:
        return self.component, self.host, self.name


class Probe(Struct, frozen=True):
    """A look at a host. It is repeated when its call differs, or a step has run on the host."""

    key: str
    host: str
    call: Call
    doing: str
    after: tuple[str, ...] = ()
    """It is made only once these components are complete."""
    volatile: bool = False
    """It is repeated after any step anywhere, and while anything is waited for."""
    optional: bool = False
    """Its kind copes if it fails, so that is not reported."""
    keep: bool = False
    """Its result holds no secret, and is stored with its age."""


class Observation(Struct):
    """A host that did not answer is unknown, never empty: its probes are in `errors`."""

    values: dict[str, Any] = {}
    errors: dict[str, str] = {}


class Selection(Struct, frozen=True):
    """The part of a site that a run is narrowed to. `None` is all."""

    hosts: frozenset[str] | None = None
    components: frozenset[str] | None = None
    watched: frozenset[str] = frozenset()
    """Those of the components that are only looked at, since others come after them."""

    def covers(self, component: str | None = None, host: str | None = None) -> bool:
        pairs = ((component, self.components), (host, self.hosts))
        return all(name is None or chosen is None or name in chosen for name, chosen in pairs)


class Leaving(Struct, frozen=True):
    """Why a host's server is about to be deleted, or is no more."""

    target: Target
    begun: bool = False
    """The grant has been given, so what holds the host is to release it."""
    returns: bool = False
    """A new server will take its name."""
    lost: bool = False
    """It has gone already, with whatever was on it."""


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
    """That may still come after one of its steps has failed."""
    unknown: bool = False
    """Something could not be seen, so it is not known to be complete."""
    usable: bool = False
    """It is not complete, and yet does its work. What comes after it need not wait."""
    provisional: bool = False
    """Applying may bring steps that cannot be foreseen."""
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    """Components that wait for this one, as those that it stood on do when it is taken down."""
    serial: int = 0
    owns: dict[str, Any] = {}
    """Entries for this kind's section of the ledger, or `REMOVED`. They are written before any step runs."""
    outputs: dict[str, dict[str, Any]] = {}
    """What was learned, by kind of output and host. `REMOVED` makes a value pending until a step has renewed it."""
    items: list[Item] = []
    warnings: list[str] = []
    faults: list[Fault] = []
    """What the files ask for and cannot have. They are refused for it, before anything is done."""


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
