"""Reading certificates and private keys."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from moorage.views.language.scope import spend

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_STEPS = 2000
CERTIFICATE = "-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
PRIVATE_KEY = "-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----"
# OpenSSL wants each marker on a line of its own, where our own reader does not.
_FOLDED = re.compile(r"-----BEGIN [A-Z ]{1,40}-----[ \t]*\S|\S[ \t]{0,80}-----END [A-Z ]{1,40}-----")
_ENCRYPTED = re.compile("BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: ?4,ENCRYPTED")


def pem_fault(certificate: str, private_key: str) -> str:
    """A word for why a server could not use the two, or nothing. Either text may hold the other's blocks too."""
    spend((len(certificate) + len(private_key)) // 100)
    if _FOLDED.search(certificate) or _FOLDED.search(private_key):
        return "folded"
    if not (certificates := re.findall(CERTIFICATE, certificate)):
        return "swapped" if "PRIVATE KEY" in certificate and re.search(CERTIFICATE, private_key) else "no certificate"
    if _ENCRYPTED.search(private_key):
        return "passphrase"
    if not (keys := re.findall(PRIVATE_KEY, private_key)):
        return "no key"
    return "" if "" != public_key("\n".join(certificates)) == public_key("\n".join(keys)) else "mismatch"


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


def trust_fault(certificate: str, ca: str, name: str) -> str:
    """A word for why a client that trusts only `ca` would refuse a server of this name, or nothing."""
    from cryptography import x509

    spend(_STEPS)
    try:
        chain, trusted = (x509.load_pem_x509_certificates(str.encode(it)) for it in (certificate, ca))
    except ValueError:
        return "no certificate"
    if not any(link == root or _has_signed(root, link) for link in chain for root in trusted):
        return "other authority"
    listed = [it.value for it in chain[0].extensions if isinstance(it.value, x509.SubjectAlternativeName)]
    names = {str(it.value).lower() for each in listed for it in each}
    return "" if names & {name.lower(), f"*.{name.lower().partition('.')[2]}"} else "other name"


def _has_signed(authority: "Certificate", certificate: "Certificate") -> bool:
    from cryptography.exceptions import InvalidSignature

    with suppress(ValueError, TypeError, InvalidSignature):
        certificate.verify_directly_issued_by(authority)
        return True
    return False
