"""The pages that the kinds give."""

from moorage.engine.pages import FilledPage
from moorage.engine.registry import kinds_among
from moorage.server.console.status import LastSurvey
from moorage.store.leases import holder
from moorage.store.store import Store


def pages_of(status: LastSurvey, store: Store) -> dict[str, FilledPage]:
    """Those of the last look, and those that come from the store as it is now."""
    applier = holder(store.driver, "apply")
    found = [page for kind in status.kinds for page in kind.pages]
    for kind in kinds_among(store.root().ledger.keys()):
        found += kind.stored_pages(store.ledger(kind.name), applier)
    return {it.page.name: it for it in sorted(found, key=lambda it: it.page.title)}
