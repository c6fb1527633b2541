"""Reading `machines:`, and the hosts that its groups become."""

from msgspec.structs import replace

from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import Host
from moorage.loader.hosts import HostReader
from moorage.machines.model import USER, Group
from moorage.machines.reading import HOST_KEYS, read_group
from moorage.views.language.scope import LinkError, plain
from moorage.views.model import Setting
from moorage.views.schema import coerce


def read_machines(name: str, fields: Fields, hosts: HostReader, site: Folder) -> tuple[Group, Host]:
    """A group, and what each of its hosts is until it has a server."""
    host = hosts.over(hosts.defaults, fields, HOST_KEYS)
    machine = replace(host, addresses={}, local=False, group=name).logged_in_as(host.ssh.user or USER)
    group = read_group(name, fields, _user_data(fields, site))
    if (port := host.ssh.port) not in (0, 22):
        rules = (replace(it, ports=(port, port)) if it.ports == (22, 22) else it for it in group.rules)
        group = replace(group, rules=tuple(sorted(set(rules))))
    return group, machine


def _user_data(group: Fields, site: Folder) -> Setting | None:
    if "user_data" not in group:
        return None
    at, given = group.place("user_data"), group.data["user_data"]
    try:
        if not (isinstance(given, dict) and "translator" in given):
            return Setting(at, link=str(given) if isinstance(given, str) else plain(coerce(given, {})))
        from moorage.loader.translators import read_translator

        code = read_translator(group.child("user_data", ("translator",)).text("translator"), site.beside(at.file), at)
    except LinkError as error:
        group.fault("user_data", f"the user data of {group.what}: {error.message}", error.cure)
        return None
    return Setting(at, translator=code) if code else None
