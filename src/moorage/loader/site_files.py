"""A site's documents while they are read, and what has been declared from them."""

from collections.abc import Collection
from typing import Any

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import Host
from moorage.engine.commit import Declared
from moorage.engine.kind import ModulePart
from moorage.engine.registry import REGISTRY
from moorage.loader.hosts import HostReader
from moorage.loader.modules.naming import PLACEHOLDER
from moorage.views.model import TranslatorCode


class Declarations:
    def __init__(self) -> None:
        self.kinds: dict[str, Declared] = {}
        self.module_parts: dict[str, list[ModulePart]] = {}

    def add(self, declaration: str, name: str, value: Any, at: Position, faults: Faults, what: str = "") -> bool:
        if declaration not in self.kinds:
            self.kinds[declaration] = Declared({}, type(value), {})
        entries, _, places = self.kinds[declaration]
        assert isinstance(places, dict)
        if name in entries and places[name] == at:
            message = f"each use of this module declares the {what or declaration} '{name}'"
            faults.add(at, message, f"put {PLACEHOLDER} in its name")
            return False
        if name in entries:
            message = f"the {what or declaration} '{name}' is declared twice, here and at {places[name]}"
            faults.add(at, message, "remove or rename one")
            return False
        entries[name] = value
        places[name] = at
        return True


def owner_of(document: Fields) -> str:
    """The kind whose document this is, or nothing for one in Moorage's own format."""
    return next((each.name for each in REGISTRY if not document.data.keys().isdisjoint(each.document_keys)), "")


def only(documents: list[Fields], key: str, known: Collection[str] | None = None) -> Fields | None:
    """A top-level key that may stand in only one document."""
    found = [document.child(key, known, what=f"'{key}'") for document in documents if key in document.data]
    for other in found[1:]:
        other.faults.add(other.at, f"'{key}' is declared twice, here and at {found[0].at}", "keep it in one place")
    return found[0] if found else None


class Files:
    """The loader's side of `engine.kind.SiteFiles`."""

    def __init__(self, documents: list[Fields], folder: Folder, declared: Declarations) -> None:
        self._by_owner: dict[str, list[Fields]] = {}
        for document in documents:
            self._by_owner.setdefault(owner_of(document), []).append(document)
        self.documents = self.documents_of("")
        self.folder = folder
        self._declared = declared
        defaults = self.only("host_defaults")
        self.hosts = HostReader(defaults, Folder(folder.site, folder.faults))
        self.host_defaults = self.hosts.defaults
        if defaults:
            self.declare("host_defaults", "host", self.host_defaults, defaults)

    def documents_of(self, kind: str) -> list[Fields]:
        return self._by_owner.get(kind, [])

    def only(self, key: str) -> Fields | None:
        return only(self.documents, key)

    def in_modules(self, key: str) -> list[ModulePart]:
        return self._declared.module_parts.get(key, [])

    def declare(self, declaration: str, name: str, value: Any, where: Fields, what: str = "") -> bool:
        return self._declared.add(declaration, name, value, where.at, where.faults, what)

    def read_host(self, fields: Fields, keys: Collection[str]) -> Host:
        return self.hosts.over(self.host_defaults, fields, keys)

    def read_translator(self, target: str, folder: Folder, at: Position) -> TranslatorCode | None:
        from moorage.loader.translators import read_translator

        return read_translator(target, folder, at)
