"""One measured call, by one library, in a process of its own: `client.py moorage|sdk WORK [COUNT]`."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import requests

IMAGE, FLAVOR, NETWORK = "bench", "tiny", "private"


class Moorage:
    def __init__(self):
        import moorage.cloud

        self.cloud = moorage.cloud.connect()
        self.cloud.flavors.list()

    def replay(self):
        return self.cloud.servers.list()

    addresses = replay

    def boot(self, name):
        return self.cloud.servers.create(name, image=IMAGE, flavor=FLAVOR, networks=[NETWORK], public_ip=True)

    def facts(self, server):
        return [server.id, server.name, server.status, sorted(each.ip for each in server.addresses)]


class SDK:
    def __init__(self):
        import openstack

        self.cloud = openstack.connect()
        list(self.cloud.compute.flavors())

    def replay(self):
        # Its cheapest way, which asks neutron nothing.
        return self.cloud.list_servers(bare=True)

    def addresses(self):
        return self.cloud.list_servers()

    def boot(self, name):
        fields = {"image": IMAGE, "flavor": FLAVOR, "network": NETWORK, "timeout": 900}
        return self.cloud.create_server(name, wait=True, auto_ip=True, **fields)

    def facts(self, server):
        ips = sorted(each["addr"] for entries in server.addresses.values() for each in entries)
        return [server.id, server.name, server.status, ips]


def main(library, work, count="0"):
    sent, send = [], requests.Session.send
    # Both libraries send through this, so both are counted alike.
    requests.Session.send = lambda session, request, **options: (sent.append(1), send(session, request, **options))[1]
    client = {"moorage": Moorage, "sdk": SDK}[library]()
    sent.clear()
    cpu, wall = time.process_time(), time.monotonic()
    if work == "boot":
        with ThreadPoolExecutor(int(count)) as pool:
            servers = list(pool.map(client.boot, [f"{library}-{number}" for number in range(int(count))]))
    else:
        servers = getattr(client, work)()
    spent = {"cpu": time.process_time() - cpu, "wall": time.monotonic() - wall, "requests": len(sent)}
    print(json.dumps({**spent, "result": sorted(map(client.facts, servers))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
