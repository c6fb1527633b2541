"""Ceph's collector of crash reports."""

from moorage.ceph.model import Spec
from moorage.ceph.services.base import Service


class Crash(Service):
    type = "crash"
    package = "ceph-base"
    agent = True
    memory = 128 << 20

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "profile crash", "mgr": "profile crash"}
