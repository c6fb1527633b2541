"""Ceph's keys, as its keyrings spell them."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import struct
import time
from typing import Any

from moorage.ceph.remote.session import Session

AES = "aes"
AES256K = "aes256k"
# Each type's number, and the length of its secret.
_TYPES = {AES: (1, 16), AES256K: (2, 32)}
_HEADER = struct.Struct("<HIIH")
_SECTION = re.compile(r"^[ \t]*\[(.+)\][ \t\r]*$((?:\n(?![ \t]*\[).*)*)", re.MULTILINE)
_KEY = re.compile(r"^([ \t]*key[ \t]*=[ \t]*)(\S+)", re.MULTILINE)
_PENDING_KEY = re.compile(r"^([ \t]*pending key[ \t]*=[ \t]*)(\S+)", re.MULTILINE)


def new_key(key_type: str) -> str:
    return _encoded(key_type, int(time.time()), os.urandom(32))


def derived_key(key_type: str, seed: str) -> str:
    """The same key each time for one type and one secret seed."""
    return _encoded(key_type, 0, hashlib.sha256(f"{key_type} {seed}".encode()).digest())


def _encoded(key_type: str, created: int, secret: bytes) -> str:
    number, length = _TYPES[key_type]
    return base64.b64encode(_HEADER.pack(number, created, 0, length) + secret[:length]).decode()


def type_of_key(key: str) -> str:
    """The type of a key, or nothing if the text is not a key."""
    try:
        raw = base64.b64decode(key, validate=True)
        number, _, _, length = _HEADER.unpack_from(raw)
    except (ValueError, struct.error):
        return ""
    whole = len(raw) == _HEADER.size + length
    return next((name for name, shape in _TYPES.items() if whole and shape == (number, length)), "")


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def keys_in(keyring: str, pending: bool = False) -> dict[str, str]:
    """The keys in a keyring, or its pending keys, by entity."""
    pattern = _PENDING_KEY if pending else _KEY
    lines = {entity: pattern.search(body) for entity, body in _SECTION.findall(keyring)}
    return {entity: line[2] for entity, line in lines.items() if line}


def with_key(keyring: str, entity: str, key: str) -> str:
    """The keyring with another key for one entity, and all else as it was."""

    def changed(section: re.Match[str]) -> str:
        if section[1] != entity:
            return section[0]
        return _KEY.sub(lambda line: line[1] + key, _PENDING_KEY.sub("", section[0]))

    return _SECTION.sub(changed, keyring) if entity in keys_in(keyring) else f"{keyring}[{entity}]\n\tkey = {key}\n"


def ciphers_in(monmap: dict[str, Any]) -> dict[str, Any] | None:
    """The key types in a monmap, or None for a release that knows only one type."""
    if "auth_preferred_cipher" not in monmap or "cephx_auth_aes256k" not in monmap["features"]["persistent"]:
        return None
    return {
        "allowed": sorted(cipher["name"] for cipher in monmap["auth_allowed_ciphers"]),
        "preferred": monmap["auth_preferred_cipher"]["name"],
        "service": monmap["auth_service_cipher"]["name"],
    }


def preferred_type(session: Session) -> str:
    ciphers = ciphers_in(session.read("mon dump"))
    return str(ciphers["preferred"]) if ciphers else AES
