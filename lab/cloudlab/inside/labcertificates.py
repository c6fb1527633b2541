"""A fake certificate authority for octavia, whose fake amphorae never present a certificate."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from octavia.certificates.common.local import LocalCert


class Generator:
    def generate_cert_key_pair(self, *args, **kwargs):
        # Octavia reads the date of expiry from it, so it must parse.
        key, name, now = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=lab"), datetime.now(UTC)
        draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=365))
        return LocalCert(certificate=draft.sign(key, None).public_bytes(Encoding.PEM), private_key=b"key")
