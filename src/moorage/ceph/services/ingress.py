"""A virtual address in front of gateways or NFS servers, from the library's haproxy and keepalived."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_interface
from typing import Any

from moorage.base.errors import Position, listing, suggest
from moorage.base.fields import Fields, as_seconds
from moorage.base.host import Host
from moorage.base.keys import Boolean, Integer, Matching, Names, Section, Text
from moorage.base.scalars import as_boolean
from moorage.base.values import Secret
from moorage.ceph import tls
from moorage.ceph.addresses import is_address, within
from moorage.ceph.given_secrets import secret_settings
from moorage.ceph.model import COMPONENT, Spec
from moorage.ceph.reading.confidential import Confidential
from moorage.ceph.reading.names import Networks
from moorage.ceph.services.base import Daemon, port_of
from moorage.ceph.services.library import LibraryService, Surroundings, component_name
from moorage.engine.implied import Definition

INGRESS = "ingress"
_HAPROXY = "haproxy"
_KEEPALIVED = "keepalived"
_BACKENDS = ("rgw", "nfs")
_INTERVAL = re.compile(r"[1-9][0-9]{0,3}[smh]")
_USER = re.compile(r"[\w.@-]+", re.ASCII)
_HOST = re.compile(r"[\w.:-]+", re.ASCII)
_WORD = re.compile(r"[\w.+!@=-]+", re.ASCII)
_VRRP_PASSWORD = 8
"""keepalived reads no more characters than this."""
_GATEWAY_IDLE_SECONDS = 30
_OF_HAPROXY = (
    *("frontend_port", "monitor_port", "monitor_user", "monitor_password", "health_check_interval"),
    *("ssl", "ssl_cert", "ssl_key", "enable_haproxy_protocol"),
)
_OF_TLS = ("ssl_dh_param", "ssl_ciphers", "ssl_options")


class IngressKeys(Section):
    backend_service = Text("The rgw or nfs service behind it", required=True, example="rgw.shop")
    virtual_ip = Text("Its virtual address, with or without a prefix")
    virtual_ips_list = Names("Several of those, which are spread over its hosts")
    virtual_interface_networks = Networks("The networks whose interface takes an address that is in none of a host's")
    frontend_port = Integer("The port for clients", least=1, most=65535, example="443")
    monitor_port = Integer("The port of HAProxy's /health, /metrics and /stats", least=1, most=65535, example="1967")
    monitor_user = Matching("The user for /stats; by default admin", _USER, "a user's name", "admin")
    monitor_password = Confidential("The password for /stats; by default a generated one")
    enable_stats = Boolean("Asks for /stats, which is always there", True)
    health_check_interval = Matching("The time between checks of each daemon", _INTERVAL, "a time", "2s")
    enable_haproxy_protocol = Boolean("Whether NFS servers are told each client's address")
    ssl = Boolean("Whether clients use TLS. Without ssl_cert, the site's authority gives the certificate")
    ssl_cert = Confidential("The certificate in PEM, with its private key unless that is in ssl_key")
    ssl_key = Confidential("Its private key in PEM")
    ssl_dh_param = Integer("The bits of the Diffie-Hellman parameters", least=1024, most=16384)
    ssl_ciphers = Names("The ciphers for TLS 1.2")
    ssl_options = Names("HAProxy's ssl-default-bind-options")
    keepalive_only = Boolean("Whether the address moves between the NFS servers' own hosts, with no HAProxy")
    keepalived_password = Confidential("The password of VRRP; by default a generated one")
    first_virtual_router_id = Integer("The VRRP number of its first address", 50, least=1, most=255)
    use_keepalived_multicast = Boolean("Whether its hosts talk by multicast")
    vrrp_interface_network = Networks("The network on which they talk, if it is not the virtual address's")


class Ingress(LibraryService):
    type = INGRESS
    daemons = (_HAPROXY, _KEEPALIVED)
    default_count = 2
    keys = IngressKeys

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = IngressKeys.of(fields)
        settings = {"backend": spec.backend_service, **_read_addresses(spec), _KEEPALIVED: _read_keepalived(spec)}
        settings["router_id_line"] = spec.place("first_virtual_router_id").line
        if not spec.keepalive_only:
            return settings | _read_haproxy(spec)
        # `ceph nfs cluster create` writes a monitor_port here too.
        for key in (key for key in (*_OF_HAPROXY, *_OF_TLS) if key != "monitor_port" and spec.declared[key].read(spec)):
            spec.fault(key, f"'{key}' needs HAProxy, which 'keepalive_only' leaves out", "remove one of the two")
        return settings

    def outdated_keys(self, had: Mapping[str, Any], given: Mapping[str, Any]) -> Collection[str]:
        """One address and a list take each other's place, a new certificate has a new key, and plain HTTP has none."""
        replaced = {"virtual_ip": "virtual_ips_list", "virtual_ips_list": "virtual_ip", "ssl_cert": "ssl_key"}
        outdated = [old for new, old in replaced.items() if given.get(new)]
        if _turns_tls_off(given):
            outdated += ["ssl_cert", "ssl_key", *_OF_TLS]
        return [*outdated, "ssl"] if given.get("ssl_cert") and _turns_tls_off(had) else outdated

    def ports(self, spec: Spec) -> list[int]:
        """The port for clients is only on the virtual addresses, so several ingresses can have the same."""
        return [spec.settings[_HAPROXY]["monitor_port"]] if _HAPROXY in spec.settings else []

    def definitions(self, spec: Spec, around: Surroundings) -> dict[str, Definition]:
        backend = around.specs.get(spec.settings["backend"])
        if not backend or backend.type not in _BACKENDS:
            known = [name for name, it in around.specs.items() if it.type in _BACKENDS]
            cure = suggest(spec.settings["backend"], known, otherwise="declare one, and name it as in rgw.shop")
            if spec.settings["backend"]:
                around.faults.add(spec.at, f"the backend_service of {spec.name} is no rgw or nfs service", cure)
            return {}
        for message, cure in _misfits(spec, backend, around):
            around.faults.add(spec.at, message, cure)
        _check_router_ids(spec, around)
        if not spec.settings["addresses"]:
            return {}
        if _HAPROXY not in spec.settings:
            return {_KEEPALIVED: _keepalived(spec, _listening(port_of(backend)), after=COMPONENT)}
        haproxy = component_name(_HAPROXY, spec.name)
        return {
            _HAPROXY: _haproxy(spec, backend, around),
            _KEEPALIVED: _keepalived(spec, f"{{{{ {haproxy}.check }}}}", after=haproxy),
        }


