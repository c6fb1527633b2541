#!/usr/bin/python3 -I
"""Keeps OVN's two databases as clusters of the given addresses.

`found` and `join` make a host's files. `settle` opens the ports for clients and drops the members that have gone, and
`foresee` prints what it would do.
"""

import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_ELECTION_MILLISECONDS = 5000
_SILENCE_MILLISECONDS = 60000
_PATIENCE = 30


class Database(NamedTuple):
    short: str
    name: str
    client_port: int
    cluster_port: int

    @property
    def file(self) -> Path:
        return Path(f"/var/lib/ovn/ovn{self.short}_db.db")

    def member(self, address: str) -> str:
        return f"ssl:{address}:{self.cluster_port}"

    def control(self, verb: str, *words: str) -> list[str]:
        return ["ovn-appctl", "-t", f"/run/ovn/ovn{self.short}_db.ctl", verb, self.name, *words]

    def client(self, *words: str) -> list[str]:
        return [f"ovn-{self.short}ctl", "--no-leader-only", *words]


# The southbound file is made last, and stands for both.
DATABASES = Database("nb", "OVN_Northbound", 6641, 6643), Database("sb", "OVN_Southbound", 6642, 6644)


def _run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=_PATIENCE).stdout


def _answers(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=3).close()
    except OSError:
        return False
    return True


def found(own: str, *cluster: str) -> None:
    """A host that was reinstalled must not found a second cluster beside the one that runs."""
    if any(_answers(address, database.cluster_port) for address in cluster for database in DATABASES):
        return
    for database in (it for it in DATABASES if not it.file.exists()):
        database.file.parent.mkdir(exist_ok=True)
        schema = f"/usr/share/ovn/ovn-{database.short}.ovsschema"
        timer = f"--election-timer={_ELECTION_MILLISECONDS}"
        _run("ovsdb-tool", timer, "create-cluster", database.file, schema, database.member(own))


def join(own: str, *cluster: str) -> None:
    if not (others := [address for address in cluster if address != own]):
        sys.exit("This host has no OVN database, and no other to copy it from. Put a host that had one back.")
    for database in (it for it in DATABASES if not it.file.exists()):
        database.file.parent.mkdir(exist_ok=True)
        _run("ovsdb-tool", "join-cluster", database.file, database.name, *map(database.member, (own, *others)))


def ready() -> None:
    for database in DATABASES:
        status = _run(*database.control("cluster/status"))
        if "\nStatus: cluster member\n" not in status or "\nLeader: unknown\n" in status:
            sys.exit(f"{database.name} has no leader")
    _run("systemctl", "is-active", "ovn-northd.service")


def departed(status: str, cluster: tuple[str, ...]) -> list[str]:
    """The members in a cluster's status that are at none of these addresses."""
    members = re.findall(r"^ +\w+ \(\w+ at (ssl:([\d.]+):\d+)\)", status, re.MULTILINE)
    return [member for member, address in members if address not in cluster]


def _changes(cluster: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    for database in DATABASES:
        listener = f"pssl:{database.client_port}"
        if listener not in _run(*database.client("get-connection")):
            probe = f"--inactivity-probe={_SILENCE_MILLISECONDS}"
            yield f"let {database.name} listen on {listener}", database.client(probe, "set-connection", listener)
        for member in departed(_run(*database.control("cluster/status")), cluster):
            yield f"drop {member} from {database.name}", database.control("cluster/kick", member)


def foresee(*cluster: str) -> None:
    for line, _ in _changes(cluster):
        print(line)


def settle(*cluster: str) -> None:
    for _, command in _changes(cluster):
        _run(*command)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
