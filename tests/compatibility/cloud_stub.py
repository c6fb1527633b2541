"""The stub from which type checkers and editors learn what `moorage.cloud` exports, and the attributes of `Cloud`.

`make surface` writes it from the registry.
"""

from pathlib import Path

import moorage.cloud
from moorage.cloud.registry import REGISTRY

STUB = Path(moorage.cloud.__file__).with_name("exported.pyi")
_HEADER = """\
# `make surface` writes this file from registry.py. Do not edit it.
# ruff: noqa: I001
# fmt: off
"""


def stub():
    exported = {name: getattr(moorage.cloud, name) for name in moorage.cloud.__all__ if name != "Cloud"}
    modules = sorted({"cloud", *(each.module for each in REGISTRY.values())})
    lines = [_HEADER]
    lines += [f"import moorage.cloud.{module} as {_alias(module)}" for module in modules]
    lines += [
        f"from {found.__module__} import {name} as {name}"
        for name, found in exported.items()
        if found.__module__ != "moorage.cloud"
    ]
    lines += ["", "class Cloud(_cloud.Cloud):"]
    lines += [f"    {name}: {_alias(each.module)}.{each.collection}" for name, each in REGISTRY.items()]
    return "\n".join([*lines, ""])


def _alias(module):
    return f"_{module.replace('.', '_')}"


if __name__ == "__main__":
    STUB.write_text(stub())
