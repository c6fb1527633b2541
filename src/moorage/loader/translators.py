"""Finding a translator's class, and the files that it needs."""

import ast
import hashlib
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from moorage.base.errors import Position, listing
from moorage.base.folder import Folder
from moorage.translators import Translator
from moorage.views.language.scope import LinkError
from moorage.views.model import TranslatorCode
from moorage.views.translating import load_class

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
    found = load_class(module, name, files)
    try:
        accepts = {
            str(key): (str(v),) if isinstance(v, str | int) else tuple(map(str, v)) for key, v in found.accepts.items()
        }
    except (AttributeError, TypeError):
        raise LinkError(f"{name}.accepts is not a mapping of versions", 'write it as in {"db": ["1", "2"]}') from None
    return TranslatorCode(module, name, str(found.version), accepts, files, _digest(found))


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


def _digest(translator: type[Translator]) -> str:
    """Of the installed code that it is made of, so that an upgrade has it run again."""
    digest = hashlib.sha256()
    for base in translator.__mro__:
        if not base.__module__.startswith("moorage."):
            with suppress(TypeError, OSError):
                digest.update(Path(inspect.getfile(base)).read_bytes())
    return digest.hexdigest()[:16]
