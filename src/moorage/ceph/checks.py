"""What can be found wrong with a cluster before any host is asked."""

import re
from collections.abc import Iterable
from ipaddress import ip_network

from moorage.base.errors import Faults, Position, listing, nearest
from moorage.base.values import Pending, revealed
from moorage.ceph import implied
from moorage.ceph.addresses import declared_address, is_address, is_ipv6
from moorage.ceph.given_secrets import check_kept_secret
from moorage.ceph.memory import AUTOTUNE
from moorage.ceph.mirroring import checks as mirroring
from moorage.ceph.model import (
    BUCKET_TYPES,
    DASHBOARD,
    FOUNDING_OPTIONS,
    MGR,
    MON,
    MOST_PER_HOST,
    PROMETHEUS,
    SERVICE,
    Option,
    Spec,
)
from moorage.ceph.planning import chap
from moorage.ceph.planning.crush import ancestry
from moorage.ceph.reading.names import NAME_CURE, is_name
from moorage.ceph.remote.backend import OPTION as BACKEND_OPTION
from moorage.ceph.remote.cephx import type_of_key
from moorage.ceph.remote.cluster import TRUTHS
from moorage.ceph.s3 import zones as s3_zones
from moorage.ceph.services import ALL_SERVICES, LIBRARY_SERVICES, SERVICES
from moorage.ceph.services.base import Daemon, Directory
from moorage.ceph.services.mds import MDS, daemons_needed, pools_of, service_for
from moorage.ceph.templates import key_setting, option_setting, placed
from moorage.ceph.wanted import Wanted, wanted_of
from moorage.store.intent import FILES, LAYERS
from moorage.views.stored import Views

_SPECIAL_IN_CONF = re.compile(r"""["'\\#;$]""")
_DIGITS = re.compile("[0-9]+")
_ON_IPV6 = {"ms_bind_ipv4": "false", "ms_bind_ipv6": "true"}
_MONITOR_PORTS = (3300, 6789)


def check(views: Views, faults: Faults) -> None:
    if not (wanted := wanted_of(views)):
        return
    _daemons(wanted, views, faults)
    _hosts(wanted, views, faults)
    _families(wanted, faults)
    _given_keys(wanted, faults)
    _locations(wanted, views, faults)
    _redundancy(wanted, faults)
    _services(wanted, faults)
    _ports(wanted, faults)
    _exports(wanted, faults)
    _directories(wanted, faults)
    _ranks(wanted, faults)
    _misspelt_filesystems(wanted, views, faults)
    _data_pools(wanted, faults)
    _rules(wanted, faults)
    if wanted.cluster.memory_ratio and not wanted.sets(AUTOTUNE):
        message = f"autotune_memory_target_ratio has no effect without {AUTOTUNE}"
        faults.add(wanted.cluster.at, message, f"add config: {{osd: {{{AUTOTUNE}: true}}}}")
    mirroring.check(wanted, faults)
    s3_zones.check(wanted, faults)
    chap.check(wanted, faults)
    implied.check_secrets(wanted, views, faults)
    seen: dict[str, Option] = {}
    of_services = {key: daemon.spec for daemon in wanted.daemons for key in daemon.options}
    for option in wanted.cluster.options:
        if (spec := of_services.get(option.key)) and SERVICES[spec.type].options(spec).get(option.key) != option.text:
            faults.add(option.at, f"the spec of {spec.name} sets {option.name} itself", "remove it from 'config'")
        if (first := seen.setdefault(option.key, option)).text != option.text:
            faults.add(option.at, f"{option.name} is also set at {first.at}", "remove one of them")
        if option.name == BACKEND_OPTION and wanted.cluster.backend:
            faults.add(option.at, f"'orchestrator' sets {option.name} itself", "remove one of them")
        check_kept_secret(wanted.view, option_setting(option), option.at, option.name, faults)
        value = revealed(wanted.view.get(option_setting(option)))
        if value is None or isinstance(value, dict | list):
            cure = "link to a single value, or join a list, as in | join(',')"
            faults.add(option.at, f"{option.name} must be text, a number or a boolean", cure)
        elif option.name in FOUNDING_OPTIONS and type(value) is not Pending and _SPECIAL_IN_CONF.search(str(value)):
            faults.add(
                option.at, f"{option.name} goes in ceph.conf, and must be plain words", "leave out quotes and \\#;$"
            )


