"""The source of the remote modules, and which others each may import."""

import re
from functools import cache
from pathlib import Path

# In an import, or in a text of the form `MODULE:NAME`.
_IMPORT = re.compile(r'(?:^from |")(moorage\.\w+\.remote\.\w+)(?: import|:\w+")', re.MULTILINE)


def is_remote(module: str) -> bool:
    """Whether this names a module that a host may have."""
    return bool(re.fullmatch(r"moorage\.[a-z]{1,40}\.remote\.[a-z_]{1,40}", module)) and _file_of(module).is_file()


def _file_of(module: str) -> Path:
    return Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")


@cache
def source_of(module: str) -> str:
    return _file_of(module).read_text(encoding="utf-8")


@cache
def with_imports(module: str) -> tuple[str, ...]:
    needed = (name for imported in _IMPORT.findall(source_of(module)) for name in with_imports(imported))
    return (*dict.fromkeys(needed), module)
