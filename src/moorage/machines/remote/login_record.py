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
"""Lines of authorized_keys, by user."""


def read_record() -> Lines:
    """The lines that are ours. The user data's are added if it is new, as on a server made from a snapshot."""
    stored = json.loads(read_file(_path()) or "{}")
    data = read_file(USER_DATA) or b""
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
    """The keys that the user data gave to our account, which is the last account of its last part."""
    *_, part = email.message_from_bytes(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).walk()
    payload = part.get_payload(decode=True)
    with suppress(ValueError, LookupError, TypeError):
        account = json.loads(payload.partition(b"\n")[2] if isinstance(payload, bytes) else "")["users"][-1]
        return {account["name"]: account["ssh_authorized_keys"]}
    return {}
