"""Reading a value from the store."""

from typing import Any

from moorage.base.errors import Absent, Fault
from moorage.base.values import Pending, Secret, shown
from moorage.results.views import Versioned
from moorage.site.showing import home_of, shown_view
from moorage.site.workspace import Workspace, read_only
from moorage.views.language.scope import lookup
from moorage.views.model import is_public, split_key, translator_setting
from moorage.views.stored import Views, public


@read_only
def get(workspace: Workspace, key: str, host: str | None, at: int | None, reveal: bool) -> Versioned:
    views = Views.of(workspace.committed(at))
    component, path = split_key(key)
    if reveal and workspace.owner != component:
        workspace.as_operator("reveal another's secrets")
    version, view = views.row(home_of(views, component, host))[component]
    assert view is not None
    setting = path.partition(".")[0]
    if setting not in view and setting in views.templates[component].settings and is_public(setting):
        where = f" on {host}" if host else ""
        raise Absent(Fault(None, f"{component}.{setting} has no value{where}", "it is optional, and none is given"))
    value = _inside(component, view, path.split("."), reveal) if path else shown_view(public(view), reveal)
    return Versioned(revision=views.revision.number, version=version, value=value)


def _inside(component: str, view: dict[str, Any], path: list[str], reveal: bool) -> Any:
    """A setting, or a translator's result, or a part of either."""
    name = path[0] if path[0] in view and is_public(path[0]) else translator_setting(path[0])
    if name not in view:
        from moorage.views.records import no_such

        raise no_such(component, path[0], [each.rpartition(":")[2] for each in view if is_public(each) or ":" in each])
    value = shown(view[name], reveal=reveal)
    if type(view[name]) is not Pending and (reveal or type(view[name]) is not Secret):
        for step in path[1:]:
            is_index = isinstance(value, list) and step.isdecimal() and len(step) < 19
            value = lookup(value, int(step) if is_index else step)
    return value
