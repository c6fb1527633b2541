"""Values that are made once, at random."""

import base64
import secrets
import string
import struct
import time
import uuid

from moorage.views.model import Generate

_ALPHABET = string.ascii_letters + string.digits


def generate(wanted: Generate) -> str:
    if wanted.kind == "uuid":
        return str(uuid.uuid4())
    if wanted.kind == "cephx":
        # Type 1 (AES), the time of creation, and the length of the key.
        return base64.b64encode(struct.pack("<HIIH", 1, int(time.time()), 0, 16) + secrets.token_bytes(16)).decode()
    # Letters and digits need no escaping anywhere, and one that starts with a letter is never read as a number.
    return secrets.choice(string.ascii_letters) + "".join(secrets.choice(_ALPHABET) for _ in range(wanted.length - 1))
