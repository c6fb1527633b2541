"""Alertmanager, which passes Prometheus's alerts on to webhooks and to the dashboard."""

import re
from typing import Any

from moorage.base.fields import Fields
from moorage.base.keys import Boolean, Child, Integer, Names, Section
from moorage.ceph.model import MGR, Spec
from moorage.ceph.services.base import port_of
from moorage.ceph.services.library import DASHBOARD_COMPONENT, LibraryService, Surroundings
from moorage.engine.implied import Definition

_CLUSTER_PORT = 9094
# These go into a link, so they may hold no brace.
_URL = re.compile(r"https?://[^\s{}/][^\s{}]*")
_ROUTE = {"receiver": "default", "group_by": ["alertname"]}
_TIMES = {"group_wait": "10s", "group_interval": "10s", "repeat_interval": "1h"}


class UserDataKeys(Section):
    webhook_urls = Names("The URLs that get every alert")
    default_webhook_urls = Names("The older name for those")


class AlertmanagerKeys(Section):
    port = Integer("The port of its HTTP server", 9093, least=1024, most=65535)
    only_bind_port_on_networks = Boolean("Whether it listens only in the spec's 'networks'")
    user_data = Child("Its webhooks", UserDataKeys)
    secure = Boolean("Whether it checks the certificates of its webhooks")


class Alertmanager(LibraryService):
    type = "alertmanager"
    daemons = (type,)
    single = True
    default_count = 1
    keys = AlertmanagerKeys

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = AlertmanagerKeys.of(fields)
        if spec.port == _CLUSTER_PORT:
            spec.fault("port", f"Alertmanagers talk to each other on port {_CLUSTER_PORT}", "choose another")
        data = spec.user_data
        urls = {key: data.names(key) for key in UserDataKeys.declared}
        for key in (key for key, given in urls.items() if not all(map(_URL.fullmatch, given))):
            data.wrong(key, "a list of http or https URLs", "['https://chat.example.org/hook']")
        webhooks = list(dict.fromkeys(url for given in urls.values() for url in given))
        return {
            "port": spec.port,
            "binds": spec.only_bind_port_on_networks,
            "webhooks": webhooks,
            "secure": spec.secure,
        }

    def ports(self, spec: Spec) -> list[int]:
        return list({port_of(spec), _CLUSTER_PORT})

    def definitions(self, spec: Spec, around: Surroundings) -> dict[str, Definition]:
        trusting = {} if spec.settings["secure"] else {"http_config": {"tls_config": {"insecure_skip_verify": True}}}
        webhooks = [{"url": url, **trusting} for url in (*spec.settings["webhooks"], *_dashboards(around))]
        links = {
            "listen": around.listen(spec, spec.settings["binds"]),
            "cluster_address": around.own_address(spec),
            "receivers": {"default": {"webhook_configs": webhooks}},
        }
        values = {"port": port_of(spec), "route": _ROUTE | _TIMES}
        return {self.type: Definition(use="moorage:alertmanager", values=values, links=links)}


def _dashboards(around: Surroundings) -> list[str]:
    """Where each manager's dashboard takes notifications, since any may be the active one."""
    if not around.cluster.dashboard or not around.members[MGR]:
        return []
    view = f"members('{DASHBOARD_COMPONENT}')[0]"
    scheme = f"{{{{ 'https' if {view}.tls else 'http' }}}}"
    prefix = around.cluster.manager_option("mgr/dashboard/url_prefix").strip("/")
    path = "/".join(filter(None, (prefix, "api/prometheus_receiver")))
    port = f"{{{{ {view}.port }}}}"
    networks = around.cluster.public_network
    return [f"{scheme}://{around.endpoint(host, port, networks)}/{path}" for host in sorted(around.members[MGR])]
