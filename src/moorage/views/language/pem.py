"""Reading certificates and private keys."""

from contextlib import suppress

from moorage.views.language.scope import spend

_STEPS = 2000


def public_key(pem: str) -> str:
    """The public key of the private key, or else of the first certificate. It is empty if neither can be read."""
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_private_key

    spend(_STEPS)
    data = str.encode(pem)
    key: PublicKeyTypes
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if b"PRIVATE KEY-----" not in data:
            key = x509.load_pem_x509_certificates(data)[0].public_key()
        else:
            # The key is not used, and testing a large one's primes would take seconds.
            key = load_pem_private_key(data, None, unsafe_skip_rsa_key_validation=True).public_key()
        return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    return ""