def _turns_tls_off(keys: Mapping[str, Any]) -> bool:
    return as_boolean(str(keys.get("ssl"))) is False


def _read_addresses(spec: IngressKeys) -> dict[str, Any]:
    key = "virtual_ips_list" if spec.virtual_ips_list else "virtual_ip"
    addresses = spec.virtual_ips_list or ([spec.virtual_ip] if spec.virtual_ip else [])
    if spec.virtual_ip and spec.virtual_ips_list:
        spec.fault(key, f"{spec.what} has both 'virtual_ip' and 'virtual_ips_list'", "give one")
    elif not addresses:
        spec.faults.add(spec.at, f"{spec.what} has no 'virtual_ip'", "add it, as in virtual_ip: 192.0.2.100/24")
    try:
        parsed = [ip_interface(address) for address in addresses]
    except ValueError:
        spec.wrong(key, "an IP address, with or without a prefix", "192.0.2.100/24")
        parsed = []
    return {"addresses": [it.with_prefixlen for it in parsed], "addresses_line": spec.place(key).line}


def _read_keepalived(spec: IngressKeys) -> dict[str, Any]:
    """Settings of the library's keepalived."""
    values: dict[str, Any] = {
        "networks": spec.virtual_interface_networks,
        "router_id": spec.first_virtual_router_id,
        "multicast": spec.use_keepalived_multicast,
        "preempt": len(spec.virtual_ips_list) > 1,
    }
    if networks := spec.vrrp_interface_network:
        values["vrrp_network"] = networks[0]
    if len(networks) > 1:
        spec.wrong("vrrp_interface_network", "one network", "192.0.2.0/24")
    if password := spec.keepalived_password:
        values["password"] = Secret(password.reveal()[:_VRRP_PASSWORD]) if isinstance(password, Secret) else password
    return values


