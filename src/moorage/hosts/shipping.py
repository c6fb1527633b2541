"""The source of the remote modules, in the order in which a host must load them."""

import re
from functools import cache
from pathlib import Path

_IMPORT = re.compile(r"^from (moorage\.\w+\.remote\.\w+) import", re.MULTILINE)


@cache
def source_of(module: str) -> str:
    return Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")


@cache
def with_imports(module: str) -> tuple[str, ...]:
    needed = (name for imported in _IMPORT.findall(source_of(module)) for name in with_imports(imported))
    return (*dict.fromkeys(needed), module)
