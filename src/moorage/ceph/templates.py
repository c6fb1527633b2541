"""The views that a cluster's declarations give: `ceph` for others to link to, and one for each placement."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Faults, Position
from moorage.base.host import Host
from moorage.base.values import Secret
from moorage.ceph import chap
from moorage.ceph.addresses import declared_address
from moorage.ceph.conf import holds_secret
from moorage.ceph.given_secrets import given_settings
from moorage.ceph.mirroring import tokens
from moorage.ceph.model import (
    CLUSTER,
    COMPONENT,
    DRAIN_LABEL,
    FOUNDING_OPTIONS,
    MGR,
    MON,
    OSD,
    SERVICE,
    Client,
    Cluster,
    Option,
    Spec,
)
from moorage.ceph.s3 import keys as s3_keys
from moorage.ceph.services import AGENTS, LIBRARY_SERVICES
from moorage.ceph.services.mds import daemons_needed, service_for, spec_for
from moorage.ceph.tls import authority_settings
from moorage.store.intent import Intent
from moorage.views.labels import Labels
from moorage.views.linked_values import has_markup
from moorage.views.model import Generate, Output, Placement, Setting, Template, is_public
from moorage.views.placement import place

ADMIN_KEY = "_admin_key"
MON_KEY = "_mon_key"
DECLARED_ADDRESSES = "_declared"
FOUND_ADDRESSES = "_found"
MANAGER_TOKEN = "_manager_token"
ADMIN = "admin"
OF_SPEC = "/spec"
"""The suffix of the section that holds an OSD spec's options. Ceph has no such section, so each OSD gets a copy."""