def _place(views: Views, host: str) -> Position:
    intent = views.revision.intent
    layer = next(layer for layer in reversed(LAYERS) if host in intent.declared(layer, "host"))
    return intent.place(layer, "host", host)


def _daemons(wanted: Wanted, views: Views, faults: Faults) -> None:
    mon, mgr = (views.templates[placed(service)] for service in (MON, MGR))
    # A host that is named and unknown has been reported already.
    if any(host not in views.hosts for it in (mon, mgr) for host in (it.placement and it.placement.hosts) or ()):
        return
    if not wanted.mons:
        cure = "place one with a 'service_type: mon' document that matches a host"
        faults.add(mon.at, "the cluster has no monitor", cure)
    elif not wanted.mgrs:
        faults.add(mgr.at, "the cluster has no manager", "let this placement match a host")
    if len(wanted.mons) == 2:
        faults.warn(mon.at, "with two monitors, the cluster stops when either does", "place one, or three")


def _hosts(wanted: Wanted, views: Views, faults: Faults) -> None:
    networks = wanted.cluster.public_network
    listeners: dict[str, str] = {}
    for name in wanted.hosts:
        if not is_name(name):
            faults.add(_place(views, name), f"Ceph cannot name a host {name!r}", NAME_CURE)
    for name in sorted(wanted.mons):
        host = wanted.hosts[name]
        address = declared_address(host, wanted.monitor_networks(name))
        own = wanted.monitor_networks(name)
        if networks and not any(ip_network(mine).overlaps(ip_network(it)) for mine in own for it in networks):
            message = f"{own[0]}, given for {name}'s monitor, is outside public_network"
            faults.add(wanted.declared[MON].at, message, f"give an address in {listing(networks)}")
        if address and (first := listeners.setdefault(address, name)) != name:
            message = f"the monitors of {first} and {name} would both listen on {address}"
            faults.add(_place(views, name), message, "correct the address, or place only one of them")
        elif own and not address and is_address(host.address):
            message = f"{name}'s address is not in public_network, so its monitor's is looked for on the host"
            faults.warn(_place(views, name), message, "correct the network, or give the host addresses: {public: …}")


def _families(wanted: Wanted, faults: Faults) -> None:
    """Refuse a mix of IPv4 and IPv6, as daemons listen on one family of addresses."""
    cluster = wanted.cluster
    addresses = (declared_address(wanted.hosts[name], wanted.monitor_networks(name)) for name in sorted(wanted.mons))
    by_family = {is_ipv6(it): it for it in (*cluster.public_network, *cluster.cluster_network, *addresses) if it}
    if len(by_family) > 1:
        message = f"the cluster would be on both IPv4 ({by_family[False]}) and IPv6 ({by_family[True]})"
        faults.add(cluster.at, message, "give its networks, and its monitors' addresses, in one of the two")
    elif True in by_family:
        for option in (it for it in cluster.options if it.name in _ON_IPV6):
            if (text := (wanted.text_of(option) or "").lower()) and TRUTHS.get(text, text) != _ON_IPV6[option.name]:
                message = f"the cluster is on IPv6, so its ceph.conf sets {option.name} to {_ON_IPV6[option.name]}"
                faults.add(option.at, message, "remove it from 'config'")


def _given_keys(wanted: Wanted, faults: Faults) -> None:
    for name, client in wanted.cluster.clients.items():
        if client.key is None or (key := wanted.known(key_setting(name))) is None:
            continue
        check_kept_secret(wanted.view, key_setting(name), client.at, f"the key of client {name}", faults)
        if not (found := type_of_key(key)):
            cure = f"give what `ceph auth get-key client.{name}` prints, and nothing else"
            faults.add(client.at, f"the key of client {name} is not a Ceph key", cure)
        elif client.key_type not in ("", found):
            faults.add(client.at, f"the key of client {name} is of the type {found}", "correct or remove 'key_type'")


