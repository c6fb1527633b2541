"""The `password_hash` filter: SHA-crypt, as /etc/shadow holds it."""

import hashlib
import re
from functools import lru_cache
from typing import Any

_DIGITS = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_SCHEMES = {"sha256": ("5", 535_000), "sha512": ("6", 656_000)}
"""Each scheme's mark, and the rounds that Ansible takes from passlib."""
_UNSTATED_ROUNDS = 5000


def password_hash(password: Any, hashtype: str = "sha512", salt: Any = None, *, rounds: int | None = None) -> str:
    scheme = hashtype.removesuffix("_crypt")
    if scheme not in _SCHEMES:
        raise ValueError("only sha512 and sha256 are built in; give any other hash as a secret setting")
    if not salt or not re.fullmatch("[./0-9A-Za-z]{1,16}", str(salt)):
        raise ValueError("it needs a salt of 1 to 16 letters and digits, or each run would give another file")
    mark, usual = _SCHEMES[scheme]
    rounds = int(rounds or usual)
    if rounds < 1000:
        raise ValueError("it needs at least 1000 rounds")
    stated = "" if rounds == _UNSTATED_ROUNDS else f"rounds={rounds}$"
    return f"${mark}${stated}{salt}${_encoded(_digest(scheme, str(password).encode(), str(salt).encode(), rounds))}"


def _stretched(data: bytes, length: int) -> bytes:
    return (data * (length // len(data) + 1))[:length]


@lru_cache(maxsize=256)
def _digest(scheme: str, password: bytes, salt: bytes, rounds: int) -> bytes:
    new = getattr(hashlib, scheme)
    other = new(password + salt + password).digest()
    bits = reversed(f"{len(password):b}") if password else ()
    tail = b"".join(other if bit == "1" else password for bit in bits)
    digest: bytes = new(password + salt + _stretched(other, len(password)) + tail).digest()
    secret = _stretched(new(password * len(password)).digest(), len(password))
    salted = _stretched(new(salt * (16 + digest[0])).digest(), len(salt))
    for turn in range(rounds):
        middle = (salted if turn % 3 else b"") + (secret if turn % 7 else b"")
        digest = new(secret + middle + digest if turn % 2 else digest + middle + secret).digest()
    return digest


def _encoded(digest: bytes) -> str:
    """The bytes are taken in threes, one from each third, in an order that rotates."""
    third = len(digest) // 3
    groups = []
    for index in range(third):
        three = [digest[index], digest[index + third], digest[index + 2 * third]]
        shift = (index if len(digest) == 64 else -index) % 3
        groups.append(bytes(three[shift:] + three[:shift]))
    groups.append(digest[3 * third :][::-1])
    return "".join(_DIGITS[int.from_bytes(group) >> 6 * at & 63] for group in groups for at in range(len(group) + 1))
