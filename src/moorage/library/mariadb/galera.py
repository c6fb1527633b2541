#!/usr/bin/python3 -I
"""Decides how a MariaDB server starts: alone, by joining its Galera cluster, or by starting that cluster.

`gate` runs before each start of the server. It joins a cluster that is running. Otherwise it waits until every member
is at its gate too, and the one with the latest write goes first. So there are never two clusters, and no committed
write is left behind. `serve` answers the other members' gates, over TLS with the cluster's own certificates.
"""

import json
import os
import re
import socket
import socketserver
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

_CONFIG = Path("/etc/mysql/moorage")
_WAITING_FILE = Path("/run/moorage-galera/waiting")
_ENVIRONMENT_FILE = Path("/run/moorage-galera/environment")
_PORT = 4569
_PATIENCE = 840
"""Seconds at the gate. systemd then starts the unit anew."""
_GRACE = 10
"""Seconds in which the other members may come to their gates by themselves."""
_NO_UUID = "00000000-0000-0000-0000-000000000000"
_NOT_USERS_DATA = {"mysql", "performance_schema", "sys", "lost+found"}

PRIMARY = "primary"
"""The server runs in the cluster's primary component."""
WAITING = "waiting"
"""The server is at its gate, and its position is known."""
IDLE = "idle"
"""The server is stopped, or runs outside any primary component."""
BUSY = "busy"
"""The server is starting or stopping, or does not say what it is."""


class Member(NamedTuple):
    address: str
    state: str
    members: list[str]
    history: str = ""
    """The UUID of the cluster that its data comes from, or its own address for data that was never in one."""
    seqno: int = -1
    has_data: bool = False


class Decision(NamedTuple):
    action: str
    """`join`, `bootstrap`, `wake`, `wait` or `refuse`."""
    reason: str


def decide(me: Member, others: list[Member]) -> Decision:
    """`others` are the members that have answered."""
    if primary := next((each for each in others if each.state == PRIMARY), None):
        if me.has_data and me.history != primary.history:
            return _refusal(me, primary)
        return Decision("join", f"the cluster is running on {primary.address}")
    answered = {each.address for each in others if sorted(each.members) == sorted(me.members)}
    if silent := [address for address in me.members if address not in (me.address, *answered)]:
        return Decision("wait", f"the cluster is down, and {', '.join(silent)} may have its latest writes")
    holders = [each for each in (me, *others) if each.has_data]
    if strangers := [each for each in holders if each.history != holders[0].history]:
        return _refusal(holders[0], strangers[0])
    if busy := [each.address for each in others if each.state == BUSY]:
        return Decision("wait", f"MariaDB is starting or stopping on {', '.join(busy)}")
    if idle := [each.address for each in others if each.state == IDLE]:
        return Decision("wake", f"the cluster is down, and MariaDB has to start on {', '.join(idle)} too")
    candidates = [each for each in (me, *others) if not holders or each.history == holders[0].history]
    first = min(candidates, key=lambda each: (-each.seqno, each.address))
    return Decision("bootstrap" if first is me else "wait", f"{first.address} has the latest write, and starts first")


def _refusal(one: Member, other: Member) -> Decision:
    problem = f"{one.address} and {other.address} have unrelated databases, and joining would overwrite one's"
    cure = "on the host whose data is not wanted, stop MariaDB and move the content of its data directory away"
    return Decision("refuse", f"{problem}; {cure}")


@cache
def membership() -> tuple[str, list[str]]:
    """This member's address, and those of all."""
    declared = json.loads((_CONFIG / "members.json").read_text())
    return declared["address"], declared["members"]


@cache
def data_directory() -> Path:
    """It differs between Debian's releases, and between hosts that were upgraded and new ones."""
    options = _output(["my_print_defaults", "--mysqld"])
    if given := re.findall(r"^--datadir=(.+)$", options, re.MULTILINE):
        return Path(given[-1])
    newer = Path("/var/lib/mariadb")
    return newer if newer.is_dir() else Path("/var/lib/mysql")


def _output(command: list[str], timeout: float = 60) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout).stdout


def saved_state() -> dict[str, str]:
    """Galera's grastate.dat, or nothing if the data was never in a cluster."""
    with suppress(FileNotFoundError):
        return dict(re.findall(r"^(\w+): *(\S+)", (data_directory() / "grastate.dat").read_text(), re.MULTILINE))
    return {}


def status() -> dict[str, str]:
    """Nothing if the server does not answer."""
    query = "SHOW GLOBAL STATUS WHERE Variable_name LIKE 'wsrep%' OR Variable_name = 'Uptime'"
    with suppress(subprocess.TimeoutExpired):
        text = _output(["mariadb", "--protocol=socket", "--batch", "--skip-column-names", "--execute", query], 5)
        return dict(re.findall(r"^(\w+)\t(.*)$", text, re.MULTILINE))
    return {}


def _has_databases() -> bool:
    names = (path.name for path in data_directory().iterdir() if path.is_dir())
    return any(name not in _NOT_USERS_DATA and not name.startswith((".", "#")) for name in names)


def from_disk(state: str) -> Member:
    """This member as its files have it. Only at the gate, while no server runs, can its position be recovered."""
    address, members = membership()
    saved = saved_state()
    history = saved.get("uuid", _NO_UUID)
    seqno = int(saved.get("seqno", -1))
    # Galera blanks the UUID while it changes a schema, and while it receives a copy of the data.
    blanked = bool(saved) and history == _NO_UUID
    if blanked and (state != WAITING or (data_directory() / "sst_in_progress").exists()):
        return Member(address, state, members)
    if saved and seqno < 0 and state == WAITING:
        recovered, _, number = _recovered_position().partition(":")
        if blanked or recovered == history:
            history = recovered
            seqno = int(number)
    return Member(address, state, members, address if history == _NO_UUID else history, seqno, _has_databases())


