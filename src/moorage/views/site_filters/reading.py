"""Finding the files of a component's `filters`, and those that they import."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name

import msgspec

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.views.language.scope import LinkError
from moorage.views.site_filters.jobs import Describe
from moorage.views.site_filters.model import FilterCode
from moorage.views.translating.jobs import run_job


def read_filters(fields: Fields, site: Folder) -> FilterCode | None:
    """`fields` has the key `filters`. With a fault, there is no code."""
    at = fields.place("filters")
    folder = site.beside(at.file)
    gathering = _Gathering(folder, at)
    plugins = []
    for pattern in fields.names("filters"):
        is_directory = (site.site / folder.locate(pattern)).is_dir()
        found = folder.matches(os.path.join(pattern, "[!_]*.py") if is_directory else pattern)
        if not found or not all(name.endswith(".py") for name in found):
            message = f"'{pattern}' names no Python files with filters"
            fields.fault("filters", message, "give a file or a directory, by its path from this file's directory")
            return None
        plugins += found
    if not all([gathering.add(name, "") for name in plugins]):  # noqa: C419
        return None
    code = FilterCode(tuple(plugins), gathering.modules, gathering.files)
    code = msgspec.structs.replace(code, digest=hashlib.sha256(msgspec.json.encode(code)).hexdigest())
    try:
        described: FilterCode = run_job(Describe(code))
    except LinkError as error:
        fields.fault("filters", f"the filters of {fields.what}: {error.message}", error.cure)
        return None
    return described


class _Gathering:
    def __init__(self, folder: Folder, at: Position) -> None:
        self.files: dict[str, str] = {}
        self.modules: dict[str, str] = {}
        self._folder = folder
        self._site = folder.beside("")
        self._at = at

    def add(self, file: str, package: str) -> bool:
        """Add a file, and all that it imports from beside it, from the component's directory or from the site's."""
        if file not in self.files and (text := self._site.text(file, self._at)) is not None:
            self.files[file] = text
            for module in _imports(text, package):
                self._add_module(module, file)
        return file in self.files

    def _add_module(self, module: str, importer: str) -> None:
        if module in self.modules or module.partition(".")[0] in (*sys.stdlib_module_names, "ansible"):
            return
        stem = module.replace(".", "/")
        folders = (self._site.beside(importer), self._folder, self._site)
        paths = (folder.locate(path) for folder in folders for path in (f"{stem}/__init__.py", f"{stem}.py"))
        found = next((path for path in paths if path != importer and (self._site.site / path).is_file()), None)
        if found:
            self.modules[module] = found
            self.add(found, module if found.endswith("/__init__.py") else module.rpartition(".")[0])


def _imports(text: str, package: str) -> Iterator[str]:
    """Every name that may be a module: `from a.b import c` gives `a`, `a.b` and `a.b.c`."""
    named = []
    # Loading reports these, with their line.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                named += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                named += [f"{module}.{alias.name}" for alias in node.names]
    for parts in (name.split(".") for name in named):
        yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))