def _locations(wanted: Wanted, views: Views, faults: Faults) -> None:
    """Check the hosts' locations. A CRUSH bucket has one type and one parent."""
    buckets: dict[str, tuple[str, str, str]] = {}
    for host in sorted(wanted.osds):
        location = wanted.hosts[host].location
        for level, name in location.items():
            if level not in BUCKET_TYPES[1:]:
                message = f"'{level}' in {host}'s location is no level above a host in the CRUSH map, and is left out"
                faults.warn(_place(views, host), message, f"use {listing(BUCKET_TYPES[1:], 10)}")
            elif not is_name(name):
                faults.add(_place(views, host), f"Ceph cannot name a {level} {name!r}", NAME_CURE)
        chain = ancestry(host, location)
        for (level, name), (_, parent) in zip(chain, [*chain[1:], ("", "")], strict=True):
            first_level, first_parent, first = buckets.setdefault(name, (level, parent, host))
            if first_level != level:
                message = f"'{name}' is a {level} for {host}, and a {first_level} for {first}"
                faults.add(_place(views, host), message, "give each bucket of the CRUSH map a name of its own")
            elif first_parent != parent:
                message = f"{level} {name} is in {parent} for {host}, and in {first_parent} for {first}"
                faults.add(_place(views, host), message, "make the two locations agree")


def _ports(wanted: Wanted, faults: Faults) -> None:
    taken: dict[tuple[str, int], list[Spec]] = {}
    listeners = [(Spec(wanted.cluster.at, MON), host, port) for host in wanted.mons for port in _MONITOR_PORTS]
    if PROMETHEUS in wanted.modules and (metrics := wanted.cluster.metrics_port).isdecimal():
        listeners += [(Spec(wanted.modules[PROMETHEUS], MGR), host, int(metrics)) for host in wanted.mgrs]
    listeners += [(daemon.spec, daemon.host, daemon.port) for daemon in wanted.daemons if daemon.port]
    for spec, hosts in wanted.library_services.values():
        listeners += [(spec, host, port) for host in hosts for port in LIBRARY_SERVICES[spec.type].ports(spec)]
    if dashboard := wanted.cluster.dashboard:
        listeners += [(Spec(dashboard.at, DASHBOARD), host, dashboard.port) for host in wanted.mgrs]
    for spec, host, port in listeners:
        others = taken.setdefault((host, port), [])
        if port > 65535:
            message = f"the daemons of {spec.name} take successive ports, and {port} is none"
            faults.add(spec.at, message, "start at a lower port")
        elif first := next((other for other in others if _may_share_an_address(spec, other)), None):
            message = f"{spec.name} and {first.name} both listen on port {port}"
            faults.add(spec.at, message, "give one another port", host=host)
        others.append(spec)


def _may_share_an_address(one: Spec, other: Spec) -> bool:
    if not one.subnets or not other.subnets:
        return True
    return any(ip_network(mine).overlaps(ip_network(theirs)) for mine in one.subnets for theirs in other.subnets)


def _services(wanted: Wanted, faults: Faults) -> None:
    for name, (spec, hosts) in (wanted.services | wanted.library_services).items():
        count = (spec.placement and spec.placement.count) or 0
        if spec.unmanaged and not hosts:
            faults.warn(spec.at, f"{name} is unmanaged, so it gets no daemon", "to deploy it, remove 'unmanaged'")
        elif hosts and ALL_SERVICES[spec.type].colocates and count > len(hosts) * MOST_PER_HOST:
            message = f"a count of {count} puts more than {MOST_PER_HOST} daemons of {name} on a host"
            faults.add(spec.at, message, "lower the count, or add hosts")
        # Ceph gives the options of a section to every name that goes on from it with a dot.
        if outer := next((other for other in wanted.services if name.startswith(f"{other}.")), None):
            faults.add(spec.at, f"{name} would get the options of {outer} too", "give one of them another service_id")
    named: dict[str, Daemon] = {}
    for daemon in wanted.daemons:
        if (first := named.setdefault(daemon.name, daemon)).host != daemon.host:
            message = f"daemons on {first.host} and {daemon.host} would both be named {daemon.name}"
            faults.add(daemon.spec.at, message, "rename a host, or run one daemon on each")


def _exports(wanted: Wanted, faults: Faults) -> None:
    for spec, _ in wanted.services.values():
        for name in SERVICES[spec.type].filesystems(spec):
            if service_for(name) not in wanted.services:
                faults.warn(spec.at, f"{spec.name} exports {name}, which is not declared", "add it to 'filesystems'")


