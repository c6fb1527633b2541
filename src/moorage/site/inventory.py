"""Hosts with their views and translators' results, in the one shape that Hiera and Ansible read from any source."""

from collections.abc import Collection

from msgspec.structs import asdict

from moorage.base.host import Host
from moorage.base.values import Pending, Secret, revealed
from moorage.site.workspace import Json
from moorage.views.model import SITE, is_public, translator_setting
from moorage.views.stored import Views

FORMAT = 1
_TRANSLATOR = translator_setting("")


def chosen(views: Views, hosts: Collection[str] | None) -> list[str]:
    """`hosts` is a filter, as it must be for an export: it is the reader that knows whether a host may be missing."""
    hosts = [hosts] if isinstance(hosts, str) else hosts
    return sorted(views.hosts if hosts is None else {name for name in hosts if name in views.hosts})


def inventory(views: Views, names: list[str], site_wide: bool, reveal: bool) -> Json:
    views.rows(names)
    return {
        "format": FORMAT,
        "revision": views.revision.number,
        "site": _share(views, SITE, reveal) if site_wide else None,
        "hosts": {name: {"host": _host(name, views.hosts[name]), **_share(views, name, reveal)} for name in names},
    }


def _host(name: str, host: Host) -> Json:
    return {"name": name} | asdict(host) | {"labels": list(host.labels), "ssh": asdict(host.ssh)}


def _share(views: Views, host: str, reveal: bool) -> Json:
    """What is masked or pending is left out and named, so that no stand-in can be taken for a value."""
    share: Json = {"views": {}, "translations": {}, "secret": [], "missing": {}}
    for component, (_, view) in sorted(views.row(host).items()):
        if view is None or views.templates[component].internal:
            continue
        settings = share["views"].setdefault(component, {})
        for setting, value in view.items():
            name = setting.removeprefix(_TRANSLATOR)
            # As with `get`, a setting hides a translator of its name.
            if not is_public(name) or (name != setting and name in view):
                continue
            key = f"{component}.{name}"
            if type(value) is Secret:
                share["secret"].append(key)
            if type(value) is Pending:
                share["missing"][key] = f"is pending: it waits for {value.producer}"
            elif type(value) is Secret and not reveal:
                share["missing"][key] = "is secret, and was read without `reveal`"
            else:
                holder = settings if name == setting else share["translations"].setdefault(component, {})
                holder[name] = revealed(value)
    return share
