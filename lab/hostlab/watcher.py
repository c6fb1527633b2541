"""Does the part of a hypervisor for the cloud lab: it keeps one host for each server that nova has built."""

import json
import time
import traceback

from cloudlab.places import EXTERNAL

from . import machine, network, servers
from .layout import GIB, Image
from .nova import Operator, Server
from .servers import ServerHost
from .system import LabError, say

_SMALLEST_DISK = 5
_SEED = "var/lib/cloud/seed/nocloud"


class Watcher:
    def __init__(self) -> None:
        self._operator = Operator()
        self._images = self._operator.images(servers.IMAGES).values()
        self._joined: set[str] = set()
        self._floating: dict[str, str] = {}

    def turn(self) -> None:
        wanted, hosts = self._operator.servers(self._images), servers.existing()
        for host in hosts.values():
            if host.id not in wanted or not host.finished.exists():
                say(f"removing {host.name}, of server {host.id}")
                host.remove()
        built = [server for server in wanted.values() if server.fixed_ip]
        for server in built:
            self._follow(server, servers.existing().get(server.id) or self._make(server))
        if (floating := {it: each.fixed_ip for each in built for it in each.floating_ips}) != self._floating:
            network.translate(floating)
            self._floating = floating

    def _make(self, server: Server) -> ServerHost:
        others = servers.existing().values()
        free = sorted(set(servers.SLOTS) - {host.number for host in others})
        if not free or any(host.address == server.fixed_ip for host in others):
            raise LabError(f"there is no room for {server.name}, or another server has {server.fixed_ip}")
        seed, sizes = self._operator.seed(server), list(map(self._size, server.volumes))
        host = ServerHost(free[0], server.id, server.fixed_ip)
        say(f"making {host.name} for {server.name} at {host.address}: see {host.console}")
        host.note()
        files = {f"{_SEED}/meta-data": json.dumps(seed["meta"]), f"{_SEED}/user-data": seed["user"]}
        machine.create(host, Image(), sizes, files)
        return host

    def _size(self, volume: str) -> int:
        return max(self._operator.volume_size(volume), _SMALLEST_DISK) * GIB

    def _follow(self, server: Server, host: ServerHost) -> None:
        if not server.on:
            machine.cut(host)
            return
        if not machine.running(host) or host.id not in self._joined:
            subnet = self._operator.subnet(server)
            machine.start(host, servers.ROOT)
            network.join(host, subnet, EXTERNAL)
            self._joined.add(host.id)
        for volume in server.volumes[len(host.disks()) :]:
            machine.plug(host, self._size(volume))


def main() -> None:
    watcher = None
    while True:
        try:
            watcher = watcher or Watcher()
            watcher.turn()
        except Exception:
            # The token has run out, the cloud is restarting, or a server went while it was read.
            traceback.print_exc()
            watcher = None
        time.sleep(1)


if __name__ == "__main__":
    main()
