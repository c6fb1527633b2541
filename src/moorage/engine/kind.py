"""What a kind of component declares about itself. `engine/registry.py` lists the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import Host
from moorage.engine.disruption import Disruption, Stance
from moorage.engine.health import unseen_components
from moorage.engine.implied import Implied
from moorage.engine.pages import FilledPage
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe, Step
from moorage.engine.reboot_terms import RebootTerms
from moorage.engine.recovery import Note, Recovered, RecoveryContext
from moorage.engine.status import KindStatus, components_status
from moorage.hosts.calls import Request
from moorage.results.health import HealthCheck
from moorage.store.intent import Intent
from moorage.store.revision import Revision
from moorage.views.model import Setting, Template, TranslatorCode
from moorage.views.stored import Views

Section = Mapping[str, Any]
"""A kind's section of the ledger."""


class ModulePart(NamedTuple):
    """One of a kind's `module_keys`, in one use of a module."""

    module: str
    at: Position
    """Where it is used."""
    own: Fields
    """As the module has it."""
    changes: list[Fields]
    """As it stands beside each `use` that leads to the module."""
    renamed_from: str


class SiteFiles(Protocol):
    """A site's files while they are read."""

    documents: list[Fields]
    """The documents in Moorage's own format."""
    folder: Folder
    host_defaults: Host

    def documents_of(self, kind: str) -> list[Fields]:
        """The documents that have one of the kind's `document_keys`."""

    def only(self, key: str) -> Fields | None:
        """A top-level key that may stand in only one document."""

    def in_modules(self, key: str) -> list[ModulePart]:
        """One of the kind's `module_keys`, in each module that has it."""

    def declare(self, declaration: str, name: str, value: Any, where: Fields, what: str = "") -> bool:
        """Add to the intent. A name that is taken is a fault, in which `what` describes it, and gives False."""

    def read_host(self, fields: Fields, keys: Collection[str]) -> Host:
        """These keys of a host, over the defaults."""

    def read_translator(self, target: str, folder: Folder, at: Position) -> TranslatorCode | None: ...


class ComponentPart(NamedTuple):
    """What a kind has read from its keys in a component."""

    declaration: Any
    settings: Mapping[str, Setting] = {}
    """Private settings that the component needs for it."""


class EditorSchema(NamedTuple):
    keys: Mapping[str, Schema] = {}
    component_keys: Mapping[str, Schema] = {}
    document: Schema | None = None
    module_keys: Mapping[str, Schema] = {}


class HostNeeds(NamedTuple):
    """What `doctor` and `status` check on the hosts of a site that has the kind."""

    root_for: str = ""
    """What needs root, if anything does."""
    clock_drift: float = 2.0
    """The most seconds by which a host's clock may be off."""


class Checkup(NamedTuple):
    """One of `doctor`'s checks. What its call returns is shown."""

    check: str
    subject: str
    request: Request


class SettingsReader(NamedTuple):
    """Something other than a link that reads settings, for `explain`."""

    name: str
    keys: Collection[str]
    at: Position


class Reach(NamedTuple):
    """How far a change reaches, and so what must be checked again."""

    before: Views | None
    """The revision that it changes, which has passed its checks. None asks for everything to be checked."""
    rows: Collection[str]
    """The hosts whose views differ, with `SITE` for the site's."""
    values_only: bool
    """Whether every declaration, fact and output is as before."""


