"""Ceph's own choice for each case on standard input. It runs with python3-ceph-common on its path."""

import json
import sys

from ceph.deployment.drive_selection import DriveSelection
from ceph.deployment.inventory import Device
from ceph.deployment.service_spec import ServiceSpec


def answer(case):
    try:
        spec = ServiceSpec.from_json(case["spec"])
        spec.validate()
        selection = DriveSelection(spec, [Device.from_json(it) for it in case["devices"]], case["daemons"])
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    return {role: [it.path for it in getattr(selection, f"{role}_devices")()] for role in ("data", "wal", "db")}


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
