"""The faults of a manager's packages that Moorage works round, each by a module that it puts on the manager's path."""

from __future__ import annotations

import glob
import os
import re

from moorage.ceph.remote.session import PYTHON
from moorage.hosts.remote.files import read_file

BCRYPT, SITECUSTOMIZE = WORKAROUNDS = ("bcrypt", "sitecustomize")
_MODULES = "/usr/share/ceph/mgr"


def needed_workarounds() -> list[str]:
    needed = {BCRYPT: _imports_a_bcrypt_that_refuses(), SITECUSTOMIZE: _has_a_newer_python()}
    return [name for name in WORKAROUNDS if needed[name]]


def _imports_a_bcrypt_that_refuses() -> bool:
    """Whether the manager imports bcrypt 4 or later, which uses PyO3 and does not load in sub-interpreters."""
    if b"\nimport bcrypt\n" not in (read_file(f"{_MODULES}/mgr_util.py") or b""):
        return False
    found = (re.search(r"bcrypt-(\d+)", path) for path in glob.glob("/usr/lib*/python3*/*-packages/bcrypt-*-info"))
    return any(int(match[1]) >= 4 for match in found if match)


def _has_a_newer_python() -> bool:
    """Whether a manager's modules would run on Python 3.12 or later. Each mend then sees for itself if it is needed."""
    minor = re.search(r"python3\.(\d+)$", os.path.realpath(PYTHON))
    return minor is not None and int(minor[1]) >= 12 and os.path.exists(f"{_MODULES}/mgr_module.py")