class Kind(ABC):
    """Every method but those that read the files is a pure function of plain data."""

    name: ClassVar[str]
    """As in the registry."""
    token_setting: ClassVar[str] = ""
    """The generated secret of its component from which its daemons' token for the server is made."""
    takes_operations: ClassVar[bool] = False
    """Whether it takes one-off operations. A server then looks after it under any hold that does not change it."""

    def __init__(self, site: Path = Path()) -> None:
        self.site = site

    # The files

    @classmethod
    def read(cls, files: SiteFiles) -> None:
        """Declare what its top-level keys and its documents hold."""
        raise NotImplementedError(f"the kind '{cls.name}' has top-level keys, and so needs a `read`")

    @classmethod
    def read_component(cls, name: str, at: Position, parts: dict[str, Fields], folder: Folder) -> ComponentPart:
        """For a kind with `component_keys`. `parts` says where each of the component's keys was written."""
        raise NotImplementedError

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return EditorSchema()

    # A commit

    def declare(self, intent: Intent, faults: Faults) -> dict[str, Template]:
        """The views that its declarations give, beyond those that users wrote as templates."""
        return {}

    def implied(self, intent: Intent, placed: Callable[[], Views], faults: Faults) -> Iterable[Implied]:
        """The ordinary components that carry out some of its declarations.

        `placed` gives the hosts, and the members of all other templates. It has no views yet.
        """
        return ()

    def check(self, views: Views, reach: Reach, faults: Faults) -> None:
        """Refuse a revision that could not be applied."""
        return

    # A run

    @abstractmethod
    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        """All that it needs to see. It is asked again with the answers, until it wants nothing new."""

    @abstractmethod
    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        """A plan for each declared component."""

    def release(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        """A plan for each component that it owns and that is no longer declared."""
        return []

    def disruptions(self, context: PlanContext) -> Iterable[Disruption]:
        """The hosts that this kind wants out of service."""
        return ()

    def stances(self, context: PlanContext, observation: Observation) -> dict[str, Stance]:
        """By host, its answer to each of `context.disruptions`. By default it only has to release what is erased."""
        erased = (host for host, disruption in context.disruptions.items() if disruption.erases)
        return {host: Stance(drained=self.name not in context.held.get(host, ())) for host in erased}

    def reboot_terms(self, context: PlanContext, observation: Observation) -> RebootTerms:
        """What it asks of a rolling reboot."""
        return RebootTerms()

    def reboot_steps(self, context: PlanContext, plans: list[ComponentPlan]) -> Iterable[Step]:
        """Those of its steps that belong to a rolling reboot. `moorage reboot` takes no other."""
        return ()

    @classmethod
    def reboot_entries(cls, section: Section) -> Section:
        """The entries of its section that belong to a rolling reboot. `moorage reboot` stores no other."""
        return {}

    @classmethod
    def prerequisites(cls, views: Views) -> Mapping[str, Collection[str]]:
        """By component, those that a run for that component alone must look at too."""
        return {}

    @classmethod
    def parts(cls, views: Views, section: Section) -> Collection[str]:
        """The components that a run for the kind's own component covers too, if they exist."""
        return ()

    @classmethod
    def login_seed(cls, revision: Revision) -> str:
        """What the site's own SSH key is made from, if this kind has given it one."""
        return ""

    # Its section of the ledger

    @classmethod
    def held_hosts(cls, section: Section) -> Iterable[str]:
        """The hosts that have something of its own. Moorage remembers how to reach them, and deletes none's server."""
        return ()

    @classmethod
    def owned_components(cls, section: Section) -> Iterable[str]:
        """The names that `--component` takes although the files no longer have them."""
        return [cls.name] if section else []

    @classmethod
    def held_clouds(cls, section: Section) -> Iterable[str]:
        """The clouds that have something of its own, and that `--forget` takes."""
        return ()

    @classmethod
    def operations(cls, section: Section) -> Section:
        """The entries that are unfinished operations."""
        return {}

    @classmethod
    def differs(cls, before: Views, after: Views) -> bool:
        """Whether two revisions ask different things of it."""
        return True

    # After the loss of the store

    @classmethod
    def note(cls, views: Views, section: Section) -> Note | None:
        """What each run is to leave on some hosts, so that `recover` need not infer it."""
        return None

    def traces(self, context: RecoveryContext, observation: Observation) -> list[Probe]:
        """All that `recover` needs to see. It is asked again with the answers, until it wants nothing new."""
        return []

    def recover(self, context: RecoveryContext, observation: Observation) -> Recovered:
        """What the answers say of the lost store. A generated value that no kind finds is kept from being made anew."""
        return Recovered()

    # Diagnostics

    def status(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> KindStatus:
        """What the console shows of it, with any pages of its own. By default that is the `items` of its plans."""
        return components_status(context, plans)

    @classmethod
    def stored_pages(cls, section: Section, applier: str | None) -> Iterable[FilledPage]:
        """Its pages of the console that need no look at the hosts. `applier` holds the lease on applying."""
        return ()

    def health(
        self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]
    ) -> Iterable[HealthCheck]:
        """Its checks for `moorage status`. By default a component is unknown if part of it could not be seen."""
        return unseen_components(context, plans)

    @classmethod
    def host_needs(cls) -> HostNeeds:
        return HostNeeds()

    @classmethod
    def checkups(cls, intent: Intent) -> Iterable[Checkup]:
        return ()

    @classmethod
    def settings_readers(cls, views: Views) -> Iterable[SettingsReader]:
        return ()
