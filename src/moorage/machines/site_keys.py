"""Reading `machines:`, and the hosts that its groups become."""

from collections.abc import Mapping

from msgspec.structs import replace

from moorage.base.editor_schema import Schema, described, named
from moorage.base.host import Host
from moorage.engine.kind import EditorSchema, SiteFiles
from moorage.machines.model import COMPONENT, USER, Group
from moorage.machines.reading import HOST_KEYS, GroupKeys, UserDataKeys, read_group
from moorage.views.language.scope import LinkError, plain
from moorage.views.model import Setting
from moorage.views.schema import coerce


def read(files: SiteFiles) -> None:
    for document in files.documents:
        groups = document.child(COMPONENT, what=f"'{COMPONENT}'")
        for name in groups.data:
            fields = GroupKeys.under(groups, name, f"the group {name}")
            group, host = _read_group(str(name), fields, files)
            if files.declare(COMPONENT, group.name, group, fields, "group"):
                for each in group.hosts:
                    files.declare("host", each, host, fields)


def editor_schema(host_keys: Mapping[str, Schema]) -> EditorSchema:
    meaning = "Groups of cloud servers, which become the hosts GROUP-1, GROUP-2…"
    return EditorSchema({COMPONENT: described(meaning, named(GroupKeys.schema(host_keys)))})


def _read_group(name: str, fields: GroupKeys, files: SiteFiles) -> tuple[Group, Host]:
    """A group, and the declaration of its hosts, which get their addresses once they have servers."""
    host = files.read_host(fields, HOST_KEYS)
    machine = replace(host, addresses={}, local=False, group=name).logged_in_as(host.ssh.user or USER)
    group = read_group(name, fields, _user_data(fields, files))
    if (port := host.ssh.port) not in (0, 22):
        rules = (replace(it, ports=(port, port)) if it.ports == (22, 22) else it for it in group.rules)
        group = replace(group, rules=tuple(sorted(set(rules))))
    return group, machine


def _user_data(group: GroupKeys, files: SiteFiles) -> Setting | None:
    if "user_data" not in group:
        return None
    at = group.place("user_data")
    given = group.user_data
    try:
        if not (isinstance(given, dict) and "translator" in given):
            return Setting(at, link=str(given) if isinstance(given, str) else plain(coerce(given, {})))
        target = UserDataKeys.under(group, "user_data").translator
        code = files.read_translator(target, files.folder.blaming(group.faults).beside(at.file), at)
    except LinkError as error:
        group.fault("user_data", f"the user data of {group.what}: {error.message}", error.cure)
        return None
    return Setting(at, translator=code) if code else None