def _directories(wanted: Wanted, faults: Faults) -> None:
    seen: dict[str, Directory] = {}
    for spec, _ in wanted.services.values():
        for directory in SERVICES[spec.type].directories(spec):
            if seen.setdefault(directory.name, directory) != directory:
                message = f"two exports of {directory.name} differ in their 'owner' or 'mode'"
                faults.add(spec.at, message, "give those in one export only")


def _ranks(wanted: Wanted, faults: Faults) -> None:
    for name, declared in wanted.cluster.filesystem_settings.items():
        service = service_for(name)
        count = sum(daemon.spec.name == service for daemon in wanted.daemons)
        if not count or wanted.declared[service].unmanaged or not (declared.max_mds > 1 or declared.standby_replay):
            continue
        needed = daemons_needed(declared.max_mds or 1, replay=bool(declared.standby_replay))
        cure = f"place {needed} daemons of {service}, or lower max_mds"
        if count < declared.max_mds:
            faults.add(declared.at, f"file system {name} has max_mds {declared.max_mds}, and {count} MDS", cure)
        elif count < needed:
            faults.warn(declared.at, f"with {count} MDS, file system {name} has a rank with no standby", cure)


def _misspelt_filesystems(wanted: Wanted, views: Views, faults: Faults) -> None:
    """An mds spec makes the file system that it names, so a slip in its id would make a second one."""
    filed = views.revision.intent.declared(FILES, SERVICE)
    unserved = [name for name in wanted.cluster.filesystems if service_for(name) not in filed]
    for spec in wanted.declared.values():
        undeclared = spec.type == MDS and spec.name in filed and spec.id not in wanted.cluster.filesystems
        if undeclared and (near := _misspelt(spec.id, unserved)):
            message = f"{spec.name} would make a file system '{spec.id}' beside '{near}', which has no mds spec"
            faults.add(spec.at, message, f"write service_id: {near}, or add {spec.id} to 'filesystems'")


def _misspelt(name: str, known: Iterable[str]) -> str:
    """The known name that this one is near. Names that differ only in their numbers are a series."""
    return nearest(name, (it for it in known if _DIGITS.sub("0", it) != _DIGITS.sub("0", name)))


def _data_pools(wanted: Wanted, faults: Faults) -> None:
    users = {pool: name for name in wanted.cluster.filesystems for pool in pools_of(name)}
    for name, declared in wanted.cluster.filesystem_settings.items():
        for pool in declared.data_pools:
            known = wanted.cluster.pools.get(pool)
            if pool in users:
                faults.add(declared.at, f"pool {pool} belongs to file system {users[pool]} already", "name another")
            elif known and known.application != "cephfs":
                faults.add(known.at, f"pool {pool} is to hold the files of {name}", "give it application: cephfs")
            users.setdefault(pool, name)


def _rules(wanted: Wanted, faults: Faults) -> None:
    for name, pool in wanted.cluster.pools.items():
        if (rule := wanted.cluster.rules.get(pool.crush_rule)) and rule.erasure != pool.erasure:
            faults.add(pool.at, f"pool {name} and its rule {pool.crush_rule} differ in 'erasure'", "give both the same")
        elif not rule and pool.crush_rule and (near := _misspelt(pool.crush_rule, wanted.cluster.rules)):
            message = (
                f"the rule '{pool.crush_rule}' of pool {name} is not declared, so the cluster must have it already"
            )
            faults.warn(pool.at, message, f"did you mean '{near}'?")


def _redundancy(wanted: Wanted, faults: Faults) -> None:
    cluster = wanted.cluster
    count = len(wanted.osds)
    if count < 3 and all(option.name != "osd_pool_default_size" for option in cluster.options):
        message = f"OSDs are placed on {count} of the 3 hosts that Ceph's default pools need"
        faults.warn(cluster.at, message, "add hosts, or set osd_pool_default_size under 'config'")
    for name, pool in cluster.pools.items():
        if pool.crush_rule and pool.crush_rule not in cluster.rules:
            continue
        level = cluster.rules[pool.crush_rule].failure_domain if pool.crush_rule else pool.failure_domain or "host"
        domains = {dict(ancestry(host, wanted.hosts[host].location)).get(level) for host in wanted.osds} - {None}
        if level != "osd" and len(domains) < pool.width:
            message = f"pool {name} needs OSDs in {pool.width} of '{level}', and they are placed in {len(domains)}"
            faults.warn(pool.at, message, "add some, or change its size or failure_domain")
