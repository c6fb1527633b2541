"""The age format, and the one-line form in which an encrypted value stands in a site's files.

That form is `age:` and then an age file in base64. After `age+json:`, the plaintext is JSON.
"""

import base64
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from moorage.base.errors import refusal

_TEXT = "age:"
_JSON = "age+json:"
# Every age file starts with "age", which is this in base64.
MARKERS = (f"{_TEXT}YWdl", f"{_JSON}YWdl")
_INSIDE = re.compile(r"age(\+json)?:YWdlLWVuY3J5cHRpb24ub3Jn")
_HEADER = re.compile(rb"age-encryption\.org/v1\n(.*?\n)--- [A-Za-z0-9+/]{43}\n", re.DOTALL)
_STANZA = re.compile(rb"^-> (X25519|ssh-(?:ed25519|rsa) \S+)", re.MULTILINE)
_ARMOR = re.compile(rb"-----BEGIN AGE ENCRYPTED FILE-----([^-]*)-----END AGE ENCRYPTED FILE-----")
_RECIPIENT_CURE = "give an age public key (age1…), or the line of an ssh-ed25519 or ssh-rsa .pub file"


def is_encrypted(value: object) -> bool:
    return isinstance(value, str) and value.startswith(MARKERS)


def holds_encrypted(value: object) -> bool:
    """Whether an encrypted value stands anywhere in this one, even inside a longer text."""
    if isinstance(value, str):
        return "YWdl" in value and (is_encrypted(value) or bool(_INSIDE.search(value)))
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return isinstance(value, list) and any(map(holds_encrypted, value))


def has_encrypted_values(text: str) -> bool:
    return any(marker in text for marker in MARKERS)


def holds_json(token: str) -> bool:
    return token.startswith(_JSON)


def encrypt_value(value: Any, recipients: Iterable[str]) -> str:
    """A text, or any other JSON data, in the form for site files. It decrypts to exactly that value."""
    if isinstance(value, str):
        return as_token(encrypt(value.encode(), recipients), is_json=False)
    return as_token(encrypt(json.dumps(value, allow_nan=False).encode(), recipients), is_json=True)


def as_token(ciphertext: bytes, *, is_json: bool) -> str:
    return (_JSON if is_json else _TEXT) + base64.b64encode(ciphertext).decode()


def ciphertext_of(token: str) -> bytes:
    """The age file in an encrypted value."""
    try:
        ciphertext = base64.b64decode(token.partition(":")[2].rstrip(), validate=True)
    except ValueError:
        ciphertext = b""
    if not _HEADER.match(ciphertext):
        cure = "paste all that `moorage secret encrypt` printed, on one line"
        raise refusal("this encrypted value is damaged", cure)
    return ciphertext


def is_armored(content: bytes) -> bool:
    return not _HEADER.match(content)


def unarmored(content: bytes, name: str) -> bytes:
    """An age file in its binary form. An editor or git may have changed the armor's encoding and line ends."""
    if _HEADER.match(content):
        return content
    try:
        armor = _ARMOR.search(content.decode(json.detect_encoding(content)).encode())
        ciphertext = base64.b64decode(b"".join(armor[1].split()), validate=True) if armor else b""
    except ValueError:
        ciphertext = b""
    if not _HEADER.match(ciphertext):
        raise refusal(f"{name} is not an age file, or is damaged", "make one with `moorage secret encrypt --file`")
    return ciphertext


def encrypt(plaintext: bytes, recipients: Iterable[str], *, armored: bool = False) -> bytes:
    import pyrage

    if not (parsed := [parse_recipient(each) for each in recipients]):
        cure = "run `moorage secret keygen`, and add the public key to the site as in recipients: {ann: age1…}"
        raise refusal("there are no recipients to encrypt to", cure)
    return bytes(pyrage.encrypt(plaintext, parsed, armored=armored))


def parse_recipient(key: str) -> Any:
    """No message quotes the key, which may be a private one that was pasted by mistake."""
    import pyrage

    if "AGE-SECRET-KEY-" in key.upper() or "PRIVATE KEY" in key:
        raise refusal("this is a private key", "give the public key, and replace the private one if others saw it")
    kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
    try:
        return kind.Recipient.from_str(key)
    except pyrage.RecipientError:
        raise refusal("this is not a public key that age can encrypt to", _RECIPIENT_CURE) from None


def public_part(key: str) -> str:
    """A recipient without the comment that may follow an SSH key."""
    return " ".join(key.split()[:2])


def stanzas_in(ciphertext: bytes) -> Counter[bytes]:
    """All that a header tells of its recipients: how many are age keys, and a short hash of each SSH key."""
    header = _HEADER.match(ciphertext)
    return Counter(_STANZA.findall(header[1]) if header else ())


def stanzas_for(recipients: Iterable[str]) -> Counter[bytes]:
    return Counter(map(_stanza_for, recipients))


def _stanza_for(key: str) -> bytes:
    if not key.startswith("ssh-"):
        return b"X25519"
    kind, blob = key.encode().split()[:2]
    digest = hashlib.sha256(base64.b64decode(blob + b"==")).digest()
    return kind + b" " + base64.b64encode(digest[:4]).rstrip(b"=")
