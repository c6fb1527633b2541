"""Values that are made once, at random."""

import base64
import secrets
import string
import struct
import time
import uuid
from datetime import UTC, datetime, timedelta

from moorage.views.model import Generate

_ALPHABET = string.ascii_letters + string.digits
_PATTERNS = {
    "uuid": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "authority": r"(?:-----BEGIN [A-Z ]+-----\n[A-Za-z0-9+/=\n]+-----END [A-Z ]+-----\n){2}",
    "cephx": r"[A-Za-z0-9+/]{38}==|[A-Za-z0-9+/]{59}=",
}


def generate(wanted: Generate) -> str:
    if wanted.kind == "uuid":
        return str(uuid.uuid4())
    if wanted.kind == "authority":
        return _authority()
    if wanted.kind == "cephx":
        # Type 1 (AES), the time of creation, and the length of the key.
        return base64.b64encode(struct.pack("<HIIH", 1, int(time.time()), 0, 16) + secrets.token_bytes(16)).decode()
    # Letters and digits need no escaping anywhere, and one that starts with a letter is never read as a number.
    return secrets.choice(string.ascii_letters) + "".join(secrets.choice(_ALPHABET) for _ in range(wanted.length - 1))


def pattern_of(wanted: Generate) -> str:
    """A regular expression, with no group, for whatever `generate` gives. Ceph's keys may be of a later type."""
    return _PATTERNS.get(wanted.kind, f"[A-Za-z][A-Za-z0-9]{{{wanted.length - 1}}}")


def _authority() -> str:
    """The private key and the certificate of a new certificate authority, in PEM. It is valid for twenty years."""
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Moorage authority {secrets.token_hex(4)}")])
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=20 * 365))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return (private + certificate.public_bytes(Encoding.PEM)).decode()
