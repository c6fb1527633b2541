"""Users' components, as a kind."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.kind import ComponentPart, EditorSchema, Kind, Section, SettingsReader
from moorage.engine.protocol import Observation, Outlook, Probe, Situation
from moorage.store.table import REMOVED
from moorage.tasks import site_keys
from moorage.tasks.checking import Managed, check_declarations, check_host, settings_used
from moorage.tasks.jobs import Jobs, identities, works_of
from moorage.tasks.model import KIND
from moorage.tasks.observing import Observed, probes
from moorage.tasks.planning import Planner
from moorage.tasks.rendering import Renderings
from moorage.views.stored import Views


class Tasks(Kind):
    name = KIND

    def __init__(self, site: Path) -> None:
        super().__init__(site)
        self._renderings = Renderings(site)
        self._last: Jobs | None = None

    @classmethod
    def read_component(cls, name: str, at: Position, parts: dict[str, Fields], folder: Folder) -> ComponentPart:
        return site_keys.read_component(name, at, parts, folder)

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return site_keys.editor_schema()

    @classmethod
    def prerequisites(cls, views: Views) -> Mapping[str, Collection[str]]:
        return {name: work.after for name, work in works_of(views).items()}

    @classmethod
    def held_hosts(cls, section: Section) -> Iterator[str]:
        return (host for entry in section.values() for host in entry["hosts"])

    @classmethod
    def owned_components(cls, section: Section) -> Collection[str]:
        return section.keys()

    @classmethod
    def settings_readers(cls, views: Views) -> Iterator[SettingsReader]:
        for component, work in sorted(works_of(views).items()):
            for task in work.tasks:
                keys = [f"{component}.{name}" for name in settings_used(component, task, views.templates[component])]
                yield SettingsReader(f"{component}.{task.name}", keys, task.at)

    def check(self, views: Views, hosts: Collection[str] | None, faults: Faults) -> None:
        unfit = check_declarations(works_of(views), views.templates.whole(), faults)
        jobs = Jobs(views, {}, self._renderings)
        placed = {name: members for name, members in jobs.members.items() if name not in unfit}
        concerned = {host for members in placed.values() for host in members if hosts is None or host in hosts}
        views.rows(concerned)
        here: Managed = {}
        for host in sorted(concerned):
            rendered = {name: jobs.on(name, host) for name, members in placed.items() if host in members}
            # Local hosts are all one machine.
            check_host(host, rendered, here if views.hosts[host].local else {}, faults)

    def confided(self, host: str) -> Collection[str]:
        return self._renderings.confided.get(host, ())

    def observe(self, situation: Situation, observation: Observation) -> list[Probe]:
        return list(probes(self._jobs(situation), situation))

    def plan(self, situation: Situation, observation: Observation) -> list[Outlook]:
        declared = [name for name in self._jobs(situation).names if name in situation.views.templates]
        return self._outlooks(declared, situation, observation)

    def release(self, situation: Situation, observation: Observation) -> list[Outlook]:
        templates, owned = situation.views.templates, situation.owned
        gone = [name for name in self._jobs(situation).names if name not in templates]
        kept = [name for name in gone if owned[name]["keep"] and not situation.destroying]
        outlooks = self._outlooks([name for name in gone if name not in kept], situation, observation)
        for outlook in outlooks:
            outlook.before = tuple(name for name in owned[outlook.component]["after"] if name not in templates)
        return outlooks + [Outlook(component=name, owns={name: REMOVED}) for name in kept]

    def _outlooks(self, components: list[str], situation: Situation, observation: Observation) -> list[Outlook]:
        jobs = self._jobs(situation)
        chosen = sorted(name for name in components if situation.selection.covers(name))
        return Planner(jobs, situation, Observed(jobs, observation)).outlooks(chosen)

    def _jobs(self, situation: Situation) -> Jobs:
        jobs, names = self._last, identities(situation)
        if not jobs or jobs.views is not situation.views or jobs.names != names:
            jobs = self._last = Jobs(situation.views, names, self._renderings)
        return jobs
