"""Mends what Python 3.12 and later break in the modules of Ceph's manager.

This file is put on the manager's path, where Python runs it first, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import _thread
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, Sequence


def _declare_notify_types(module: ModuleType) -> None:
    """The manager files its own failed look-up as a crash of each module that declares none, at every start."""
    if not hasattr(module.MgrModule, "NOTIFY_TYPES"):
        module.MgrModule.NOTIFY_TYPES = []


def _take_snapshots_in_threads(module: ModuleType) -> None:
    """librbd calls back in the main interpreter, where a sub-interpreter's code fails at random, and silently."""
    if getattr(_thread, "_is_main_interpreter", bool)():
        return
    rbd = module.rbd

    def take(requests: Any, spec: Any) -> None:
        try:
            with rbd.Image(requests.get_ioctx(spec), image_id=spec.image_id) as image:
                by_snapshots = image.mirror_image_get_mode() == rbd.RBD_MIRROR_IMAGE_MODE_SNAPSHOT
                if by_snapshots and image.mirror_image_get_info()["primary"]:
                    image.mirror_image_create_snapshot()
        except Exception as error:
            requests.log.error(f"no mirror snapshot of {'/'.join(spec)}: {error}")
        finally:
            requests.finish(spec)

    def begin(requests: Any, spec: Any) -> None:
        module.Thread(target=take, args=(requests, spec)).start()

    module.CreateSnapshotRequests.open_image = begin


_MENDS = {"mgr_module": _declare_notify_types, "rbd_support.mirror_snapshot_schedule": _take_snapshots_in_threads}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _MENDS[self.name](module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _MENDS else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
