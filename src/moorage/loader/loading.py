"""A site's directory, as one edit of the files' layer."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from moorage.base.errors import Fault, Faults, InputError, Position, refusal
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.keys import Child, Free, Integer, Listed, Named, Names, Section, Text, Texts
from moorage.engine.commit import Edit
from moorage.engine.registry import REGISTRY
from moorage.loader.discovery import File, site_files
from moorage.loader.encrypted import (
    Decrypt,
    Decrypter,
    encrypted_files,
    read_recipients,
    warn_of_other_recipients,
    withhold,
)
from moorage.loader.hosts import HostDefaultsKeys, HostKeys
from moorage.loader.label_slips import warn_of_near_labels
from moorage.loader.labels import LabelKeys, read_labels
from moorage.loader.modules.sources import ModuleSources
from moorage.loader.site_files import Declarations, Files, only
from moorage.loader.uses import ComponentReader
from moorage.loader.values import ValueKeys, read_values
from moorage.store.intent import FILES
from moorage.views.edits import Given

FORMAT = 1
_LONGEST_NAME = 64
_SHARED_KEYS = ("hosts", "labels")
"""Keys of ours that a kind's document may have too, with a meaning of its own."""


class SiteKeys(Section):
    name = Text("The site's name; by default its directory's")
    store = Text("The URL of its store")


class FileKeys(Section):
    """The top level of a document in Moorage's own format."""

    borrowed = tuple(key for each in REGISTRY for key in each.keys)

    format = Integer("The version of the site files' format", FORMAT, least=1)
    site = Child("The site's name and its store", SiteKeys)
    include = Names("Globs of further site files")
    recipients = Texts("The public keys to which secrets are encrypted, by the name of their owner")
    host_defaults = Child("Keys that every host has unless it gives its own", HostDefaultsKeys)
    hosts = Named("The hosts that exist already, by name", HostKeys, "host {name}")
    labels = Named("Labels that imply others, or that no host has yet", LabelKeys, "label {name}")
    components = Free("Each owns a view of settings, and may have tasks")
    values = Listed(
        "Values of settings, for the site, a label or a host",
        ValueKeys,
        "an entry of 'values'",
        example="[{set: {COMPONENT.SETTING: VALUE}}]",
    )


class Loaded(NamedTuple):
    edit: Edit
    store: str
    sure: bool
    """Whether the store's name was read without a fault."""
    warnings: list[Fault]
    names: set[str]
    """The names of all the files that were read."""
    recipients: dict[str, str]
    encrypted_values: dict[str, list[Position]]
    encrypted_files: dict[str, Position]


def load(site: Path, decrypt: Decrypt = withhold, sources: ModuleSources | None = None) -> Loaded:
    """Read a site. Its faults are kept in the edit, and reported together with those that propagation finds.

    Without `decrypt`, encrypted values are pending.
    """
    decrypter = Decrypter(decrypt)
    sources = sources or ModuleSources(site)
    files, declared, folder = _with_components(site, decrypter, sources)
    faults = folder.faults
    faults.extend(decrypter.faults.values())
    if not (documents := [document for file in files for document in file.documents]) and not faults:
        raise refusal(f"there are no site files in {site}", "start a site with `moorage init`, or name one with -C")
    values: dict[str, Given] = {}
    readable = [document for document in documents if _is_readable(document)]
    reading = Files(readable, folder, declared)
    own = list(map(FileKeys.of, reading.documents))
    read_labels((label for document in own for label in document.labels), reading)
    for document in own:
        if document.format != FORMAT:
            document.fault("format", f"this Moorage reads format {FORMAT} only", "upgrade it")
        read_values(document.values, values)
        for name, host in document.hosts:
            reading.declare("host", name, reading.hosts.read(name, host), host)
    used = {key for document in reading.documents for key in document.data} | declared.module_parts.keys()
    for each in REGISTRY:
        if reading.documents_of(each.name) or not used.isdisjoint(each.keys):
            each.load().read(reading)
    recipients = read_recipients(reading.only("recipients"))
    templates = declared.kinds["template"].entries.values() if "template" in declared.kinds else ()
    secret_files = encrypted_files(site, templates)
    if recipients:
        warn_of_other_recipients(recipients.values(), decrypter.places, secret_files, folder)
    before = sum(len(file.faults) for file in files)
    store = _read_site(site, only(reading.documents, "site", SiteKeys.known), declared)
    sure = before == sum(len(file.faults) for file in files)
    for file in files:
        faults.extend(file.faults.errors)
    if faults.unread or any(file.faults.unread for file in files):
        faults.raise_if_any()
    sources.save()
    warn_of_near_labels(declared.kinds, faults)
    warnings = [*sources.warnings, *faults.warnings, *(warning for file in files for warning in file.faults.warnings)]
    names = folder.read | {file.name for file in files}
    edit = Edit(FILES, declared.kinds, values, faults=tuple(faults.errors))
    return Loaded(edit, store, sure, warnings, names, recipients, decrypter.places, secret_files)


