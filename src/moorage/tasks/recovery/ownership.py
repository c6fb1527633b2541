"""Which components the hosts' marks belong to, and which hosts have served each the longest."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from moorage.base.errors import listing
from moorage.results.recovery import Unrecovered
from moorage.tasks.grants import EVERYTHING
from moorage.tasks.jobs import Jobs
from moorage.tasks.removal import Marks

Holdings = dict[str, dict[str, Marks]]
"""The marks by the name of their component, and then by host."""


def holdings(marks: Mapping[str, Marks]) -> Holdings:
    found: Holdings = {}
    for host, each in sorted(marks.items()):
        for key, mark in each.items():
            found.setdefault(mark["component"], {}).setdefault(host, {})[key] = mark
    return found


def identities_in(held: Holdings, jobs: Jobs, known: Mapping[str, str]) -> dict[str, str]:
    """By declared component, the name that its marks bear, which is the first name that it had."""
    names = {name: identity for name, identity in known.items() if name in jobs.works}
    unclaimed = held.keys() - known.values()
    for name in sorted(jobs.works.keys() - names.keys()):
        if identity := next((it for it in (name, jobs.views.templates[name].renamed_from) if it in unclaimed), ""):
            names[name] = identity
            unclaimed.discard(identity)
    alike = {name: _alike(name, unclaimed, held, jobs) for name in jobs.works.keys() - names.keys()}
    wanted = [identity for each in alike.values() for identity in each]
    return names | {name: each[0] for name, each in alike.items() if len(each) == 1 == wanted.count(each[0])}


def _alike(name: str, identities: Collection[str], held: Holdings, jobs: Jobs) -> list[str]:
    """The names whose marks are all of this component's tasks and on its hosts, as after a rename long ago."""
    tasks = {(task.name, driver) for task in jobs.works[name].tasks for driver in (task.driver, "stamp")}

    def fits(by_host: dict[str, Marks]) -> bool:
        marked = {(mark["task"], mark["driver"]) for marks in by_host.values() for mark in marks.values()}
        return marked <= tasks and any(_has_its_own(name, host, marks, jobs) for host, marks in by_host.items())

    return [identity for identity in identities if fits(held[identity])]


def _has_its_own(name: str, host: str, marks: Marks, jobs: Jobs) -> bool:
    """Whether a mark is of the very file or unit that the component manages there, or of its very command."""
    if host not in jobs.members[name]:
        return False
    digests = {mark.get("digest") for mark in marks.values()}
    items = ((rendered, item) for rendered in jobs.on(name, host) for item in rendered.items)
    return any(item.digest in digests or jobs.key(name, rendered, item) in marks for rendered, item in items)


def longest_serving(name: str, by_host: Mapping[str, Marks], jobs: Jobs, silent: Collection[str]) -> list[str]:
    """A component's hosts, so ordered that a `once` task stays where it ran, and a `count` keeps a silent host."""
    once = {task.name for task in jobs.works[name].tasks if task.once}
    ran = {host: len(once & {mark["task"] for mark in marks.values()}) for host, marks in by_host.items()}
    marked = sorted(by_host, key=lambda host: -ran[host])
    if once and not any(ran.values()):
        return [*sorted(silent), *marked]
    return [*marked, *sorted(silent)]


def entry_of(name: str, identity: str, hosts: Collection[str], jobs: Jobs) -> dict[str, Any]:
    """A component's entry in the ledger. A lost override may have placed it, so it leaves no host without a grant."""
    work = jobs.works[name]
    beyond = [host for host in hosts if host not in jobs.members[name]]
    entry = {"identity": identity, "after": list(work.after), "keep": work.keep}
    if work.keep:
        return entry | {"hosts": [host for host in hosts if host not in beyond]}
    return entry | {"hosts": list(hosts)} | ({"stranded": {host: [EVERYTHING] for host in beyond}} if beyond else {})


def undeclared(held: Holdings, identities: Collection[str]) -> Iterator[Unrecovered]:
    for identity in sorted(held.keys() - set(identities)):
        what = f"a component for what '{identity}' has on {listing(held[identity])}"
        yield Unrecovered(what=what, cure="it is left as it is; to manage it, declare it under that name")