def _recovered_position() -> str:
    printed = _output(["galera_recovery"], _PATIENCE)
    if not (match := re.search(r"=([0-9a-f-]{36}:-?\d+)", printed)):
        sys.exit("the position of this host's data cannot be recovered; run galera_recovery to see why")
    return match[1]


def this_member() -> Member:
    with suppress(FileNotFoundError):
        return Member(*json.loads(_WAITING_FILE.read_text()))
    if (running := status()).get("wsrep_cluster_status") == "Primary":
        address, members = membership()
        return Member(address, PRIMARY, members, running["wsrep_cluster_state_uuid"])
    unit = _output(["systemctl", "is-active", "mariadb.service"]).strip()
    is_idle = unit in ("inactive", "failed") or (unit == "active" and bool(running))
    return from_disk(IDLE if is_idle else BUSY)


def _tls(protocol: ssl._SSLMethod) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(_CONFIG / "ca.crt")
    context.load_cert_chain(_CONFIG / "node.crt", _CONFIG / "node.key")
    return context


def ask(address: str, request: bytes) -> Member | None:
    with (
        suppress(OSError, ValueError),
        socket.create_connection((address, _PORT), timeout=3) as plain,
        _tls(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(plain, server_hostname=address) as connection,
    ):
        connection.settimeout(15)
        connection.sendall(request + b"\n")
        return Member(*json.loads(connection.makefile().readline(1 << 16)))
    return None


class Answer(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        self.request.settimeout(5)
        with suppress(OSError), _tls(ssl.PROTOCOL_TLS_SERVER).wrap_socket(self.request, server_side=True) as connection:
            request = connection.makefile("rb").readline(16)
            me = this_member()
            if request == b"wake\n" and me.state == IDLE:
                print("The cluster is down, and another member is waiting: restarting MariaDB", flush=True)
                _output(["systemctl", "restart", "--no-block", "mariadb.service"])
            connection.sendall(json.dumps(me).encode() + b"\n")


def serve() -> None:
    address, _ = membership()

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        allow_reuse_address = True
        daemon_threads = True

    Server((address, _PORT), Answer).serve_forever()


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _await_turn(me: Member) -> Decision:
    started = time.monotonic()
    said = ""
    while (waited := time.monotonic() - started) < _PATIENCE:
        others = [each for address in me.members if address != me.address and (each := ask(address, b"state"))]
        decision = decide(me, others)
        if decision.reason != said:
            said = decision.reason
            print(f"{decision.action}: {said}", flush=True)
        if decision.action not in ("wait", "wake"):
            return decision
        for each in others if decision.action == "wake" and waited > _GRACE else ():
            ask(each.address, b"wake")
        time.sleep(1)
    return Decision("refuse", f"gave up after {_PATIENCE} s: {said}")


def alone() -> None:
    """Fails unless the data is fit for a server without a cluster."""
    if saved_state().get("safe_to_bootstrap") == "0":
        sys.exit(
            "this host is not the last member of its cluster, and may lack writes that the others have; while it runs, "
            f"stop MariaDB on the others, or accept the loss by deleting {data_directory() / 'grastate.dat'}"
        )


def gate() -> None:
    if len(membership()[1]) == 1:
        alone()
        # From now on its data is its own, and no former member may take it for an old copy.
        (data_directory() / "grastate.dat").unlink(missing_ok=True)
        return
    if os.environ.get("_WSREP_NEW_CLUSTER"):
        # An operator has chosen this host, with galera_new_cluster.
        return
    me = from_disk(WAITING)
    _replace(_WAITING_FILE, json.dumps(me))
    try:
        decision = _await_turn(me)
    finally:
        _WAITING_FILE.unlink()
    if decision.action == "refuse":
        sys.exit(decision.reason)
    if decision.action == "bootstrap":
        if me.history in ("", me.address):
            (data_directory() / "grastate.dat").unlink(missing_ok=True)
        else:
            state = f"version: 2.1\nuuid: {me.history}\nseqno: {me.seqno}\nsafe_to_bootstrap: 1\n"
            _replace(data_directory() / "grastate.dat", f"# GALERA saved state\n{state}")
        _replace(_ENVIRONMENT_FILE, "_WSREP_NEW_CLUSTER=--wsrep-new-cluster\n")


def _is_upgrading_tables() -> bool:
    """Debian does this in the background after a start. It can deadlock with a replicated change of accounts."""
    for path in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if path.read_bytes() == b"debian-start\n":
                return True
    return False


def ready() -> None:
    if _is_upgrading_tables():
        sys.exit("its system tables are being upgraded")
    running = status()
    is_clustered = len(membership()[1]) > 1
    if not running or (is_clustered and running["wsrep_local_state_comment"] not in ("Synced", "Donor/Desynced")):
        sys.exit("not ready")


def validate(path: str) -> None:
    """Fails if the server would refuse an option of this file. The real data directory is not touched."""
    with tempfile.TemporaryDirectory() as empty:
        command = ["/usr/sbin/mariadbd", f"--defaults-file={path}", f"--datadir={empty}", "--verbose", "--help"]
        ran = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    if ran.returncode:
        sys.exit("\n".join(line for line in ran.stderr.splitlines() if "ERROR" in line) or ran.stderr)


if __name__ == "__main__":
    if sys.argv[1] == "validate":
        validate(sys.argv[2])
    else:
        {"gate": gate, "serve": serve, "ready": ready, "alone": alone}[sys.argv[1]]()