def _read_haproxy(spec: IngressKeys) -> dict[str, Any]:
    """What is under `haproxy` are settings of the library's."""
    for key in (IngressKeys.frontend_port, IngressKeys.monitor_port):
        spec.require(key.name, key.example)
    if not spec.enable_stats:
        spec.fault("enable_stats", "HAProxy's /stats cannot be turned off", "remove it: the page asks for a password")
    values: dict[str, Any] = {"monitor_port": spec.monitor_port or 1, "options": _read_tls_options(spec)}
    if spec.monitor_user:
        values["monitor_user"] = spec.monitor_user
    if password := spec.monitor_password:
        values["monitor_password"] = password
    return {
        _HAPROXY: values,
        "port": spec.frontend_port or 2,
        "check_seconds": int(as_seconds(spec.health_check_interval) or 2),
        "proxy_protocol": spec.enable_haproxy_protocol,
        **_read_tls(spec),
    }


def _read_tls(spec: IngressKeys) -> dict[str, Any]:
    if "ssl" in spec and not spec.ssl and "ssl_cert" in spec:
        spec.fault("ssl", f"{spec.what} has both ssl: false and 'ssl_cert'", "remove the one that is not meant")
    if certificate := spec.ssl_cert:
        return tls.read_pair(spec, "ssl_cert", certificate, spec.ssl_key)
    if "ssl_key" in spec and "ssl_cert" not in spec:
        spec.fault("ssl_key", "'ssl_key' has no certificate", "add 'ssl_cert'")
    return {tls.TLS: tls.FROM_AUTHORITY} if spec.ssl else {}


def _read_tls_options(spec: IngressKeys) -> list[str]:
    for key in (key for key in _OF_TLS if key in spec and not spec.ssl and "ssl_cert" not in spec):
        spec.fault(key, f"'{key}' needs TLS", "add 'ssl_cert', or ssl: true")
    for key, items in (("ssl_ciphers", spec.ssl_ciphers), ("ssl_options", spec.ssl_options)):
        if not all(_WORD.fullmatch(word) for item in items for word in re.split("[: ]", item)):
            spec.wrong(key, "a list of HAProxy's words", "[A, B]")
            return []
    words = {
        "tune.ssl.default-dh-param": str(spec.ssl_dh_param or ""),
        "ssl-default-bind-ciphers": ":".join(spec.ssl_ciphers),
        "ssl-default-bind-options": " ".join(spec.ssl_options),
    }
    return [f"{keyword} {text}" for keyword, text in words.items() if text]


def virtual_addresses(spec: Spec) -> list[str]:
    return [address.partition("/")[0] for address in spec.settings["addresses"]]


def proxies_of(placed: Iterable[tuple[Spec, Sequence[str]]], hosts: Mapping[str, Host]) -> dict[str, tuple[str, ...]]:
    """By service, the addresses from which an ingress uses the PROXY protocol."""
    found: dict[str, set[str]] = {}
    for spec, names in placed:
        if spec.type == INGRESS and spec.settings.get("proxy_protocol"):
            addresses = found.setdefault(spec.settings["backend"], set())
            addresses.update(virtual_addresses(spec), *(_addresses_of(hosts[name]) for name in names))
    return {service: tuple(sorted(addresses)) for service, addresses in found.items()}


def monitor_endpoints(around: Surroundings) -> dict[str, list[str]]:
    """By ingress, links to where each of its hosts serves metrics."""
    found = {}
    for spec in (it for it in around.specs.values() if it.type == INGRESS and _HAPROXY in it.settings):
        views, port = f"members('{component_name(_HAPROXY, spec.name)}')", spec.settings[_HAPROXY]["monitor_port"]
        indexes = range(len(around.members[spec.name]))
        found[spec.name] = [f"{{{{ {views}[{index}].monitor_listen[-1] | ipwrap }}}}:{port}" for index in indexes]
    return {name: endpoints for name, endpoints in found.items() if endpoints}


def _addresses_of(host: Host) -> list[str]:
    return [address for address in (host.address, *host.addresses.values()) if _HOST.fullmatch(address)]


