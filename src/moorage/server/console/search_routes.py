"""One search through all that has a page."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from moorage.server.background.runs import runs, shown_run
from moorage.server.console.catalog import components, in_natural_order
from moorage.server.console.pages import pages_of
from moorage.server.console.results import Hit, Hits
from moorage.server.console.status_routes import cache_of
from moorage.server.web.routes import READERS, Call, Fields, route
from moorage.views.stored import Views

_MOST_OF_A_KIND = 6


class Search(Fields, frozen=True):
    q: Annotated[str, Meta(max_length=512, description="Words that a hit must all hold, in any case")] = ""


@route("GET", "/v1/search", READERS, query=Search, gives=Hits)
def search(call: Call) -> Hits:
    """Hosts, services, daemons, disks, components, settings, runs and the rows of kinds' pages, but never a value."""
    words = call.query.q.casefold().split()
    by_kind: dict[str, list[Hit]] = {}
    for hit in _everything(call) if words else ():
        text = f"{hit.name} {hit.detail}".casefold()
        if all(word in text for word in words):
            by_kind.setdefault(hit.kind, []).append(hit)

    def distance(hit: Hit) -> int:
        name = hit.name.casefold()
        whole = " ".join(words)
        return [whole in (name, name.partition(".")[2]), name.startswith(whole), whole in name, True].index(True)

    best = [sorted(hits, key=distance)[:_MOST_OF_A_KIND] for hits in by_kind.values()]
    shown = [hit for hits in sorted(best, key=lambda hits: distance(hits[0])) for hit in hits]
    return Hits(items_=shown, more=sum(map(len, by_kind.values())) - len(shown))


def _everything(call: Call) -> Iterator[Hit]:
    views = Views.of(call.state.head)
    cache = cache_of(call)
    status = cache.status
    hosts = views.hosts.whole()
    for name in in_natural_order(hosts):
        yield Hit(kind="host", name=name, detail=" ".join((hosts[name].address, *hosts[name].labels)))
    for service in status.services:
        yield Hit(kind="service", name=service.name, within=service.kind)
    for unit in (it for it in status.units if it.kind != "tasks"):
        yield Hit(kind="daemon", name=unit.name, within=unit.host, detail=f"{unit.state} on {unit.host}")
    for name, known in cache.disks.items():
        for disk in known.state.disks if known.state and name in hosts else ():
            yield Hit(kind="disk", name=disk.identity or disk.path, within=name, detail=f"{name}:{disk.path}")
    for component, template in components(views).items():
        yield Hit(kind="component", name=component)
        yield from (Hit(kind="setting", name=f"{component}.{it}", within=component) for it in template.public())
    for name, (page, panels) in pages_of(status, call.runtime.store).items():
        for panel, rows in panels.items():
            names = dict.fromkeys(row[0].text for row in rows if row[0].text)
            yield from (Hit(kind="entry", name=it, within=f"{name}/{panel}", detail=page.title) for it in names)
    for run in map(shown_run, runs(call.runtime.store).newest_first()):
        detail = f"{run.kind} of revision {run.revision or '?'}, {run.outcome or run.state}, by {run.author}"
        yield Hit(kind="run", name=run.id, within=run.kind, detail=detail)
