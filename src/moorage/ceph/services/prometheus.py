"""Prometheus, which scrapes the managers and the node exporters, and evaluates Ceph's own alert rules."""

import re
from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import Boolean, Integer, Matching, Section
from moorage.ceph.model import MGR, PROMETHEUS, Spec
from moorage.ceph.services.base import port_of
from moorage.ceph.services.ingress import monitor_endpoints
from moorage.ceph.services.library import LibraryService, Surroundings, component_name
from moorage.engine.implied import Definition

_RULES = "alert-rules"
_RULES_FILE = "/etc/prometheus/ceph/ceph_default_alerts.yml"
_CLUSTER = {"cluster": "{{ ceph.fsid }}"}


class PrometheusKeys(Section):
    port = Integer("The port of its HTTP server", 9095, least=1024, most=65535)
    only_bind_port_on_networks = Boolean("Whether it listens only in the spec's 'networks'")
    retention_time = Matching(
        "How long it keeps samples; by default 15d",
        re.compile(r"[1-9][0-9]*[smhdwy]"),
        "a number and one of y, w, d, h, m and s",
        "30d",
    )
    retention_size = Matching(
        "The most that the samples may take on disk",
        re.compile(r"[0-9]+[KMGTPE]?B"),
        "a number and a unit from B to EB",
        "50GB",
    )


class Prometheus(LibraryService):
    type = PROMETHEUS
    daemons = (type,)
    helpers = (_RULES,)
    single = True
    default_count = 1
    manager_modules = (PROMETHEUS,)
    keys = PrometheusKeys
    refused: ClassVar = {"targets": None}
    refusal_cure = "remove it, and give the other clusters to ceph_prometheus.scrape_configs under 'values'"

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = PrometheusKeys.of(fields)
        settings: dict[str, Any] = {"port": spec.port, "binds": spec.only_bind_port_on_networks}
        settings["retention"] = {"retention_time": spec.retention_time or "15d"}
        # A size of nothing means no limit.
        if (size := spec.retention_size.lstrip("0"))[:1].isdigit():
            settings["retention"]["retention_size"] = size
        return settings

    def definitions(self, spec: Spec, around: Surroundings) -> dict[str, Definition]:
        values = {"port": port_of(spec), "interval": "10s", "rule_files": [_RULES_FILE], **spec.settings["retention"]}
        links = {
            "listen": around.listen(spec, spec.settings["binds"]),
            "external_labels": _CLUSTER,
            "scrape_configs": _jobs(around),
            "alertmanagers": list(around.endpoints("alertmanager").values()),
        }
        after = {"after": [component_name(_RULES)]}
        return {
            _RULES: Definition(keys={"tasks": [{"name": "package", "package": {"names": ["ceph-prometheus-alerts"]}}]}),
            self.type: Definition(use="moorage:prometheus", values=values, links=links, keys=after),
        }


def _jobs(around: Surroundings) -> list[dict[str, Any]]:
    """The jobs under the names that Ceph's rules use. A standby manager answers too, with no metrics."""
    port = around.cluster.metrics_port
    networks = around.cluster.public_network
    managers = {host: around.endpoint(host, port, networks) for host in sorted(around.members[MGR])}
    jobs = [{"job_name": "ceph", "honor_labels": True, "static_configs": _targets(managers)}]
    if nodes := around.endpoints("node-exporter"):
        jobs.append({"job_name": "node", "static_configs": _targets(nodes)})
    if balancers := monitor_endpoints(around):
        targets = []
        for name, endpoints in balancers.items():
            # Two hosts with the same labels would write into each other's series.
            targets += _targets(dict(zip(sorted(around.members[name]), endpoints, strict=True)), ingress=name)
        jobs.append({"job_name": "haproxy", "static_configs": targets})
    return jobs


def _targets(endpoints: dict[str, str], **labels: str) -> list[dict[str, Any]]:
    labels |= _CLUSTER
    return [{"targets": [endpoint], "labels": {"instance": host, **labels}} for host, endpoint in endpoints.items()]
