"""The two questions that `recover` asks of tasks: what to look at, and what the answers say."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from moorage.engine.protocol import Observation, Probe, Step
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.hosts.calls import host_call
from moorage.results.recovery import Unrecovered
from moorage.tasks.doubted import DOUBTED, target_of
from moorage.tasks.jobs import Jobs, works_of
from moorage.tasks.recovery import ownership
from moorage.tasks.recovery.matching import Matcher
from moorage.tasks.recovery.values import Use, agreed, uses_on, values_on, was_changed
from moorage.tasks.remote import jobs as remote_jobs
from moorage.tasks.remote import read_back
from moorage.tasks.removal import Marks
from moorage.tasks.renderings import Renderings
from moorage.views.generated import Generated
from moorage.views.model import split_key


def _differing_secret(component: str, task: str) -> Unrecovered:
    what = f"a secret that {component}.{task} has on its hosts, which may have come from `moorage set`"
    cure = f"set it again, or have it replaced with `moorage apply --allow-destroy {target_of(component, task).name}`"
    return Unrecovered(what=what, cure=cure)


class Traces:
    def __init__(self, context: RecoveryContext, observation: Observation, site: Path) -> None:
        self._context = context
        self._observation = observation
        self._renderings = Renderings(site)
        answers = {host: observation.values.get(f"all marks {host}") for host in context.hosts}
        self._marks: dict[str, Marks] = {host: marks for host, marks in answers.items() if marks}

    def probes(self) -> Iterator[Probe]:
        for host in self._context.hosts:
            yield Probe(f"all marks {host}", host, host_call(remote_jobs.marks)(wanted=None), "reading its marks")
        for host, uses in self._uses.items():
            if keys := sorted({use.key for use in uses if not use.is_edit}):
                yield Probe(f"texts {host}", host, host_call(read_back.texts)(keys=keys), "reading back its files")

    def recovered(self, steps: list[Step]) -> Recovered:
        """`steps` are those that would follow from what is known so far."""
        context = self._context
        values, disputed = agreed(self._sightings(as_written=True))
        found = Recovered(values=values, guesses=agreed(self._sightings(as_written=False))[0])
        for name, identity in self._identities.items():
            by_host = self._held.get(identity, {})
            if by_host.keys() - set(context.settled):
                hosts = sorted({*by_host, *context.owned.get(name, {}).get("hosts", ())})
                known = {key: it for key, it in context.owned.get(name, {}).items() if key not in ("stranded", DOUBTED)}
                doubted = sorted({step.name for step in steps if step.component == name and step.replaces_secret})
                found.owns[name] = known | ownership.entry_of(name, identity, hosts, self._jobs)
                found.owns[name] |= {DOUBTED: doubted} if doubted else {}
                found.missing += (_differing_secret(name, task) for task in doubted)
                found.found.append(f"the component {name}")
        if not context.stored:
            for name in self._jobs.works.keys() & {
                name for name, it in context.views.templates.items() if it.placement
            }:
                by_host = self._held.get(self._jobs.names[name], {})
                found.members[name] = ownership.longest_serving(name, by_host, self._jobs, context.silent)
        unsettled = {host: marks for host, marks in self._marks.items() if host not in context.settled}
        found.missing += ownership.undeclared(ownership.holdings(unsettled), self._identities.values())
        for key in disputed:
            cure = "they have different ones, as during a rotation; see `moorage plan`"
            found.missing.append(Unrecovered(what=f"one value of {key} on all its hosts", cure=cure))
        return found

    def _sightings(self, *, as_written: bool) -> Iterator[dict[Generated, str]]:
        """In the files that are as we wrote them, or in those that were changed on their host."""
        for host, uses in self._uses.items():
            marks = self._marks[host]
            texts = self._observation.values.get(f"texts {host}", {})
            chosen = [use for use in uses if was_changed(use, marks, texts) != as_written]
            yield from values_on(chosen, marks, texts, self._matcher)

    @cached_property
    def _held(self) -> ownership.Holdings:
        return ownership.holdings(self._marks)

    @cached_property
    def _identities(self) -> dict[str, str]:
        views = self._context.views
        as_named = Jobs(views, {name: name for name in works_of(views)}, self._renderings)
        known = {name: entry["identity"] for name, entry in self._context.owned.items()}
        return ownership.identities_in(self._held, as_named, known)

    @cached_property
    def _jobs(self) -> Jobs:
        views = self._context.views
        return Jobs(views, {name: name for name in works_of(views)} | self._identities, self._renderings)

    @cached_property
    def _matcher(self) -> Matcher:
        context = self._context
        names = {each.key: split_key(each.key) for each in context.stand_ins}
        settings = {key: context.views.templates[component].settings[name] for key, (component, name) in names.items()}
        return Matcher(context.stand_ins, {key: it.generate for key, it in settings.items() if it.generate})

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        hosts = self._marks if self._context.stand_ins else ()
        return {host: list(uses_on(self._jobs, host, self._matcher)) for host in hosts}