def _misfits(spec: Spec, backend: Spec, around: Surroundings) -> Iterator[tuple[str, str]]:
    """What does not fit the rest of the cluster, each with its cure."""
    for other in (it for it in around.specs.values() if it.type == INGRESS and it.name < spec.name):
        if shared := sorted(set(virtual_addresses(spec)) & set(virtual_addresses(other))):
            yield f"{spec.name} and {other.name} both have {listing(shared)}", "give each an address of its own"
    if (own := backend.settings.get("virtual_ip")) and own not in virtual_addresses(spec):
        yield f"{backend.name} has the virtual_ip {own}, and {spec.name} has not", "make the two agree"
    if _HAPROXY not in spec.settings:
        yield from _misfits_without_haproxy(spec, backend, around)
        return
    if port_of(spec) == spec.settings[_HAPROXY]["monitor_port"]:
        yield f"{spec.name} has one port for clients and for its monitor", "give it another monitor_port"
    for daemon in around.daemons:
        if daemon.port == port_of(spec) and daemon.host in around.members[spec.name] and not daemon.spec.subnets:
            message = f"{daemon.spec.name} listens on port {daemon.port} of all addresses, which {spec.name} needs"
            yield message, "give one of them another port"
    if spec.settings["proxy_protocol"] and not backend.settings.get("proxy_protocol"):
        cure = "add enable_haproxy_protocol: true to the nfs spec" if backend.type == "nfs" else "remove it"
        yield f"{spec.name} has enable_haproxy_protocol, and {backend.name} does not expect that", cure
    if backend.type == "nfs":
        yield from _misfits_of_nfs(spec, backend, around)


def _check_router_ids(spec: Spec, around: Surroundings) -> None:
    """Cephadm gives every ingress the same VRRP numbers. Choosing others here would renumber one that is running."""
    ingresses = [it for it in around.specs.values() if it.type == INGRESS]
    free = max(number for it in ingresses for number in (0, *_router_ids(it))) // 10 * 10 + 10
    for other in (it for it in ingresses if (it.at, it.name) < (spec.at, spec.name)):
        hosts = sorted(set(around.members[spec.name]) & set(around.members[other.name]))
        if hosts and (shared := _router_ids(spec) & _router_ids(other)) and _is_ipv6(spec) == _is_ipv6(other):
            message = f"{spec.name} and {other.name} both have the VRRP number {min(shared)} on {listing(hosts)}"
            example = f", as in first_virtual_router_id: {free}" if free < 255 else " in first_virtual_router_id"
            at = Position(spec.at.file, spec.settings.get("router_id_line") or spec.at.line)
            around.faults.add(at, f"{message}, and would get each other's messages", f"give it another{example}")


def _is_ipv6(spec: Spec) -> bool:
    return ":" in spec.settings["addresses"][0]


def _router_ids(spec: Spec) -> set[int]:
    first = spec.settings[_KEEPALIVED]["router_id"]
    return set(range(first, first + len(spec.settings["addresses"])))


def _misfits_without_haproxy(spec: Spec, backend: Spec, around: Surroundings) -> Iterator[tuple[str, str]]:
    hosts, serving = around.members[spec.name], around.members[backend.name]
    if backend.subnets:
        yield f"with 'networks', {backend.name} does not listen on the address of {spec.name}", "remove 'networks'"
    if hosts and serving and set(hosts).isdisjoint(serving):
        message = f"{spec.name} has no HAProxy, and is on none of the hosts of {backend.name}"
        yield message, f"place it on {listing(serving)}"


def _misfits_of_nfs(spec: Spec, backend: Spec, around: Surroundings) -> Iterator[tuple[str, str]]:
    """Without the PROXY protocol, a server takes every client for the host of its HAProxy."""
    if tls.TLS in spec.settings:
        yield f"{spec.name} has TLS, which NFS clients cannot use through HAProxy", "remove it"
    if spec.settings["proxy_protocol"]:
        return
    if len({frozenset(export["clients"]) for export in backend.settings["exports"]}) > 1:
        message = f"behind {spec.name}, {backend.name} could not tell the different 'clients' of its exports apart"
        yield message, "give both specs enable_haproxy_protocol: true, or all exports the same clients"
    for host in around.members[spec.name] if (clients := _admitted(backend)) else ():
        addresses = list(filter(is_address, _addresses_of(around.hosts[host])))
        if addresses and not within(addresses, clients):
            message = f"the exports of {backend.name} do not admit {host}, from which {spec.name} connects"
            yield message, "add that host to their 'clients'"


