"""What Moorage and the process that runs a translator say to each other."""

import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from moorage.views.language.scope import LinkError

_LENGTH = struct.Struct(">Q")

Path = tuple[Any, ...]
"""A place in a translator's inputs: `(VIEW, COMPONENT)`, `(HOST,)` or `(MEMBERS, COMPONENT, INDEX)`, and then keys."""
VIEW, HOST, MEMBERS = "view", "host", "members"


class Keys(NamedTuple):
    """Stands for a view or a host, whose values are read one by one, so that we know what a result depends on."""

    listed: tuple[str, ...]
    unlisted: tuple[str, ...]


Answers = dict[Path, tuple[Any, bool]]
"""For each path its value, and whether that is secret. A list of members is given as its length."""


class Load(NamedTuple):
    module: str
    name: str
    files: dict[str, str]


class Loaded(NamedTuple):
    version: str
    accepts: dict[str, tuple[str, ...]]
    digest: str


class Translate(NamedTuple):
    """Run the loaded translator for one host. `known` is what it is likely to read there."""

    component: str
    accepted: list[str]
    known: Answers


class Job:
    """Any other request. It is sent to the process, and runs there."""

    def run(self, ask: Callable[[Path], Any]) -> Any:
        """Its result, or a `LinkError`. `ask` gets Moorage's answer to a path."""
        raise NotImplementedError


class Ask(NamedTuple):
    """A worker's request for a value.

    The reply is `Answers`, a `LinkError`, or None for a value that is not known yet.
    """

    path: Path


class Done(NamedTuple):
    value: Any = None
    error: LinkError | None = None
    secret: bool = False
    """Whether a secret may have gone into the value or the error."""


def send(channel: socket.socket, message: Any) -> None:
    data = pickle.dumps(message)
    channel.sendall(_LENGTH.pack(len(data)) + data)


def receive(channel: socket.socket) -> Any:
    [length] = _LENGTH.unpack(_take(channel, _LENGTH.size))
    return pickle.loads(_take(channel, length))


def _take(channel: socket.socket, count: int) -> bytearray:
    data = bytearray()
    while len(data) < count:
        if not (chunk := channel.recv(min(count - len(data), 1 << 20))):
            raise EOFError
        data += chunk
    return data
