"""Ceph's keys, as its keyrings spell them."""

from __future__ import annotations

import base64
import os
import struct
import time

from moorage.ceph.remote.session import Session

AES, AES256K = "aes", "aes256k"
# Each type's number, and the length of its secret.
_TYPES = {AES: (1, 16), AES256K: (2, 32)}


def new_key(key_type: str) -> str:
    number, length = _TYPES[key_type]
    return base64.b64encode(struct.pack("<HIIH", number, int(time.time()), 0, length) + os.urandom(length)).decode()


def preferred_type(session: Session) -> str:
    """A release that knows only one type names none."""
    return str(session.read("mon dump").get("auth_preferred_cipher", {}).get("name", AES))
