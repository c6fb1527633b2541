"""Finding a translator's class, and the files that it needs."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points

from moorage.base.errors import Position, listing
from moorage.base.folder import Folder
from moorage.views.language.scope import LinkError
from moorage.views.model import TranslatorCode
from moorage.views.translating.running import describe

GROUP = "moorage.translators"


@cache
def _installed() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, set()).add(entry.value)
    return found


def replacement(component: str, name: str) -> str:
    """What an installed package puts in a translator's place."""
    if len(offers := sorted(_installed().get(f"{component}.{name}", ()))) > 1:
        raise LinkError(f"installed packages replace it with each of {listing(offers)}", "uninstall all but one")
    return "".join(offers)


def read_translator(target: str, folder: Folder, at: Position) -> TranslatorCode | None:
    module, _, name = target.rpartition(":")
    if not module or not name.isidentifier():
        raise LinkError(f"'{target}' names no class", "write FILE.py:Class, or module:Class")
    files: dict[str, str] = {}
    if module.endswith(".py"):
        module = folder.locate(module)
        if not _gather(module, folder.beside(""), at, files):
            return None
    return describe(module, name, files)


def _gather(file: str, site: Folder, at: Position, files: dict[str, str]) -> bool:
    """Add a file, and those that it imports from beside it or from the site's directory."""
    if file not in files and (text := site.text(file, at)) is not None:
        files[file] = text
        for module in _imports(text):
            paths = (folder.locate(module.replace(".", "/") + ".py") for folder in (site.beside(file), site))
            if found := next((path for path in paths if (site.site / path).is_file()), None):
                _gather(found, site, at, files)
    return file in files


def _imports(text: str) -> Iterator[str]:
    # Loading reports a syntax error, with its line.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module
