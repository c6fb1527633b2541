"""The revisions, and the changes between two of them."""

from collections.abc import Collection, Iterable
from typing import Any

from moorage.base.moments import moment
from moorage.base.values import Pending, Secret, shown
from moorage.results.revisions import Diff, ShownChange, ShownRevision
from moorage.site.grouping import grouped_changes
from moorage.site.workspace import Workspace, read_only
from moorage.store.blobs import load_all
from moorage.store.revision import Revision
from moorage.views.stored import ABSENT, Change, Views, changes


@read_only
def history(workspace: Workspace, limit: int | None) -> list[ShownRevision]:
    root = workspace.store.root()
    numbers = list(map(str, range(root.head, root.first - 1, -1)[:limit]))
    refs = root.revisions.some(numbers)
    load_all(refs.values(), Revision)
    return [shown_revision(refs[number].load(Revision)) for number in numbers]


def shown_revision(revision: Revision) -> ShownRevision:
    return ShownRevision(
        revision=revision.number,
        time=moment(revision.time),
        author=revision.author,
        message=revision.message,
        held=revision.held,
    )


@read_only
def diff(workspace: Workspace, first: int, second: int | None, reveal: bool, grouped: bool) -> Diff:
    old = workspace.committed(first)
    new = workspace.committed(second)
    found = visible_changes(old, new)
    if old.number > new.number:
        found = [change._replace(new=_as_now(change.new, change.old)) for change in found]
    each = shown_changes(found, reveal)
    return Diff(from_=old.number, to=new.number, changes=grouped_changes(each) if grouped else each)


def visible_changes(old: Revision, new: Revision, hosts: Collection[str] | None = None) -> list[Change]:
    templates = (*Views.of(old).templates.items(), *Views.of(new).templates.items())
    internal = {name for name, template in templates if template.internal}
    found = [change for change in changes(old, new, hosts) if change.component not in internal]
    if new.templates is old.templates:
        return found
    from moorage.views.late_secrets import sealed_changes

    return sealed_changes(found, old, new)


def shown_changes(found: Iterable[Change], reveal: bool) -> list[ShownChange]:
    def side(value: Any) -> Any:
        if value is ABSENT:
            return None
        return shown(value, reveal=reveal) if type(value) in (Secret, Pending) else value

    return [
        ShownChange(component=component, host=host or None, setting=setting, old=side(_as_now(old, new)), new=side(new))
        for component, host, setting, old, new in found
    ]


def _as_now(earlier: Any, later: Any) -> Any:
    """A value that has become a secret was one all along."""
    is_clear = earlier is not ABSENT and type(earlier) not in (Secret, Pending)
    return Secret(earlier) if is_clear and type(later) is Secret else earlier
