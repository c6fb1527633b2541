"""One OpenSSH server on loopback that stands for all hosts, and a line to it that can be slow."""

import asyncio
import contextlib
import getpass
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

SSHD = "/usr/sbin/sshd"
ADDRESSES = [f"127.0.0.{number}" for number in range(1, 11)]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _client_config(folder: Path, port: int) -> Path:
    key = (folder / "host_key.pub").read_text()
    (folder / "known_hosts").write_text("".join(f"[{address}]:{port} {key}" for address in ADDRESSES))
    lines = (f"Port {port}", f"User {getpass.getuser()}", f"IdentityFile {folder}/key", "IdentitiesOnly yes")
    (folder / "ssh_config").write_text("\n".join(("Host *", *lines, f"UserKnownHostsFile {folder}/known_hosts\n")))
    return folder / "ssh_config"


@contextlib.contextmanager
def serving(folder: Path, state: Path, delay: float = 0.0) -> Iterator[tuple[Path, "Line | None"]]:
    """Gives the client's configuration. Ciphers and key exchange are OpenSSH's defaults."""
    for name in ("key", "host_key"):
        if not (folder / name).exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    if os.geteuid() == 0:
        # As root it needs this folder, which only its own service makes.
        Path("/run/sshd").mkdir(0o755, exist_ok=True)
    port = _free_port()
    settings = [
        *(f"ListenAddress {address}:{port}" for address in ADDRESSES),
        *(f"HostKey {folder}/host_key", f"AuthorizedKeysFile {folder}/key.pub", "StrictModes no", "PidFile none"),
        *("UsePAM no", "MaxStartups 300", "Subsystem sftp internal-sftp", "LogLevel ERROR"),
        # The user's own start-up files would be charged to whoever starts the most shells.
        f"SetEnv MOORAGE_STATE_DIR={state} HOME={folder}",
    ]
    (folder / "sshd_config").write_text("\n".join(settings) + "\n")
    with subprocess.Popen([SSHD, "-De", "-f", folder / "sshd_config"], stderr=subprocess.DEVNULL) as sshd:
        try:
            _await(port)
            line = Line(port, delay) if delay else None
            yield _client_config(folder, line.port if line else port), line
        finally:
            sshd.terminate()


def _await(port: int) -> None:
    for _ in range(600):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise SystemExit("sshd has not started")


class Line:
    """Adds `delay` to each round trip. `turns` says how often each connection's client answered the server."""

    def __init__(self, target: int, delay: float) -> None:
        self.port, self.turns = _free_port(), []
        self._target, self._delay = target, delay
        started = threading.Event()
        threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True).start()
        started.wait(30)

    async def _serve(self, started: threading.Event) -> None:
        server = await asyncio.start_server(self._relay, ADDRESSES, self.port)
        started.set()
        await server.serve_forever()

    async def _relay(self, near_in: asyncio.StreamReader, near_out: asyncio.StreamWriter) -> None:
        far_in, far_out = await asyncio.open_connection("127.0.0.1", self._target)
        index, last = len(self.turns), far_in
        self.turns.append(0)

        async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            nonlocal last
            later = asyncio.get_running_loop().call_later
            with contextlib.suppress(OSError):
                while data := await source.read(1 << 20):
                    self.turns[index] += source is near_in and last is far_in
                    last = source
                    later(self._delay / 2, sink.write, data)
            await asyncio.sleep(self._delay)
            sink.close()

        await asyncio.gather(carry(near_in, far_out), carry(far_in, near_out))
