"""A site's directory, as one edit of the files' layer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from moorage.base.errors import Fault, Faults, Position, refusal
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import Host
from moorage.engine.commit import Declared, Edit
from moorage.loader.components import read_component
from moorage.loader.discovery import File, site_files
from moorage.loader.hosts import HostReader
from moorage.loader.values import read_values
from moorage.store.intent import FILES
from moorage.views.edits import Given
from moorage.views.model import Template

FORMAT = 1
KEYS = ("format", "site", "include", "host_defaults", "hosts", "components", "values", "machines", "ceph")
CEPHADMS_KEYS = ("service_type", "service_name", "data_devices")
_OF_ANY_SPEC = {"service_id", "placement", "spec", "config", "unmanaged"}
_LONGEST_NAME = 64


class Loaded(NamedTuple):
    edit: Edit
    store: str
    sure: bool
    """Whether the store's name was read without a fault."""
    warnings: list[Fault]
    names: set[str]
    """Of all the files that were read."""


class _Declarations:
    def __init__(self) -> None:
        self.kinds: dict[str, Declared] = {}

    def add(self, kind: str, name: str, value: Any, of: Any, at: Position, faults: Faults) -> None:
        entries, _, places = self.kinds.get(kind) or self.kinds.setdefault(kind, Declared({}, of, {}))
        assert isinstance(places, dict)
        if name in entries:
            what = {"template": "component", "tasks": "component", "machines": "group"}.get(kind, kind)
            faults.add(at, f"the {what} '{name}' is declared twice, here and at {places[name]}", "remove or rename one")
        else:
            entries[name], places[name] = value, at


def load(site: Path) -> Loaded:
    """Faults travel with the edit, to be reported along with those that only its views show."""
    files, declared, folder = _with_components(site)
    faults = folder.faults
    if not (documents := [document for file in files for document in file.documents]) and not faults:
        raise refusal(f"there are no site files in {site}", "start a site with `moorage init`, or name one with -C")
    ours = [document for document in documents if not _is_cephadms(document)]
    values: dict[str, Given] = {}
    for document in ours:
        if document.data and document.data.keys() <= _OF_ANY_SPEC:
            document.faults.add(document.at, "this Ceph spec has no 'service_type'", "add it, as in service_type: mon")
            document.faults.unread = True
            continue
        document.allow(KEYS)
        if document.integer("format", FORMAT, 1) != FORMAT:
            document.fault("format", f"this Moorage reads format {FORMAT} only", "upgrade it")
        read_values(document, values)
    hosts = HostReader(defaults := _only(ours, "host_defaults"), Folder(site, faults))
    if defaults:
        declared.add("host_defaults", "host", hosts.defaults, Host, defaults.at, defaults.faults)
    _read_hosts(ours, hosts, declared)
    _read_machines(folder, ours, hosts, declared)
    _read_ceph(folder, documents, _only(ours, "ceph"), hosts, declared)
    before = sum(len(file.faults) for file in files)
    store = _read_site(site, _only(ours, "site", ("name", "store")), declared)
    sure = before == sum(len(file.faults) for file in files)
    for file in files:
        faults.extend(file.faults.errors)
    if faults.unread or any(file.faults.unread for file in files):
        faults.raise_if_any()
    warnings = [*faults.warnings, *(warning for file in files for warning in file.faults.warnings)]
    names = folder.read | {file.name for file in files}
    return Loaded(Edit(FILES, declared.kinds, values, faults=tuple(faults.errors)), store, sure, warnings, names)


def _with_components(site: Path) -> tuple[list[File], _Declarations, Folder]:
    """Only reading the components tells which files they name, and those are no site files."""
    files = site_files(site)
    while True:
        declared, folder = _Declarations(), Folder(site, Faults())
        _read_components((document for file in files.values() for document in file.documents), folder, declared)
        named = [files.pop(path) for path in folder.named & files.keys() if not _names_itself(files[path], declared)]
        if not any("components" in document for file in named for document in file.documents):
            folder.faults.extend(fault for file in files.values() if file.faults.unread for fault in file.faults.errors)
            return list(files.values()), declared, folder


