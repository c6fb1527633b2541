"""The controller's side of a `certificate` task. The authority's private key never leaves this process."""

import ipaddress
import json
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from moorage.tasks.remote.certificates import AUTHORITY, CERTIFICATE, KEY, RSA
from moorage.tasks.remote.declaration import Args, Refused

_CLOCK_SKEW = timedelta(hours=1)
_CURE = "link it to a setting that has 'generate: authority', or that holds both in PEM"


class Authority(NamedTuple):
    key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey
    certificate: x509.Certificate
    chain: list[x509.Certificate]
    """All the certificates that came with it, its own among them."""


@lru_cache(maxsize=8)
def _authority(pem: str) -> Authority:
    try:
        key = serialization.load_pem_private_key(pem.encode(), None)
        chain = x509.load_pem_x509_certificates(pem.encode())
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise Refused("'authority' is not an unencrypted private key with its certificate", _CURE) from None
    own = [it for it in chain if it.public_key() == key.public_key() and _may_sign(it)]
    if not own or not isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey):
        raise Refused("'authority' has no certificate of an authority for its key", _CURE)
    return Authority(key, own[0], chain)


def _may_sign(certificate: x509.Certificate) -> bool:
    return any(isinstance(it.value, x509.BasicConstraints) and it.value.ca for it in certificate.extensions)


def _pem(certificates: list[x509.Certificate]) -> str:
    return b"".join(it.public_bytes(Encoding.PEM) for it in certificates).decode()


def _general_name(name: str) -> x509.GeneralName:
    bare = name.removeprefix("DNS:").removeprefix("IP:")
    try:
        return x509.IPAddress(ipaddress.ip_address(bare))
    except ValueError:
        if name.startswith("IP:") or ":" in bare:
            raise Refused("'subject_alt_name' has an address that is not valid", "correct it") from None
        return x509.DNSName(bare)


def complete(args: Args) -> Args:
    paths = [args[key] for key in (CERTIFICATE, KEY, AUTHORITY) if key in args]
    if not paths or (CERTIFICATE in args) != (KEY in args) or len(set(paths)) < len(paths):
        raise Refused(f"it needs '{CERTIFICATE}' with '{KEY}', or '{AUTHORITY}'", "give a file of its own for each")
    if (CERTIFICATE in args) != bool(args.get("subject_alt_name") or args.get("common_name")):
        raise Refused(f"'{CERTIFICATE}' goes with 'subject_alt_name' or 'common_name'", "give both or neither")
    for name in args.get("subject_alt_name", ()):
        _general_name(name)
    authority = _authority(args["authority"])
    if authority.certificate.not_valid_after_utc < datetime.now(UTC):
        raise Refused("the authority's certificate has expired", "renew it; `moorage rotate` makes a new authority")
    return args | {"ca": _pem(authority.chain)}


def issue(args: Args, public_key: str) -> bytes:
    """A new private key, or the certificate for a public key. Its names are the task's, whatever a host asks for."""
    if args["part"] == KEY:
        key = _new_key(args)
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        return json.dumps({"pem": pem, "public_key": public}).encode()
    subject_key = serialization.load_pem_public_key(public_key.encode())
    if args["part"] != CERTIFICATE or not isinstance(subject_key, ec.EllipticCurvePublicKey | rsa.RSAPublicKey):
        raise ValueError("not a request that the task makes")
    authority, now = _authority(args["authority"]), datetime.now(UTC)
    end = min(now + timedelta(days=int(args["days"])), authority.certificate.not_valid_after_utc)
    intermediates = [it for it in authority.chain if it.issuer != it.subject]
    pem = _pem([_signed(authority, args, subject_key, now - _CLOCK_SKEW, end), *intermediates])
    return json.dumps({"pem": pem, "public_key": public_key, "lifetime": (end - now).total_seconds()}).encode()


def _new_key(args: Args) -> ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey:
    if args.get("type") == RSA:
        return rsa.generate_private_key(public_exponent=65537, key_size=3072)
    return ec.generate_private_key(ec.SECP256R1())


def _signed(
    authority: Authority, args: Args, key: ec.EllipticCurvePublicKey | rsa.RSAPublicKey, start: datetime, end: datetime
) -> x509.Certificate:
    names = [_general_name(name) for name in args.get("subject_alt_name", ())]
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, args.get("common_name") or str(names[0].value)[:64])])
    purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    builder = (
        x509.CertificateBuilder(authority.certificate.subject, subject, key, x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(True, False, isinstance(key, rsa.RSAPublicKey), *[False] * 6), critical=True)
        .add_extension(purposes, critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
        .add_extension(_key_identifier(authority), critical=False)
    )
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    return builder.sign(
        authority.key, None if isinstance(authority.key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    )


def _key_identifier(authority: Authority) -> x509.AuthorityKeyIdentifier:
    for extension in authority.certificate.extensions:
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
    return x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key())
