"""Reading the manager's modules and the dashboard, under the `ceph` key."""

import re

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.keys import Boolean, Integer, Matching, Names, Section, Text
from moorage.ceph.model import DASHBOARD, Dashboard

_MODULE = re.compile(r"[a-z][a-z0-9_]{0,63}")
_NAME = re.compile(r"[A-Za-z0-9_*:][A-Za-z0-9_.:-]{0,252}")
_BACKENDS = ("moorage", "cephadm", "rook")
_LINKED = ("password", "authority", "certificate", "private_key")


class DashboardKeys(Section):
    user = Matching(
        "The administrator's name; by default admin", re.compile(r"[A-Za-z0-9][\w.@-]*", re.A), "a name", "admin"
    )
    password = Text("A link to that user's password; by default a generated one")
    tls = Boolean("Whether it serves HTTPS", True)
    port = Integer("By default 8443, or 8080 without TLS", least=1024, most=65535)
    subject_alt_name = Names("Further names and addresses for its certificate, besides those of the managers' hosts")
    authority = Text("A link to the authority that signs its certificate; by default ceph.authority")
    certificate = Text("A link to a certificate in PEM, in place of an authority")
    private_key = Text("A link to that certificate's RSA key, in PEM")


def read_modules(cluster: Fields) -> dict[str, Position]:
    modules = {}
    for name in cluster.names("mgr_modules"):
        if name in _BACKENDS:
            cure = "take it out; 'orchestrator' makes Moorage the backend"
            cluster.fault("mgr_modules", f"the module {name} is a backend of `ceph orch`", cure)
        elif _MODULE.fullmatch(name):
            modules[name] = cluster.place("mgr_modules")
        else:
            cluster.wrong("mgr_modules", "a list of modules' names", "[iostat, stats]")
    return modules | ({DASHBOARD: cluster.place(DASHBOARD)} if DASHBOARD in cluster.data else {})


def read_dashboard(fields: DashboardKeys) -> Dashboard:
    links = {key: fields.text(key) for key in _LINKED if key in fields}
    for key in (key for key, text in links.items() if "{{" not in text):
        cure = f'keep it in a setting, and write {key}: "{{{{ COMPONENT.SETTING }}}}"'
        fields.fault(key, f"'{key}' in {fields.what} must be a link", cure)
    if "certificate" in fields:
        for key in filter(fields.__contains__, ("authority", "subject_alt_name")):
            fields.fault(
                key, f"'{key}' is for a certificate that Moorage makes, and one is given", "remove one of them"
            )
    for key in filter(fields.__contains__, () if fields.tls else ("authority", "subject_alt_name", "certificate")):
        fields.fault(key, f"'{key}' has no use without TLS", "remove it, or remove 'tls'")
    if not all(map(_NAME.fullmatch, fields.subject_alt_name)):
        fields.wrong("subject_alt_name", "a list of names in ASCII, or addresses", "[ceph.example.org]")
    port = fields.port or (8443 if fields.tls else 8080)
    return Dashboard(fields.at, fields.user or "admin", fields.tls, port, tuple(fields.subject_alt_name), links)
