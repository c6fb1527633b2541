"""Fetching a revision's `from` sources anew, as an apply of the files would."""

from collections.abc import Callable, Collection

from moorage.base.errors import InputError
from moorage.engine.commit import Edit
from moorage.server.workspace import own_sources
from moorage.site.changing import Changer
from moorage.site.workspace import Workspace
from moorage.store.revision import Revision
from moorage.views.propagate import Outcome
from moorage.views.stored import Views


def refetch(workspace: Workspace, head: Revision, local: bool, check: Callable[[], None]) -> list[str]:
    """Commit what has changed, and say which settings keep their old value and why. `check` may raise to stop it."""
    changer = Changer(workspace)
    keys = _sourced(head, local)
    kept = dict[str, str]()

    def fetched(old: Revision, some: Collection[str]) -> Outcome:
        return changer.prepare(old, Edit(), refresh=some)

    def store(some: Collection[str]) -> None:
        if some:
            changer.store(lambda old: fetched(old, some), "fetch sources")

    try:
        store(keys)
    except InputError:
        # One that is down must not hold the others back. The changer asks none of them twice.
        for key in keys:
            check()
            try:
                store([key])
            except InputError as error:
                kept[key] = error.faults[0].message.removeprefix(f"{key}: ")
    return [f"the source of {key}, whose last value stays: {cause}" for key, cause in kept.items()]


def _sourced(head: Revision, local: bool) -> list[str]:
    ways = own_sources(local)
    return [
        f"{component}.{name}"
        for component, template in sorted(Views.of(head).templates.items())
        for name, setting in template.settings.items()
        if setting.source and ways & setting.source.request.keys()
    ]
