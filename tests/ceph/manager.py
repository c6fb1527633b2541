"""The manager module among the real Python classes of a system's Ceph, with no manager and no host."""

import importlib
import importlib.util
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path("/var/cache/moorage-lab/hosts")
# Its own name is taken here.
PACKAGE = "moorage_in_the_manager"
_COMPILED = ("rados", "cephfs", "rbd", "bcrypt")
_BASES = ("BaseMgrModule", "BaseMgrStandbyModule", "BasePyOSDMap", "BasePyOSDMapIncremental", "BasePyCRUSH")


@contextmanager
def loaded(system):
    """Gives the module's package. Meanwhile `orchestrator` and `ceph` can be imported."""
    if not (CACHE / system / "ceph-built").exists():
        subprocess.run([ROOT / "lab/hosts", "prepare", "--system", system, "--ceph"], check=True, timeout=900)
    layer, before = CACHE / system / "ceph", set(sys.modules)
    folders = [str(layer / it) for it in ("usr/share/ceph/mgr", "usr/lib/python3/dist-packages")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setattr(sys, "path", [*sys.path, *folders])
        patch.setitem(sys.modules, "ceph_module", SimpleNamespace(**{name: type(name, (), {}) for name in _BASES}))
        for name in _COMPILED:
            patch.setitem(sys.modules, name, MagicMock())
        found = importlib.util.spec_from_file_location(PACKAGE, ROOT / "integrations/ceph-mgr/moorage/__init__.py")
        package = sys.modules[PACKAGE] = importlib.util.module_from_spec(found)
        try:
            found.loader.exec_module(package)
            yield package
        finally:
            for name in sys.modules.keys() - before:
                if name.startswith(PACKAGE) or str(layer) in str(getattr(sys.modules[name], "__file__", "")):
                    del sys.modules[name]
