"""What a service declares about itself if ordinary components, those of the bundled library, carry it out."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from moorage.base.errors import Faults
from moorage.base.host import Host
from moorage.ceph.addresses import declared_address
from moorage.ceph.model import COMPONENT, DASHBOARD, Cluster, Spec
from moorage.ceph.remote.session import bracketed
from moorage.ceph.services.base import Daemon, Service, port_of
from moorage.engine.implied import Definition

ALL_ADDRESSES = "0.0.0.0"
DASHBOARD_COMPONENT = f"{COMPONENT}_{DASHBOARD}"


class Surroundings(NamedTuple):
    """The cluster as it is declared and placed. What its methods give goes in a definition's `links`."""

    cluster: Cluster
    specs: Mapping[str, Spec]
    members: Mapping[str, Sequence[str]]
    """By service, its hosts, the longest-serving first. The monitors and managers are among them."""
    daemons: Sequence[Daemon]
    """Those of Ceph's own stateless services."""
    hosts: Mapping[str, Host]
    faults: Faults

    def address(self, host: str, networks: Sequence[str] = ()) -> str:
        """A host's declared address in one of the networks, or else its own. That of a machine is a link."""
        if self.hosts[host].group:
            return f"{{{{ hosts['{host}'].address }}}}"
        declared = declared_address(self.hosts[host], networks) if networks else ""
        return declared or self.hosts[host].address

    def endpoint(self, host: str, port: int | str, networks: Sequence[str] = ()) -> str:
        """ADDRESS:PORT."""
        if self.hosts[host].group:
            return f"{{{{ hosts['{host}'].address | ipwrap }}}}:{port}"
        return f"{bracketed(self.address(host, networks))}:{port}"

    def own_address(self, spec: Spec) -> str:
        """On each of a service's hosts, that host's address in the spec's `networks`, or else its own."""
        if not spec.subnets:
            return "{{ host.address }}"
        addresses = {host: declared_address(self.hosts[host], spec.subnets) for host in self.members[spec.name]}
        return f"{{{{ {json.dumps(addresses)}[host.name] }}}}"

    def listen(self, spec: Spec, only_in_networks: bool) -> str:
        return self.own_address(spec) if spec.subnets and only_in_networks else ALL_ADDRESSES

    def endpoints(self, service: str) -> dict[str, str]:
        """By host, the ADDRESS:PORT of a service that is one component with an `endpoint`. None if it has no spec."""
        hosts = sorted(self.members.get(service, ()))
        if hosts and (spec := self.specs[service]).subnets:
            return {host: self.endpoint(host, port_of(spec), spec.subnets) for host in hosts}
        views = f"members('{component_name(service)}')"
        return {host: f"{{{{ {views}[{index}].endpoint }}}}" for index, host in enumerate(hosts)}


class LibraryService(Service):
    """A service with no daemon of Ceph's. Each of its parts is a component on the service's hosts."""

    daemons: ClassVar[tuple[str, ...]]
    """Its parts that run a daemon, by cephadm's name for the daemon's type."""
    helpers: ClassVar[tuple[str, ...]] = ()
    """Its other parts."""
    manager_modules: ClassVar[tuple[str, ...]] = ()
    """The manager's modules that it needs."""
    default_count: ClassVar[int] = 0
    """On how many of the monitors' hosts it is if its spec has no placement. With 0 it is on all the cluster's."""

    def definitions(self, spec: Spec, around: Surroundings) -> dict[str, Definition]:
        """The parts that a spec needs, by name. What does not fit the rest of the cluster goes to `around.faults`."""
        raise NotImplementedError

    def ports(self, spec: Spec) -> list[int]:
        """The ports that no other service may have on its hosts."""
        return [port_of(spec)] if port_of(spec) else []


def component_name(part: str, service: str = "") -> str:
    """Such as `ceph_node_exporter`, or `ceph_haproxy_rgw_shop` for a part of `ingress.rgw.shop`."""
    identifier = service.partition(".")[2]
    return re.sub(r"\W", "_", "_".join(filter(None, (COMPONENT, part, identifier))))
