"""What `doctor` asks of a host."""

from __future__ import annotations

import os
import sys
import time
from typing import Any

from moorage.hosts.remote.context import Context


def check(context: Context) -> dict[str, Any]:
    return {"python": list(sys.version_info[:3]), "root": os.geteuid() == 0, "time": time.time()}
