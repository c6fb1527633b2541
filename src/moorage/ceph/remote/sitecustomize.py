"""Gives the modules of Ceph's manager the empty `NOTIFY_TYPES` that it assumes of those that declare none.

From Python 3.12 on, the manager files its own failed look-up as a crash of each such module, at every start. This file
is put on the manager's path, where Python runs it first, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Sequence


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if not hasattr(module.MgrModule, "NOTIFY_TYPES"):
            module.MgrModule.NOTIFY_TYPES = []


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "mgr_module" else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
