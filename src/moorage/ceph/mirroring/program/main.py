"""Where the program starts: it calls the one function that is asked for, and prints the answer."""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Any

import cephfs
import rados
import rbd

from moorage.ceph.mirroring.program.clusters import STARTING, Json, Trouble, connected, send
from moorage.ceph.mirroring.program.filesystems import look_at_filesystem
from moorage.ceph.mirroring.program.pools import look_at_pool


def look(cluster: Any, pools: list[str], filesystems: dict[str, list[str]]) -> Json:
    """`filesystems` has the directories of each that the site declares, or has declared."""
    modules = send(cluster, "mgr dump", format="json")["modules"]
    return {
        "pools": {name: look_at_pool(cluster, name) for name in pools},
        "filesystems": {name: look_at_filesystem(cluster, name, paths, modules) for name, paths in filesystems.items()},
    }


def main(functions: Json) -> None:
    """`functions` has what the program's modules define, by name."""
    request = json.load(sys.stdin)
    access = request["access"]
    try:
        cluster = connected(access["name"], access["mon_host"], access["key"])
        answer = {"value": functions[request["action"]](cluster, **request["arguments"])}
    except (Trouble, rados.Error, rbd.Error, cephfs.Error) as error:
        number = error.number if isinstance(error, Trouble) else getattr(error, "errno", 0)
        answer = {"trouble": str(error), "passing": number in STARTING}
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1].name
        answer = {"trouble": f"Ceph gave an answer that Moorage does not understand ({error!r} in {where})"}
    print(json.dumps(answer), flush=True)
    # Closing the libraries can wait for daemons that are gone.
    os._exit(0)
