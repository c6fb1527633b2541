"""The certificates of gateways: one that a spec gives, or one from the site's authority."""

import re
from collections.abc import Mapping
from typing import Any

from moorage.base.fields import Fields
from moorage.base.values import Secret
from moorage.ceph.model import COMPONENT, Cluster, Spec
from moorage.ceph.reading.confidential import Given
from moorage.ceph.remote.layout import CERTIFICATES
from moorage.engine.implied import Definition
from moorage.views.language.pem import public_key
from moorage.views.model import Generate, Setting

TLS = "tls"
"""The key of a spec's `settings`. It holds `FROM_AUTHORITY`, or the `certificate` and `key` that the spec gives."""
FROM_AUTHORITY = {"authority": True}
AUTHORITY_LINK = f"{{{{ {COMPONENT}.authority }}}}"
CA_LINK = f"{{{{ {COMPONENT}.ca }}}}"

_CERTIFICATE = "-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
_PRIVATE_KEY = "-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----"
_MISMATCH = "give both in PEM, with the server's own certificate first and no passphrase on the key"


def read_pair(fields: Fields, certificate_key: str, certificate: Given, key: Given | None) -> dict[str, Any]:
    """The settings for a given certificate and its private key, which may stand in one text.

    What links give is checked by the component that gets it.
    """
    key = key or certificate
    if isinstance(key, Secret) and "PRIVATE KEY" not in key.reveal():
        message = f"the certificate in {fields.what} has no private key"
        fields.fault(certificate_key, message, "give that in 'ssl_key', or after the certificate")
    elif isinstance(certificate, Secret) and isinstance(key, Secret) and not _belong_together(certificate, key):
        fields.fault(certificate_key, f"the certificate in {fields.what} does not match its private key", _MISMATCH)
    else:
        return {TLS: {"certificate": certificate, "key": key}}
    return {}


def _belong_together(certificate: Secret, private_key: Secret) -> bool:
    certified = public_key("\n".join(re.findall(_CERTIFICATE, certificate.reveal())))
    return bool(certified) and certified == public_key("\n".join(re.findall(_PRIVATE_KEY, private_key.reveal())))


def is_from_authority(spec: Spec) -> bool:
    return bool(spec.settings.get(TLS) == FROM_AUTHORITY)


def authority_settings(cluster: Cluster, specs: Mapping[str, Spec]) -> dict[str, Setting]:
    """The cluster's settings for the site's authority, if a spec or the dashboard needs one."""
    if not cluster.dashboard and not any(map(is_from_authority, specs.values())):
        return {}
    at = cluster.at
    return {
        "authority": Setting(at, {"type": "string"}, secret=True, generate=Generate("authority")),
        "ca": Setting(at, {"type": "string"}, link=_blocks_of("self.authority", _CERTIFICATE)),
    }


def _blocks_of(expression: str, pattern: str) -> str:
    """A link to those blocks of a text in PEM that match."""
    return f"{{{{ {expression} | regex_findall('{pattern}') | join('\\n') }}}}\n"


def given_settings(spec: Spec) -> dict[str, dict[str, Any]]:
    """A component's settings `certificate` and `private_key`, as a site file would declare them, from a spec's own."""
    own = {
        f"given_{name}": {"description": f"The spec's {name}.", "type": "string", "secret": True, **origin(given)}
        for name, given in spec.settings[TLS].items()
    }
    return own | {
        "certificate": {"type": "string", "default_link": _blocks_of("self.given_certificate", _CERTIFICATE)},
        "private_key": {"type": "string", "default_link": _blocks_of("self.given_key", _PRIVATE_KEY)},
    }


def origin(given: Given) -> dict[str, Given]:
    """The key of a setting that makes this its default."""
    return {"default": given} if isinstance(given, Secret) else {"default_link": given}


def certificate_file(spec: Spec) -> str:
    return f"{CERTIFICATES}/{spec.name}.{'issued' if is_from_authority(spec) else 'given'}.crt"


def key_file(certificate_path: str) -> str:
    return f"{certificate_path.removesuffix('.crt')}.key"


def files_definition(spec: Spec, certificate_path: str) -> Definition:
    """The component that keeps a service's certificate and key on its hosts. Only root can read the key."""
    key_path = key_file(certificate_path)
    if is_from_authority(spec):
        return _issued_files(certificate_path, key_path)
    matching = {
        "that": "'' != self.certificate | public_key == self.private_key | public_key",
        "message": "its certificate does not match its private key",
        "cure": _MISMATCH,
    }
    tasks = [
        {"name": "private_key", "file": {"path": key_path, "content": "{{ self.private_key }}", "mode": "0600"}},
        {
            "name": "certificate",
            "file": {"path": certificate_path, "content": "{{ self.certificate }}", "mode": "0644"},
        },
    ]
    return Definition(keys={"settings": given_settings(spec), "checks": [matching], "tasks": tasks})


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
