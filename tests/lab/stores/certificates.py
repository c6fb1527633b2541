"""A certificate authority for one run of the tests."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def issue(folder: Path, address: str = "127.0.0.1") -> Path:
    """Write NAME.crt, NAME.key and both in NAME.pem, for a `ca`, those it vouches for, and a `stranger`."""
    folder.mkdir()
    authority = _write(folder, "ca")
    _write(folder, "server", authority, address=address)
    _write(folder, "client", authority)
    _write(folder, "named", authority, x509.NameOID.COMMON_NAME)
    _write(folder, "stranger")
    return folder


def _write(folder, name, authority=None, attribute=x509.NameOID.ORGANIZATION_NAME, address="127.0.0.1"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    # By default no common name: etcd's gateway turns away a client certificate that has one.
    subject = x509.Name([x509.NameAttribute(attribute, name)])
    issuer, signer = authority or (subject, key)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension, critical in [
        (x509.BasicConstraints(ca=not authority, path_length=None), True),
        (x509.KeyUsage(True, False, False, False, False, not authority, False, False, False), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False),
    ]:
        builder = builder.add_extension(extension, critical)
    pem = serialization.Encoding.PEM
    public = builder.sign(signer, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    for suffix, data in {"crt": public, "key": private, "pem": private + public}.items():
        (folder / f"{name}.{suffix}").write_bytes(data)
        (folder / f"{name}.{suffix}").chmod(0o600)
    return subject, key
