"""The certificates of gateways: one that a spec gives, or one from the site's authority."""

from collections.abc import Mapping
from typing import Any

from moorage.base.fields import Fields
from moorage.base.values import Secret, revealed
from moorage.ceph.given_secrets import origin, source_setting
from moorage.ceph.model import COMPONENT, Cluster, Spec
from moorage.ceph.reading.confidential import Given
from moorage.ceph.remote.layout import CERTIFICATES
from moorage.engine.implied import Definition
from moorage.views.language.pem import CERTIFICATE, PRIVATE_KEY, pem_fault
from moorage.views.model import Generate, Setting

TLS = "tls"
"""The key of a spec's `settings`. It holds `FROM_AUTHORITY`, or the `certificate` and `key` that the spec gives."""
FROM_AUTHORITY = {"authority": True}
AUTHORITY_LINK = f"{{{{ {COMPONENT}.authority }}}}"
CA_LINK = f"{{{{ {COMPONENT}.ca }}}}"

_PEM_FAULTS = {
    "folded": (
        "or its private key is folded into one line",
        "keep the lines of its PEM: write | after the colon, and the text below that",
    ),
    "no certificate": (
        "is not a certificate in PEM",
        "give the text and not a path; a setting reads a file with 'from'",
    ),
    "swapped": ("and its private key are swapped", "exchange the two"),
    "passphrase": ("has a private key with a passphrase", "take that off with `openssl pkey -in FILE`"),
    "no key": ("has no private key in PEM", "give the key's text, and not a path"),
    "mismatch": (
        "does not match its private key",
        "give the key that it was issued for, and put the server's own certificate first",
    ),
}
"""For each word of `pem_fault`, what is said of the certificate, and the cure."""


def read_pair(fields: Fields, certificate_key: str, certificate: Given, key: Given | None) -> dict[str, Any]:
    """The settings for a given certificate and its private key, which may stand in one text.

    What links give is checked by the component that gets it.
    """
    key = key or certificate
    linked = not isinstance(certificate, Secret) or not isinstance(key, Secret)
    if linked or not (fault := pem_fault(revealed(certificate), revealed(key))):
        return {TLS: {"certificate": certificate, "key": key}}
    said, cure = _PEM_FAULTS[fault]
    if fault == "no key" and key is certificate:
        cure = "give that in 'ssl_key', or after the certificate"
    fields.fault(certificate_key, f"the certificate in {fields.what} {said}", cure)
    return {}


def is_from_authority(spec: Spec) -> bool:
    return bool(spec.settings.get(TLS) == FROM_AUTHORITY)


def authority_settings(cluster: Cluster, specs: Mapping[str, Spec]) -> dict[str, Setting]:
    """The cluster's settings for the site's authority, if a spec or the dashboard needs one."""
    if not cluster.dashboard and not any(map(is_from_authority, specs.values())):
        return {}
    at = cluster.at
    return {
        "authority": Setting(at, {"type": "string"}, secret=True, generate=Generate("authority")),
        "ca": Setting(at, {"type": "string"}, link=_blocks_of("self.authority", CERTIFICATE)),
    }


def _blocks_of(expression: str, pattern: str, *, or_whole: bool = False) -> str:
    """A link to those blocks of a text in PEM that match. A check can tell what is wrong only from the whole text."""
    otherwise = f" or {expression}" if or_whole else ""
    return f"{{{{ {expression} | regex_findall('{pattern}') | join('\\n'){otherwise} }}}}\n"


def given_settings(spec: Spec) -> dict[str, dict[str, Any]]:
    """A component's settings `certificate` and `private_key`, as a site file would declare them, from a spec's own."""
    own = {
        f"given_{name}": {"description": f"The spec's {name}.", "type": "string", "secret": True, **origin(given)}
        for name, given in spec.settings[TLS].items()
    }
    certificate = _blocks_of("self.given_certificate", CERTIFICATE, or_whole=True)
    private_key = _blocks_of("self.given_key", PRIVATE_KEY, or_whole=True)
    return {
        **own,
        **source_setting("private_key", spec.settings[TLS]["key"]),
        "certificate": {"type": "string", "default_link": certificate},
        "private_key": {"type": "string", "secret": True, "default_link": private_key},
    }


def certificate_file(spec: Spec) -> str:
    return f"{CERTIFICATES}/{spec.name}.{'issued' if is_from_authority(spec) else 'given'}.crt"


def key_file(certificate_path: str) -> str:
    return f"{certificate_path.removesuffix('.crt')}.key"


def files_definition(spec: Spec, certificate_path: str) -> Definition:
    """The component that keeps a service's certificate and key on its hosts. Only root can read the key."""
    key_path = key_file(certificate_path)
    if is_from_authority(spec):
        return _issued_files(certificate_path, key_path)
    checks = [
        {
            "that": f"self.certificate | pem_fault(self.private_key) != '{fault}'",
            "message": f"its certificate {said}",
            "cure": cure,
        }
        for fault, (said, cure) in _PEM_FAULTS.items()
    ]
    tasks = [
        {"name": "private_key", "file": {"path": key_path, "content": "{{ self.private_key }}", "mode": "0600"}},
        {
            "name": "certificate",
            "file": {"path": certificate_path, "content": "{{ self.certificate }}", "mode": "0644"},
        },
    ]
    return Definition(keys={"settings": given_settings(spec), "checks": checks, "tasks": tasks})


def _issued_files(certificate_path: str, key_path: str) -> Definition:
    settings = {
        "authority": {"type": "string", "link": AUTHORITY_LINK},
        "server_names": {"type": "array", "items": {"type": "string"}, "default": []},
    }
    names = "{{ (self.server_names + [host.name, host.address] + host.addresses.values() | list) | unique | list }}"
    issuing = {
        "authority": "{{ self.authority }}",
        "path": certificate_path,
        "privatekey_path": key_path,
        "subject_alt_name": names,
    }
    return Definition(keys={"settings": settings, "tasks": [{"name": "certificate", "certificate": issuing}]})
