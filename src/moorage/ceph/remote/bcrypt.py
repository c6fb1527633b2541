"""The part of the package `bcrypt` that Ceph's manager uses, on the system's own libcrypt.

The real package, built with PyO3, refuses the sub-interpreter that each of the manager's modules has. Where
they import it, this file is put first on the manager's path, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import ctypes
import hmac
import os

_LONGEST_PASSWORD = 72
# The size of libcrypt's `struct crypt_data`, and more than any salt needs.
_ROOM = 32768


def _call(name: str, *arguments: object) -> bytes:
    function = getattr(ctypes.CDLL("libcrypt.so.1"), name)
    function.restype = ctypes.c_char_p
    room = ctypes.create_string_buffer(_ROOM)
    result: bytes | None = function(*arguments, room, _ROOM)
    if not result:
        raise ValueError("Invalid salt")
    return result


def gensalt(rounds: int = 12, prefix: bytes = b"2b") -> bytes:
    return _call("crypt_gensalt_rn", b"$" + prefix + b"$", ctypes.c_ulong(rounds), os.urandom(16), 16)


def hashpw(password: bytes, salt: bytes) -> bytes:
    if b"\0" in password:
        raise ValueError("password may not contain NUL bytes")
    if not salt.startswith(b"$2"):
        raise ValueError("Invalid salt")
    return _call("crypt_rn", password[:_LONGEST_PASSWORD], salt)


def checkpw(password: bytes, hashed_password: bytes) -> bool:
    return hmac.compare_digest(hashpw(password, hashed_password), hashed_password)
