"""A simulated Ceph cluster behind a real `moorage serve`. Only the connections to its hosts are made up.

    python -m tests.lab.console.simulation WORLD.json ARGUMENTS OF MOORAGE…

It answers looks, stops and starts OSDs, and takes an OSD's weight away. Any other step fails, by name.
"""

import sys
import threading
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from moorage.ceph.state import ClusterState, HostState
from moorage.cli.main import main
from moorage.hosts import fleet
from moorage.hosts.calls import Reply
from moorage.hosts.connection import Connection, Lost
from tests.ceph.support import RUNNING, STOPPED

BUILDS = {"18.2.7": "18.2.7+ds-1", "16.2.15": "16.2.15+ds-0"}


class Simulated(msgspec.Struct):
    hosts: dict[str, HostState]
    cluster: ClusterState


class Wire:
    """Takes the place of the connection to one host."""

    contended = False
    world: Simulated
    lock = threading.Lock()

    def __init__(self, name):
        self.name = name

    def send(self, requests, claim):
        for request in requests:
            function = request.call.function.rpartition(".")[2]
            answer = getattr(self, function.replace(":", "_"), None)
            with self.lock:
                value = answer and msgspec.json.decode(msgspec.json.encode(answer(**request.call.args)))
            yield Reply("done", value) if answer else Reply("failed", error=f"the simulation cannot do {function}")

    def close(self):
        pass

    def reap(self, timeout):
        pass

    def health_check(self):
        return {"time": time.time()}

    def spare_keep(self, **_):
        return True

    def facts_gather(self):
        return {}

    def host_look(self, paths, **_):
        host = self.world.hosts[self.name]
        return replace(host, links={disk.path: disk.path for disk in host.disks if disk.path in paths})

    host_disks = host_look

    def versions_offers(self):
        changes = {version: {"upgraded": [], "removed": []} for version in BUILDS}
        offers = {"offers": dict.fromkeys(BUILDS, ""), "builds": BUILDS, "changes": changes}
        return {"installed": self.world.hosts[self.name].version, "trouble": ""} | offers

    def cluster_look(self, questions, **_):
        answers = {it: "it still holds 37 placement groups" * it.startswith("safe-to-destroy") for it in questions}
        held = {int(it.split()[1]): 37 for it in questions if it.startswith("safe-to-destroy")}
        return {"cluster": replace(self.world.cluster, answers=answers, osd_pgs=held)}

    def cluster_send(self, commands, **_):
        for command in commands:
            if command["prefix"] == "osd crush reweight":
                self._map(command["name"], weight=command["weight"])
        return True

    def host_control(self, verb, daemons, **_):
        host, unit = self.world.hosts[self.name], STOPPED if verb == "stop" else RUNNING
        osds = [replace(osd, unit=unit) if osd.name in daemons else osd for osd in host.osds]
        self.world.hosts[self.name] = replace(host, osds=osds)
        for name in daemons:
            self._map(name, up=unit.running)
        return True

    def osds_start(self, uuid, **_):
        return self.host_control("start", [f"osd.{self.world.cluster.osds[uuid].id}"])

    def _map(self, name, **changes):
        mapped = self.world.cluster.osds
        mapped |= {uuid: replace(osd, **changes) for uuid, osd in mapped.items() if name == f"osd.{osd.id}"}


def connect(words, names, patience, stopping):
    """A local host is real. No other is ever dialled."""
    if words[0] != "ssh":
        return Connection(words, names, patience, stopping)
    if names[1] not in Wire.world.hosts:
        raise Lost("No route to host (simulated)")
    return Wire(names[1])


if __name__ == "__main__":
    Wire.world = msgspec.json.decode(Path(sys.argv.pop(1)).read_bytes(), type=Simulated)
    fleet.Connection = connect
    main()