def recipients_of(site: Path) -> dict[str, str]:
    """The site's recipients alone, so that a secret can be encrypted while the rest is still being written."""
    files = site_files(site).values()
    written = [document for file in files for document in file.documents if "recipients" in document.data]
    if not written:
        # They may be in a file that cannot be read.
        faults = [fault for file in files if file.faults.unread for fault in file.faults.errors]
        if faults:
            raise InputError(*faults)
    own_faults = Faults()
    documents = [Fields(document.data, document.what, document.at, own_faults) for document in written]
    recipients = read_recipients(only(documents, "recipients"))
    own_faults.raise_if_any()
    return recipients


def _with_components(
    site: Path, decrypter: Decrypter, sources: ModuleSources
) -> tuple[list[File], Declarations, Folder]:
    """The site files, with their components read. A file that a component names is not a site file itself."""
    files = site_files(site)
    for document in (document for file in files.values() if file.has_encrypted_values for document in file.documents):
        decrypter.decrypt_in(document)
    while True:
        folder = Folder(site, Faults())
        reader = ComponentReader(folder, decrypter, sources)
        declared = reader.declared
        documents = [document for file in files.values() for document in file.documents]
        _read_components(documents, reader, folder.faults)
        named = [files.pop(path) for path in folder.named & files.keys() if not _names_itself(files[path], declared)]
        if not any("components" in document for file in named for document in file.documents):
            folder.faults.extend(fault for file in files.values() if file.faults.unread for fault in file.faults.errors)
            return list(files.values()), declared, folder


def _names_itself(file: File, declared: Declarations) -> bool:
    """Whether all components are in this file, which then stays a site file even if a task copies it."""
    return all(template.at.file == file.name for template in declared.kinds["template"].entries.values())


def _read_components(documents: Iterable[Fields], reader: ComponentReader, faults: Faults) -> None:
    for document in documents:
        components = Fields(document.data.get("components"), "'components'", document.place("components"), faults)
        for name in components.data:
            reader.read(name, components.child(name, what=f"component {name}"))


def _is_readable(document: Fields) -> bool:
    """Refuse a kind's document that lacks its first key, or that no `---` separates from one in Moorage's format."""
    keys = document.data.keys()
    for each in REGISTRY:
        start = next((key for key in keys if key in each.document_keys), "")
        strays = [key for key in keys if key in FileKeys.known and key not in _SHARED_KEYS]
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


def _read_site(site: Path, written: Fields | None, declared: Declarations) -> str:
    """Declare the site's name, and return its store."""
    fields = SiteKeys.of(written or Fields({}, "'site'", Position("the site's directory"), Faults()))
    name = fields.name or site.resolve().name[:_LONGEST_NAME] or "site"
    if len(name) > _LONGEST_NAME:
        fields.wrong("name", f"at most {_LONGEST_NAME} characters", "prod")
    declared.add("site", "name", str(name), fields.at, fields.faults)
    return fields.store