_TEXT = {"type": "string"}
_UUID = {"type": "string", "pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}
_FINDING = Output("the addresses of the monitors' hosts")
_ROTATING = Output("`moorage rotate`")
_MON_HOST = (
    "{% for at in self.mon_hosts %}{{ '[' ~ at ~ ']' if ':' in at else at }}{{ '' if loop.last else ',' }}{% endfor %}"
)
# Unless told, daemons listen on IPv4 alone.
_IPV6 = "{{ 'ms_bind_ipv4 = false\\nms_bind_ipv6 = true\\n' if ':' in self._addresses else '' }}"
# Ceph's own list, less `restful`, which fails to load on Debian and keeps the cluster in HEALTH_WARN.
_MODULES = "iostat nfs"


def placed(service: str) -> str:
    """The name of the template that places a service."""
    return f"{COMPONENT}.{service}"


def key_setting(client: str) -> str:
    return f"_key:{client}"


def rotation_setting(client: str) -> str:
    """The setting that holds a random seed from `moorage rotate` until the client has its new key."""
    return f"_rotation:{client}"


def is_rotation_setting(setting: str) -> bool:
    return setting.startswith(rotation_setting(""))


def option_setting(option: Option) -> str:
    return f"_option:{option.key}"


def declarations(intent: Intent) -> tuple[Cluster, dict[str, Spec]] | None:
    """The declared cluster and its specs, if there is one. Service documents alone declare a cluster too."""
    specs = dict(sorted(intent.merged(SERVICE, Spec).items()))
    cluster = intent.merged(CLUSTER, Cluster).get(COMPONENT)
    if not cluster and not specs:
        return None
    filesystems = cluster.filesystems if cluster else {}
    for name, at in filesystems.items():
        specs.setdefault(service_for(name), spec_for(name, at))
    for name, settings in cluster.filesystem_settings.items() if cluster else ():
        if (settings.max_mds > 1) and not (spec := specs[service_for(name)]).placement:
            needed = daemons_needed(settings.max_mds, replay=bool(settings.standby_replay))
            specs[spec.name] = replace(spec, needed=needed)
    cluster = cluster or Cluster(min(spec.at for spec in specs.values()))
    own = [
        replace(option, section=spec.name + OF_SPEC) if spec.type == OSD else option
        for spec in specs.values()
        for option in spec.options
    ]
    return replace(cluster, options=(*cluster.options, *own)) if own else cluster, specs


def monitor_networks(cluster: Cluster, specs: Mapping[str, Spec], host: str) -> tuple[str, ...]:
    """Where a host's monitor may listen."""
    own = specs[MON].networks.get(host) if MON in specs else None
    if own:
        return (own,)
    return specs[MON].subnets if MON in specs and specs[MON].subnets else cluster.public_network


def templates(intent: Intent) -> dict[str, Template]:
    if not (declared := declarations(intent)):
        return {}
    cluster, specs = declared
    hosts = Labels.of(intent).on(intent.merged("host", Host)).whole()
    placements = _placements(cluster.at, specs, hosts)
    addresses = {
        name: declared_address(hosts[name], monitor_networks(cluster, specs, name))
        for name in placements[MON].frozen_among or _qualified(placements[MON], hosts)
    }
    settings = _settings(cluster, {name: address for name, address in addresses.items() if address})
    settings |= tokens.settings(cluster, _MON_HOST) | s3_keys.settings(cluster) | chap.settings(cluster.at, specs)
    settings |= authority_settings(cluster, specs)
    # A view is searched for private settings only if its last is one.
    settings = dict(sorted(settings.items(), key=lambda it: not is_public(it[0])))
    internal = {placed(name): Template(it.at, placement=it, internal=True) for name, it in placements.items()}
    return {COMPONENT: Template(cluster.at, settings=settings), **internal}


def _qualified(placement: Placement, hosts: Mapping[str, Host]) -> list[str]:
    return place("", replace(placement, count=None), hosts, (), Faults())


def _placements(at: Position, specs: dict[str, Spec], hosts: Mapping[str, Host]) -> dict[str, Placement]:
    """Each service's placement.

    By default monitors go on the OSDs' hosts, agents on every host of the cluster, and the rest on the monitors' hosts.
    """
    given = {name: undrained(spec.placement_among(hosts), hosts) for name, spec in specs.items() if spec.placement}
    if MON not in given:
        storing = {host for name, it in given.items() if specs[name].type == OSD for host in _qualified(it, hosts)}
        given[MON] = Placement(at, tuple(sorted(storing)), count=3 if len(storing) >= 3 else 1, fewer=True)
    if MGR not in given:
        given[MGR] = Placement(
            at, tuple(_qualified(given[MON], hosts)), count=min(given[MON].count or 2, 2), fewer=True
        )
    of_ceph = (it for name, it in given.items() if name.partition(".")[0] not in LIBRARY_SERVICES)
    served = {host for it in of_ceph for host in _qualified(it, hosts)}
    for name, spec in specs.items():
        count = _default_count(spec)
        default = Placement(spec.at, tuple(_qualified(given[MON], hosts)), count=count, fewer=True)
        given.setdefault(name, default if count else Placement(spec.at, tuple(sorted(served))))
    unmanaged = (spec for spec in specs.values() if spec.unmanaged and spec.type != OSD)
    return given | {spec.name: _frozen(spec, given[spec.name], hosts) for spec in unmanaged}


def _frozen(spec: Spec, placement: Placement, hosts: Mapping[str, Host]) -> Placement:
    """An unmanaged service stays on the hosts that it has. Only monitors and managers get any in a new cluster."""
    staying = tuple(sorted(name for name, host in hosts.items() if DRAIN_LABEL not in host.labels))
    first = placement if spec.type in (MON, MGR) else Placement(placement.at, ())
    return replace(first, frozen_among=staying)


def _default_count(spec: Spec) -> int:
    """On how many of the monitors' hosts a service is by default, or 0 for every host of the cluster."""
    if spec.type in LIBRARY_SERVICES:
        return LIBRARY_SERVICES[spec.type].default_count
    return 0 if spec.type in AGENTS else spec.needed or 2


def undrained(placement: Placement, hosts: Mapping[str, Host]) -> Placement:
    drained = {name for name, host in hosts.items() if DRAIN_LABEL in host.labels}
    if not drained:
        return placement
    named = sorted(hosts) if placement.hosts is None else placement.hosts
    return replace(placement, hosts=tuple(name for name in named if name not in drained))


def _settings(cluster: Cluster, addresses: dict[str, str]) -> dict[str, Setting]:
    at = cluster.at
    key = Generate("cephx")
    address = f"self.{DECLARED_ADDRESSES}.get(name) or self.{FOUND_ADDRESSES}.get(name) or self._unseen"
    each = f"name in members('{placed(MON)}') | map(attribute='host.name')"
    return {
        "fsid": Setting(at, _UUID, generate=Generate("uuid")),
        "mon_hosts": Setting(at, {"type": "array"}, link="{{ self._addresses | split }}"),
        "conf": Setting(at, _TEXT, link=_conf(cluster)),
        "clients": Setting(at, {"type": "object"}, link={name: _client(name) for name in cluster.clients}),
        ADMIN_KEY: Setting(at, _TEXT, secret=True, generate=key),
        MON_KEY: Setting(at, _TEXT, secret=True, generate=key),
        **(
            {MANAGER_TOKEN: Setting(at, _TEXT, secret=True, generate=Generate("password", 43))}
            if cluster.backend
            else {}
        ),
        DECLARED_ADDRESSES: Setting(at, default=addresses),
        FOUND_ADDRESSES: Setting(at, output=_FINDING),
        # Never produced: reading it makes the list pending while one address is missing.
        "_unseen": Setting(at, output=_FINDING),
        "_addresses": Setting(at, _TEXT, link="{% for " + each + " %}{{ " + address + " }} {% endfor %}"),
        **{key: setting for name, client in cluster.clients.items() for key, setting in _key(name, client).items()},
        **{rotation_setting(name): Setting(at, secret=True, output=_ROTATING) for name in (ADMIN, *cluster.clients)},
        **{name: setting for option in cluster.options for name, setting in _option(option).items()},
    }


def _option(option: Option) -> dict[str, Setting]:
    name = option_setting(option)
    if isinstance(option.text, Secret):
        return given_settings(name, option.at, option.text)
    if holds_secret(option.name) and has_markup(option.text):
        # A link may give a number.
        return {key: replace(it, schema={}) for key, it in given_settings(name, option.at, option.text).items()}
    return {name: Setting(option.at, link=option.text)}


def _key(name: str, client: Client) -> dict[str, Setting]:
    if client.key is None:
        return {key_setting(name): Setting(client.at, _TEXT, secret=True, generate=Generate("cephx"))}
    return given_settings(key_setting(name), client.at, client.key)


def _client(name: str) -> dict[str, Any]:
    key = "{{ self['" + key_setting(name) + "'] }}"
    return {"key": key, "keyring": keyring(f"client.{name}", key)}


def keyring(entity: str, key: str) -> str:
    return f"[{entity}]\n\tkey = {key}\n"


def _conf(cluster: Cluster) -> str:
    lines = {
        "fsid": "{{ self.fsid }}",
        "mon_host": _MON_HOST,
        "public_network": ",".join(cluster.public_network),
        "cluster_network": ",".join(cluster.cluster_network),
        "mgr_initial_modules": _MODULES,
    }
    for option in cluster.options:
        if option.name in FOUNDING_OPTIONS:
            lines[option.name] = "{{ self['" + option_setting(option) + "'] | split | join(' ') }}"
    return "[global]\n" + "".join(f"{name} = {value}\n" for name, value in lines.items() if value) + _IPV6
