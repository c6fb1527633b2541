"""Commands to the monitors, through librados. It is in the system's Python, so it runs in a child of that."""

from __future__ import annotations

import base64
import json
import os
import re
import select
import subprocess
import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator

from moorage.hosts.remote.programs import start
from moorage.hosts.remote.system import Failure

PYTHON = "/usr/bin/python3"
_TEXT_OR_NO_NUMBER = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|-?(?:inf|nan)')

# It reads no file of the host's, and its key comes on standard input. The alarm ends it if its parent has gone.
_CHILD = """
import base64, json, signal, sys
import rados

def tell(status, data=b"", message=""):
    print(json.dumps([status, base64.b64encode(data).decode(), message]), flush=True)

signal.alarm(900)
name, conf = json.loads(sys.stdin.readline())
try:
    cluster = rados.Rados(name=name, conf=conf)
    cluster.connect()
except rados.Error as error:
    tell(-(error.errno or 1), message=str(error))
    sys.exit()
tell(0)
for line in sys.stdin:
    command, data = json.loads(line)
    tell(*cluster.mon_command(json.dumps(command), data.encode()))
"""


class Refused(Failure):
    """The monitors answered, and said no."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.number = number


def bracketed(address: str) -> str:
    """An IPv6 address as it is written where a port may follow. Other text stays as it is."""
    return f"[{address}]" if re.fullmatch(r"[0-9A-Fa-f]*(:[0-9A-Fa-f]*){2,}", address) else address


def login_options(access: dict[str, Any]) -> dict[str, str]:
    """The options with which librados logs in, reading no file."""
    addresses = ",".join(map(bracketed, access["addresses"]))
    return {"fsid": access["fsid"], "mon_host": addresses, "key": access["key"], "keyring": ""}


def decoded(text: str) -> Any:
    """Parse Ceph's JSON, which has bare `inf` and `nan`."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(_TEXT_OR_NO_NUMBER.sub(lambda found: found[1] or "null", text))


class Session:
    """A login to the monitors. `access` has the `fsid`, their `addresses`, and a client's `name` and `key`."""

    def __init__(self, access: dict[str, Any], timeout: float = 45) -> None:
        self._access = access
        self._timeout = timeout

    def __enter__(self) -> Session:
        pipe = subprocess.PIPE
        access = self._access
        self._child = start(
            [PYTHON, "-I", "-c", _CHILD], None, "", "/", stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        try:
            self._ask([access["name"], login_options(access)], f"let {access['name']} in")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        with suppress(BrokenPipeError):
            self._child.__exit__(None, None, None)

    def send(self, prefix: str, payload: str = "", **arguments: Any) -> bytes:
        """Send a command. Secrets go in `payload`, which the monitors keep out of their audit log."""
        return self._ask([dict(arguments, prefix=prefix), payload], f"run `{prefix}`")

    def read(self, prefix: str, payload: str = "", **arguments: Any) -> Any:
        return decoded(self.send(prefix, payload, format="json", **arguments).decode(errors="replace"))

    def _ask(self, request: list[Any], doing: str) -> bytes:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        answer = bytearray()
        deadline = time.monotonic() + self._timeout
        while not answer.endswith(b"\n"):
            if not select.select([self._child.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise Failure(f"no quorum of monitors answered in {self._timeout:g} s when asked to {doing}")
            chunk = os.read(self._child.stdout.fileno(), 1 << 20)
            if not chunk:
                raise Failure(f"{PYTHON} cannot use librados; check that python3-rados is installed and whole")
            answer += chunk
        status, data, message = json.loads(answer)
        if status < 0:
            raise Refused(f"Ceph refuses to {doing}: {message.strip() or os.strerror(-status)}", -status)
        return base64.b64decode(data)


@contextmanager
def blaming(at: str) -> Iterator[None]:
    """Turn a refusal by the monitors into a failure that names `at`, the declaration to correct."""
    try:
        yield
    except Refused as refused:
        raise Failure(f"{at}: {refused}; correct the declaration" if at else str(refused)) from None
