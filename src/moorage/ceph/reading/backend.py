"""Reading `ceph.orchestrator`, which makes Moorage the backend of `ceph orch`."""

import re

from moorage.base.folder import Folder
from moorage.base.keys import (
    Boolean,
    Section,
    Text,
)
from moorage.ceph.model import Backend

_URL = re.compile(r"https?://([A-Za-z0-9.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?(/[\w.~/-]*)?", re.ASCII)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", re.ASCII)
_EXAMPLE = "https://moorage.example.org:8750"


class BackendKeys(Section):
    server = Text("The URL at which the managers reach `moorage serve`", required=True, example=_EXAMPLE)
    ca_file = Text("The certificate of the server's authority, in PEM")
    insecure = Boolean("Whether the managers' token may cross the network without TLS")


def read_backend(fields: BackendKeys, site: Folder) -> Backend:
    server = fields.server.rstrip("/")
    insecure = fields.insecure
    if not fields.complete:
        return Backend(server)
    if not (url := _URL.fullmatch(server)) or not 0 < int(url[2] or 1) < 65536:
        fields.wrong("server", "the URL at which the managers reach `moorage serve`", _EXAMPLE)
    elif server.startswith("http:") and "ca_file" in fields:
        fields.fault("ca_file", "'ca_file' is given for a server without TLS", "write https://, or remove it")
    elif server.startswith("http:") and not _LOOPBACK.fullmatch(url[1]) and not insecure:
        cure = "write https://, or accept that with insecure: true"
        fields.fault("server", "the managers' token would cross the network in clear", cure)
    return Backend(server, _certificates(fields, site))


def _certificates(fields: BackendKeys, site: Folder) -> str:
    """The certificates in `ca_file`. The rest of the file is dropped, as it may hold a private key."""
    path = fields.ca_file
    if not path or (text := site.beside(fields.at.file).text(path, fields.place("ca_file"))) is None:
        return ""
    import ssl

    found = "".join(
        "\n".join(filter(None, map(str.strip, it.splitlines()))) + "\n" for it in _CERTIFICATE.findall(text)
    )
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=found)
    except (ssl.SSLError, ValueError):
        fields.fault("ca_file", f"{path} holds no whole certificate", "give a file in PEM")
    return found
