"""Whether a new server has finished starting."""

from __future__ import annotations

import json
import os
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file


def state(context: Context) -> dict[str, Any]:
    """Whether cloud-init has finished, and with errors. Sshd answers while it may still be installing packages."""
    if not os.path.exists("/run/cloud-init/status.json"):
        return {}
    try:
        result = json.loads(read_file("/run/cloud-init/result.json") or "")
    except ValueError:
        return {"silence": "cloud-init has not finished"}
    return {"troubled": bool(result.get("v1", {}).get("errors"))}
