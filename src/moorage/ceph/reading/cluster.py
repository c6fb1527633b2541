"""Reading the `ceph:` key of a site."""

import ipaddress
from collections.abc import Iterator

from moorage.base.errors import Position, suggest
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.values import Secret
from moorage.ceph.model import (
    BUCKET_TYPES,
    Client,
    Cluster,
    Erasure,
    Pool,
)
from moorage.ceph.reading.backend import read_backend
from moorage.ceph.reading.names import NAME_CURE, SERVICE_ID, SERVICE_ID_CURE, is_name, read_name
from moorage.ceph.reading.options import read_config
from moorage.ceph.reading.packages import read_release, read_repository
from moorage.ceph.remote.cephx import AES, AES256K

KEYS = (
    *("public_network", "cluster_network", "config", "pools", "clients", "filesystems", "orchestrator"),
    *("release", "repository"),
)
CLIENT_KEYS = ("caps", "key", "key_type", "adopt")
POOL_KEYS = ("application", "size", "min_size", "pg_num", "failure_domain", "device_class", "erasure")


def read_cluster(fields: Fields, site: Folder) -> Cluster:
    fields.allow(KEYS)
    pools, clients = fields.child("pools"), fields.child("clients")
    return Cluster(
        fields.at,
        _networks(fields, "public_network"),
        _networks(fields, "cluster_network"),
        read_config(fields.child("config")),
        {name: _pool(pools.child(name, POOL_KEYS, f"pool {name}")) for name in _pool_names(pools)},
        {name: _client(clients.child(name, CLIENT_KEYS, f"client {name}")) for name in _client_names(clients)},
        dict(_filesystems(fields.child("filesystems"))),
        read_backend(fields.child("orchestrator"), site) if "orchestrator" in fields.data else None,
        read_release(fields),
        read_repository(fields.child("repository"), site) if "repository" in fields.data else None,
    )


def _filesystems(fields: Fields) -> Iterator[tuple[str, Position]]:
    for name in fields.data:
        fields.child(name, (), f"file system {name}")
        if SERVICE_ID.fullmatch(name):
            yield str(name), fields.place(name)
        else:
            fields.fault(name, f"a file system cannot be named {name!r}", SERVICE_ID_CURE)


def _networks(fields: Fields, key: str) -> tuple[str, ...]:
    networks = []
    for text in (part.strip() for item in fields.names(key) for part in item.split(",")):
        try:
            network = ipaddress.ip_network(text, strict=False) if "/" in text else None
        except ValueError:
            network = None
        if network is None:
            fields.wrong(key, "a network with its prefix length", "192.0.2.0/24")
        else:
            networks.append(str(network))
    return tuple(networks)


def _pool_names(pools: Fields) -> Iterator[str]:
    for name in pools.data:
        # Ceph's own pools, such as .mgr, start with a dot.
        if is_name(name.removeprefix(".")):
            yield str(name)
        else:
            pools.fault(name, f"a pool cannot be named {name!r}", NAME_CURE)


def _pool(fields: Fields) -> Pool:
    pool = Pool(
        fields.at,
        application=read_name(fields, "application"),
        size=fields.integer("size", least=1, most=10),
        min_size=fields.integer("min_size", least=1, most=64),
        pg_num=fields.integer("pg_num", least=1, most=65536),
        failure_domain=fields.choice("failure_domain", ("osd", *BUCKET_TYPES[:-1])),
        device_class=read_name(fields, "device_class"),
        erasure=_erasure(fields.child("erasure", ("k", "m"))) if "erasure" in fields else None,
    )
    if pool.erasure and pool.size:
        fields.fault("size", f"{fields.what} is erasure-coded, so its size is k + m", "remove 'size'")
    least = pool.erasure.k if pool.erasure else 1
    if pool.min_size and pool.width and not least <= pool.min_size <= pool.width:
        fields.wrong("min_size", f"from {least} to {pool.width}", str(pool.width))
    if pool.pg_num & pool.pg_num - 1:
        fields.wrong("pg_num", "a power of two", str(1 << pool.pg_num.bit_length()))
    if "application" not in fields:
        message = f"{fields.what} has no application, and Ceph warns of such a pool"
        fields.faults.warn(fields.at, message, "add application: rbd, rgw, cephfs or a name of your own")
    return pool


def _erasure(fields: Fields) -> Erasure:
    fields.require("k", "2")
    fields.require("m", "1")
    return Erasure(fields.integer("k", 2, least=2, most=32), fields.integer("m", 1, least=1, most=32))


def _client_names(clients: Fields) -> Iterator[str]:
    for name in clients.data:
        if not is_name(name):
            clients.fault(name, f"a client cannot be named {name!r}", NAME_CURE)
        elif name.startswith("client."):
            clients.fault(name, "a client's name is written without 'client.'", f"write {name.removeprefix('client.')}")
        elif name == "admin" or name.startswith("bootstrap-"):
            clients.fault(name, f"client.{name} is the cluster's own", "choose another name")
        else:
            yield str(name)


def _client(fields: Fields) -> Client:
    caps, services = fields.child("caps"), ("mon", "mgr", "osd", "mds")
    if not caps.data:
        fields.fault("caps", f"{fields.what} has no 'caps'", "add them, as in caps: {mon: profile rbd}")
    for service in caps.data:
        text = caps.text(service, "allow")
        if service not in services:
            # In {osd: allow r, allow w}, the comma starts another key.
            cure = "put quotes around capabilities that hold a comma" if " " in service else suggest(service, services)
            caps.fault(service, f"unknown key '{service}' in {caps.what}", cure)
        elif service not in caps or not text.isprintable() or not text.lstrip().startswith(("allow", "profile")):
            caps.wrong(service, "one line that starts with 'allow' or 'profile'", "allow r")
    granted = {str(key): caps.text(key).strip() for key in caps.data if key in services}
    return Client(fields.at, granted, _key(fields), fields.choice("key_type", (AES, AES256K)), fields.boolean("adopt"))


def _key(fields: Fields) -> Secret | str | None:
    """No message quotes it."""
    if "key" not in fields.data:
        return None
    if not isinstance(key := fields.data["key"], str) or "key" not in fields:
        fields.fault(
            "key", f"'key' in {fields.what} must be text", 'give the key, or a link in quotes: "{{ app.key }}"'
        )
        return None
    if fields.boolean("adopt"):
        fields.fault("adopt", "'adopt' keeps the key that the cluster has, and 'key' gives one", "remove one of them")
    return str(key) if "{{" in key else Secret(key.strip())
