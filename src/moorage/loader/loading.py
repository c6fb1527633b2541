"""A site's directory, as one edit of the files' layer."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from moorage.base.errors import Fault, Faults, Position, refusal
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.commit import Edit
from moorage.engine.registry import REGISTRY
from moorage.loader.components import read_component
from moorage.loader.discovery import File, site_files
from moorage.loader.site_files import Declarations, Files
from moorage.loader.values import read_values
from moorage.store.intent import FILES
from moorage.views.edits import Given

FORMAT = 1
KEYS = (
    *("format", "site", "include", "host_defaults", "hosts", "components", "values"),
    *(key for each in REGISTRY for key in each.keys),
)
_LONGEST_NAME = 64


class Loaded(NamedTuple):
    edit: Edit
    store: str
    sure: bool
    """Whether the store's name was read without a fault."""
    warnings: list[Fault]
    names: set[str]
    """Of all the files that were read."""


def load(site: Path) -> Loaded:
    """Faults travel with the edit, to be reported along with those that only its views show."""
    files, declared, folder = _with_components(site)
    faults = folder.faults
    if not (documents := [document for file in files for document in file.documents]) and not faults:
        raise refusal(f"there are no site files in {site}", "start a site with `moorage init`, or name one with -C")
    values: dict[str, Given] = {}
    readable = [document for document in documents if _is_readable(document)]
    reading = Files(readable, folder, declared)
    for document in reading.documents:
        document.allow(KEYS)
        if document.integer("format", FORMAT, 1) != FORMAT:
            document.fault("format", f"this Moorage reads format {FORMAT} only", "upgrade it")
        read_values(document, values)
    _read_hosts(reading, declared)
    used = {key for document in reading.documents for key in document.data}
    for each in REGISTRY:
        if reading.documents_of(each.name) or not used.isdisjoint(each.keys):
            each.load().read(reading)
    before = sum(len(file.faults) for file in files)
    store = _read_site(site, reading.only("site", ("name", "store")), declared)
    sure = before == sum(len(file.faults) for file in files)
    for file in files:
        faults.extend(file.faults.errors)
    if faults.unread or any(file.faults.unread for file in files):
        faults.raise_if_any()
    warnings = [*faults.warnings, *(warning for file in files for warning in file.faults.warnings)]
    names = folder.read | {file.name for file in files}
    return Loaded(Edit(FILES, declared.kinds, values, faults=tuple(faults.errors)), store, sure, warnings, names)


def _with_components(site: Path) -> tuple[list[File], Declarations, Folder]:
    """Only reading the components tells which files they name, and those are no site files."""
    files = site_files(site)
    while True:
        declared, folder = Declarations(), Folder(site, Faults())
        _read_components((document for file in files.values() for document in file.documents), folder, declared)
        named = [files.pop(path) for path in folder.named & files.keys() if not _names_itself(files[path], declared)]
        if not any("components" in document for file in named for document in file.documents):
            folder.faults.extend(fault for file in files.values() if file.faults.unread for fault in file.faults.errors)
            return list(files.values()), declared, folder


def _names_itself(file: File, declared: Declarations) -> bool:
    """A site that copies its only file to a host is still a site."""
    return all(template.at.file == file.name for template in declared.kinds["template"].entries.values())


def _read_components(documents: Iterable[Fields], folder: Folder, declared: Declarations) -> None:
    for document in documents:
        components = Fields(
            document.data.get("components"), "'components'", document.place("components"), folder.faults
        )
        for name in components.data:
            template, parts = read_component(name, components.child(name, what=f"component {name}"), folder)
            for declaration, value in {"template": template, **parts}.items():
                declared.add(declaration, name, value, template.at, folder.faults, "component")


def _is_readable(document: Fields) -> bool:
    """A kind's document that lacks its first key, or has run together with one of ours, cannot be read as either."""
    keys = document.data.keys()
    for each in REGISTRY:
        start = next((key for key in keys if key in each.document_keys), "")
        strays = [key for key in KEYS if key in keys and key != "hosts"]
        if start and strays:
            message = f"a {each.document_name} shares its document with '{strays[0]}'"
            document.fault(start, message, "put a line '---' between them")
        elif keys and not start and keys <= set(each.fragment_keys):
            message = f"this {each.document_name} has no '{each.document_keys[0]}'"
            document.faults.add(document.at, message, f"add it, as in {each.document_example}")
        else:
            continue
        document.faults.unread = True
        return False
    return True


def _read_hosts(files: Files, declared: Declarations) -> None:
    for document in files.documents:
        hosts = document.child("hosts", what="'hosts'")
        for name, data in hosts.data.items():
            at = hosts.place(name)
            declared.add("host", name, files.hosts.read(name, data, at, document.faults), at, document.faults)


def _read_site(site: Path, fields: Fields | None, declared: Declarations) -> str:
    """Declare the site's name, and give its store."""
    fields = fields or Fields({}, "'site'", Position("the site's directory"), Faults())
    name = fields.text("name") or site.resolve().name[:_LONGEST_NAME] or "site"
    if len(name) > _LONGEST_NAME:
        fields.wrong("name", f"at most {_LONGEST_NAME} characters", "prod")
    declared.add("site", "name", str(name), fields.at, fields.faults)
    return fields.text("store")
