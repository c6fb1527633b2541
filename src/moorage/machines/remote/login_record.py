"""Which login keys on this host are ours: those that the user data delivered, and those that steps have added."""

from __future__ import annotations

import email
import gzip
import hashlib
import json
import os
from contextlib import suppress
from typing import Dict, List

from moorage.hosts.remote.files import make_folder, read_file, replace_file
from moorage.machines.remote.sshd import RECORDS

USER_DATA = "/var/lib/cloud/instance/user-data.txt"

Lines = Dict[str, List[str]]
"""By user."""


def read_record() -> Lines:
    """A record from a server's snapshot has not taken in the user data of the server that was made from that."""
    stored, data = json.loads(read_file(_path()) or "{}"), read_file(USER_DATA) or b""
    ours: Lines = stored.get("users", {})
    if stored.get("user_data") != _digest(data):
        for user, lines in _delivered(data).items():
            ours[user] = list(dict.fromkeys([*ours.get(user, ()), *lines]))
    return ours


def write_record(ours: Lines) -> None:
    make_folder(RECORDS, 0o700)
    record = {"user_data": _digest(read_file(USER_DATA) or b""), "users": ours}
    replace_file(_path(), json.dumps(record).encode(), 0o600)


def _path() -> str:
    return os.path.join(RECORDS, "logins.json")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _delivered(data: bytes) -> Lines:
    """Our part of the user data is the last, and so is our account in it."""
    *_, part = email.message_from_bytes(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).walk()
    payload = part.get_payload(decode=True)
    with suppress(ValueError, LookupError, TypeError):
        account = json.loads(payload.partition(b"\n")[2] if isinstance(payload, bytes) else "")["users"][-1]
        return {account["name"]: account["ssh_authorized_keys"]}
    return {}
