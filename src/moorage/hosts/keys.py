"""SSH keys for machines. They are handed to `ssh` from memory, and never written to a disk."""

import hashlib
import os
import threading
from collections.abc import Callable
from typing import NamedTuple, Self

from moorage.base.host import Host

_ALIAS = "moorage-machine"


class KeyPair(NamedTuple):
    public: str
    private: str

    def __repr__(self) -> str:
        return f"KeyPair({self.public})"


def key_pair(seed: str) -> KeyPair:
    """The same secret always gives the same key."""
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(seed.encode()).digest())
    public = key.public_key().public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH)
    private = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption())
    return KeyPair(public.decode(), private.decode())


class MachineKeys:
    def __init__(self, seed: Callable[[], str]) -> None:
        self._seed, self._lock = seed, threading.Lock()
        self._identities: dict[str, int] = {}
        self._known: int | None = None
        self._aliases: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in (*self._identities.values(), *([] if self._known is None else [self._known])):
            os.close(descriptor)

    def options(self, host: Host) -> list[str]:
        """For a machine: log in with the site's key, and accept only the host key that is recorded for it."""
        if not (host_key := host.ssh.host_key):
            return []
        with self._lock:
            identity = {} if host.ssh.own_identity else self._identity()
            self._known = _in_memory() if self._known is None else self._known
            if host_key not in self._aliases:
                self._aliases[host_key] = f"{_ALIAS}-{len(self._aliases)}"
                for key in host_key.splitlines():
                    os.write(self._known, f"{self._aliases[host_key]} {key}\n".encode())
        options = {
            **identity,
            "UserKnownHostsFile": _path(self._known),
            "GlobalKnownHostsFile": os.devnull,
            "HostKeyAlias": self._aliases[host_key],
            "StrictHostKeyChecking": "yes",
            "CheckHostIP": "no",
            "UpdateHostKeys": "no",
            # A shared connection to this address may lead to the server that had it before.
            "ControlPath": "none",
        }
        return [f"-o{name}={value}" for name, value in options.items()]

    def _identity(self) -> dict[str, str]:
        if (seed := self._seed()) not in self._identities:
            self._identities[seed] = _in_memory()
            os.write(self._identities[seed], key_pair(seed).private.encode())
        return {"IdentityFile": _path(self._identities[seed]), "IdentitiesOnly": "yes"}


def _in_memory() -> int:
    descriptor = os.memfd_create("moorage")
    os.fchmod(descriptor, 0o600)
    return descriptor


def _path(descriptor: int) -> str:
    """Ssh closes the descriptors that it inherits, so it reads ours."""
    return f"/proc/{os.readlink('/proc/self')}/fd/{descriptor}"