def _names_itself(file: File, declared: _Declarations) -> bool:
    """A site that copies its only file to a host is still a site."""
    return all(template.at.file == file.name for template in declared.kinds["template"].entries.values())


def _read_components(documents: Iterable[Fields], folder: Folder, declared: _Declarations) -> None:
    for document in documents:
        components = Fields(
            document.data.get("components"), "'components'", document.place("components"), folder.faults
        )
        for name in components.data:
            template, work = read_component(name, components.child(name, what=f"component {name}"), folder)
            declared.add("template", name, template, Template, template.at, folder.faults)
            if work:
                declared.add("tasks", name, work, type(work), template.at, folder.faults)


def _only(documents: list[Fields], key: str, known: tuple[str, ...] | None = None) -> Fields | None:
    found = [document.child(key, known, what=f"'{key}'") for document in documents if key in document.data]
    for other in found[1:]:
        other.faults.add(other.at, f"'{key}' is declared twice, here and at {found[0].at}", "keep it in one place")
    return found[0] if found else None


def _read_hosts(documents: list[Fields], reader: HostReader, declared: _Declarations) -> None:
    for document in documents:
        hosts = document.child("hosts", what="'hosts'")
        for name, data in hosts.data.items():
            at = hosts.place(name)
            declared.add("host", name, reader.read(name, data, at, document.faults), Host, at, document.faults)


def _read_machines(folder: Folder, documents: list[Fields], reader: HostReader, declared: _Declarations) -> None:
    for document in (document for document in documents if "machines" in document.data):
        from moorage.loader.machines import read_machines

        groups = document.child("machines", what="'machines'")
        for name in groups.data:
            fields = groups.child(name, what=f"the group {name}")
            group, host = read_machines(str(name), fields, reader, folder.blaming(document.faults))
            twice = "machines" in declared.kinds and group.name in declared.kinds["machines"].entries
            declared.add("machines", group.name, group, type(group), fields.at, document.faults)
            for each in () if twice else group.hosts:
                declared.add("host", each, host, Host, fields.at, document.faults)


def _is_cephadms(document: Fields) -> bool:
    """An exported spec may have only a `service_name`, and the oldest OSD specs have neither."""
    return not document.data.keys().isdisjoint(CEPHADMS_KEYS)


def _read_ceph(
    folder: Folder, documents: list[Fields], cluster: Fields | None, hosts: HostReader, declared: _Declarations
) -> None:
    specs = [document for document in documents if _is_cephadms(document)]
    if not specs and not cluster:
        return
    from moorage.ceph.model import DECLARATIONS
    from moorage.ceph.reading.cluster import read_cluster
    from moorage.ceph.reading.documents import read_document

    if cluster:
        read = read_cluster(cluster, folder.blaming(cluster.faults))
        declared.add("ceph", "ceph", read, DECLARATIONS["ceph"], cluster.at, cluster.faults)
    for document in specs:
        if strays := [key for key in KEYS if key in document.data and key != "hosts"]:
            start = next(key for key in document.data if key in CEPHADMS_KEYS)
            document.fault(
                start, f"a Ceph spec shares its document with '{strays[0]}'", "put a line '---' between them"
            )
            document.faults.unread = True
        elif found := read_document(document):
            kind, name, value = found
            value, of = (value.over(hosts.defaults), Host) if isinstance(value, Host) else (value, DECLARATIONS[kind])
            declared.add(kind, name, value, of, document.at, document.faults)


def _read_site(site: Path, fields: Fields | None, declared: _Declarations) -> str:
    """Declare the site's name, and give its store."""
    fields = fields or Fields({}, "'site'", Position("the site's directory"), Faults())
    name = fields.text("name") or site.resolve().name[:_LONGEST_NAME] or "site"
    if len(name) > _LONGEST_NAME:
        fields.wrong("name", f"at most {_LONGEST_NAME} characters", "prod")
    declared.add("site", "name", name, str, fields.at, fields.faults)
    return fields.text("store")
