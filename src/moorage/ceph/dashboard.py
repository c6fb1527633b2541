"""The component that gives the dashboard its certificate, its login and the addresses of the monitoring."""

from typing import Any

from moorage.ceph.given_secrets import source_setting
from moorage.ceph.model import COMPONENT, DASHBOARD, MGR, MON, Dashboard
from moorage.ceph.services.library import DASHBOARD_COMPONENT, Surroundings
from moorage.ceph.tls import AUTHORITY_LINK
from moorage.engine.implied import Definition, Implied

_MONITORING = {"prometheus": "prometheus_url", "alertmanager": "alertmanager_url"}
_SECRETS = ("password", "authority", "private_key")
_OWN_OPTIONS = ("ssl", "ssl_server_port", "server_port", "crt_file", "key_file")


def component(dashboard: Dashboard, around: Surroundings) -> Implied:
    """It is on the longest-serving monitor's host, which has the admin keyring."""
    values = {"user": dashboard.user, "tls": dashboard.tls, "port": dashboard.port}
    links: dict[str, Any] = {"authority": AUTHORITY_LINK, "subject_alt_name": _names(dashboard, around)}
    links |= dashboard.links
    taken = list(_OWN_OPTIONS)
    for service, setting in _MONITORING.items():
        if hosts := around.members.get(service):
            links[setting] = f"http://{around.endpoints(service)[hosts[0]]}"
            taken.append(f"{service.upper()}_API_HOST")
    for option in around.cluster.options:
        if option.name.removeprefix(f"mgr/{DASHBOARD}/") in taken and option.name.startswith("mgr/"):
            around.faults.add(option.at, f"'{DASHBOARD}' decides {option.name} itself", "remove this option")
    sources: dict[str, Any] = {}
    for name in filter(dashboard.links.__contains__, _SECRETS):
        sources |= source_setting(name, dashboard.links[name])
    keys = {"after": [COMPONENT], "settings": sources}
    definition = Definition(use="moorage:ceph-dashboard", values=values, links=links, keys=keys)
    return Implied(DASHBOARD_COMPONENT, dashboard.at, around.members[MON][:1], definition)


def _names(dashboard: Dashboard, around: Surroundings) -> list[str]:
    """One certificate serves every manager. A standby sends browsers to the active one's address."""
    names = list(dashboard.subject_alt_name)
    for host in sorted(around.members[MGR]):
        names += [host, around.address(host), around.address(host, around.cluster.public_network)]
    return list(dict.fromkeys(names))