def _admitted(backend: Spec) -> list[str]:
    """The clients of an NFS service's exports. It is empty if there is no limit."""
    clients = sorted({client for export in backend.settings["exports"] for client in export["clients"]})
    return [] if "*" in clients else clients


def _keepalived(spec: Spec, check: str | list[str], after: str) -> Definition:
    values = spec.settings[_KEEPALIVED] | {"addresses": spec.settings["addresses"], "instance": _instance(spec)}
    password = secret_settings("password", values.pop("password", None))
    return Definition(
        use="moorage:keepalived",
        values=values,
        links={"check": check},
        keys={"after": [after], "settings": password},
        at=Position(spec.at.file, spec.settings["addresses_line"] or spec.at.line),
    )


def _listening(port: int) -> list[str]:
    return ["sh", "-c", f"ss -Hltn sport {port} | grep -q ."]


def _instance(spec: Spec) -> str:
    return component_name(INGRESS, spec.name)


def _haproxy(spec: Spec, backend: Spec, around: Surroundings) -> Definition:
    values = spec.settings[_HAPROXY] | {"instance": _instance(spec), "virtual_addresses": virtual_addresses(spec)}
    settings = secret_settings("monitor_password", values.pop("monitor_password", None))
    links: dict[str, Any] = {
        "services": {backend.name: _service(spec, backend, around)},
        "monitor_listen": _monitor_addresses(spec, around),
    }
    if tls.is_from_authority(spec):
        links["authority"] = tls.AUTHORITY_LINK
    elif tls.TLS in spec.settings:
        settings |= tls.given_settings(spec)
    if tls.is_from_authority(backend):
        links["server_ca"] = tls.CA_LINK
    # A gateway may have to leave the port first, and one that is new gets no client before it is up.
    return Definition(
        use="moorage:haproxy", values=values, links=links, keys={"after": [COMPONENT], "settings": settings}
    )


def _monitor_addresses(spec: Spec, around: Surroundings) -> str | list[str]:
    """The virtual addresses and one of the host's own. That by which it is reached may be a name, or a floating one."""
    if spec.subnets:
        return [*virtual_addresses(spec), around.own_address(spec)]
    its_own = "host.facts.interfaces.values() | map(attribute='addresses') | flatten | map('ipaddr', 'address') | list"
    near = f"{component_name(_KEEPALIVED, spec.name)}.vrrp_address"
    own = f"host.address if host.address in {its_own} else {near}"
    return f"{{{{ (self.virtual_addresses + [{own}]) | select | unique | list }}}}"


def _service(spec: Spec, backend: Spec, around: Surroundings) -> dict[str, Any]:
    """An entry of haproxy's `services`."""
    daemons = sorted((it for it in around.daemons if it.spec.name == backend.name), key=lambda it: it.name)
    service = {
        "port": port_of(spec),
        "servers": [_endpoint(daemon, around) for daemon in daemons],
        "check_seconds": spec.settings["check_seconds"],
        "tls": tls.TLS in spec.settings,
        "proxy_protocol": spec.settings["proxy_protocol"],
    }
    if backend.type == "nfs":
        clients = [] if spec.settings["proxy_protocol"] else _admitted(backend)
        rules = [f"acl admitted src {client}" for client in clients]
        rules += ["tcp-request connection reject unless admitted"] if clients else []
        # A check with a port of its own sends no PROXY header. Ganesha 9 sometimes crashes on that of a check.
        return service | {"mode": "tcp", "balance": "source", "check_port": port_of(backend), "options": rules}
    service |= {"balance": "static-rr", "check_path": "/", "idle_seconds": _GATEWAY_IDLE_SECONDS}
    if tls.TLS in backend.settings:
        service["server_tls"] = "verify" if tls.is_from_authority(backend) else "unverified"
    return service


def _endpoint(daemon: Daemon, around: Surroundings) -> str:
    return around.endpoint(daemon.host, daemon.port, daemon.spec.subnets)
