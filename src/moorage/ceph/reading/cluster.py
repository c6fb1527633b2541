"""Reading the `ceph:` key of a site."""

from collections.abc import Collection, Iterator

from moorage.base.errors import Position, suggest
from moorage.base.folder import Folder
from moorage.base.keys import (
    Boolean,
    Child,
    Choice,
    Free,
    Integer,
    Named,
    Raw,
    Section,
    Text,
)
from moorage.base.values import Secret
from moorage.ceph.model import (
    BUCKET_TYPES,
    Client,
    Cluster,
    Erasure,
    Pool,
)
from moorage.ceph.reading.backend import BackendKeys, read_backend
from moorage.ceph.reading.names import FILESYSTEM_NAME, FILESYSTEM_NAME_CURE, NAME_CURE, Name, Networks, is_name
from moorage.ceph.reading.numbers import Fraction
from moorage.ceph.reading.options import read_config
from moorage.ceph.reading.packages import Release, RepositoryKeys, read_repository
from moorage.ceph.remote.cephx import AES, AES256K


class ErasureKeys(Section):
    k = Integer("The number of data chunks", 2, least=2, most=32, required=True, example="2")
    m = Integer("The number of coding chunks", 1, least=1, most=32, required=True, example="1")


class PoolKeys(Section):
    application = Name("rbd, rgw, cephfs or a name of your own")
    size = Integer("The number of copies", least=1, most=10)
    min_size = Integer("The fewest copies with which it serves", least=1, most=64)
    pg_num = Integer("A power of two. It turns the autoscaler off", least=1, most=65536)
    failure_domain = Choice("What no two copies share", ("osd", *BUCKET_TYPES[:-1]))
    device_class = Name("Use only OSDs of this class")
    erasure = Child("Erasure coding, fixed for the pool's life", ErasureKeys)


class CapsKeys(Section):
    mon = Text("Its capabilities on the monitors")
    mgr = Text("Its capabilities on the managers")
    osd = Text("Its capabilities on the OSDs")
    mds = Text("Its capabilities on the MDS daemons")

    def cure_for_unknown(self, key: str, known: Collection[str]) -> str:
        # In {osd: allow r, allow w}, the comma starts another key.
        return "put quotes around capabilities that hold a comma" if " " in key else suggest(key, known)


class ClientKeys(Section):
    caps = Child("Its capabilities", CapsKeys)
    key = Raw("Its key, or a link to one; by default a new one")
    key_type = Choice("The cipher of a new key", (AES, AES256K))
    adopt = Boolean("Whether to keep the key that the cluster already has for it")


class FilesystemKeys(Section):
    """A file system has no keys yet."""


class ContentKeys(Section):
    """What a module may add to the site's cluster."""

    pools = Named("Pools, by name", PoolKeys, "pool {name}")
    clients = Named("Clients, by name without 'client.'", ClientKeys, "client {name}")
    filesystems = Named("File systems, by name", FilesystemKeys, "file system {name}")


class ClusterKeys(ContentKeys):
    public_network = Networks("The networks on which clients reach the daemons")
    cluster_network = Networks("The networks on which OSDs replicate")
    config = Free("Ceph's options, by section")
    restarts = Choice(
        "Who restarts daemons for an option that they read only at start", ("rolling", "manual"), "rolling"
    )
    autotune_memory_target_ratio = Fraction("The part of a host's memory for Ceph, under osd_memory_target_autotune")
    orchestrator = Child("Makes Moorage the backend of `ceph orch`", BackendKeys)
    release = Release("The release to install, by name, number or version")
    repository = Child("Where the hosts get Ceph's packages", RepositoryKeys)


def read_cluster(cluster: ClusterKeys, site: Folder) -> Cluster:
    return Cluster(
        cluster.at,
        tuple(cluster.public_network),
        tuple(cluster.cluster_network),
        read_config(cluster.config),
        *read_contents(cluster),
        read_backend(cluster.orchestrator, site) if "orchestrator" in cluster.data else None,
        cluster.release,
        read_repository(cluster.repository, site) if "repository" in cluster.data else None,
        manual_restarts=cluster.restarts == "manual",
        memory_ratio=cluster.autotune_memory_target_ratio,
    )


def read_contents(cluster: ContentKeys) -> tuple[dict[str, Pool], dict[str, Client], dict[str, Position]]:
    """The pools, the clients and the file systems."""
    return (
        {str(name): _pool(pool) for name, pool in cluster.pools if _is_pool_name(name, pool)},
        {str(name): _client(client) for name, client in cluster.clients if _is_client_name(name, client)},
        dict(_filesystems(cluster)),
    )


def _filesystems(cluster: ContentKeys) -> Iterator[tuple[str, Position]]:
    for name, filesystem in cluster.filesystems:
        if FILESYSTEM_NAME.fullmatch(name):
            yield str(name), filesystem.at
        else:
            cluster.faults.add(filesystem.at, f"a file system cannot be named {name!r}", FILESYSTEM_NAME_CURE)


def _is_pool_name(name: str, pool: PoolKeys) -> bool:
    # Ceph's own pools, such as .mgr, start with a dot.
    if is_name(name.removeprefix(".")):
        return True
    pool.faults.add(pool.at, f"a pool cannot be named {name!r}", NAME_CURE)
    return False


def _pool(fields: PoolKeys) -> Pool:
    pool = Pool(
        fields.at,
        application=fields.application,
        size=fields.size,
        min_size=fields.min_size,
        pg_num=fields.pg_num,
        failure_domain=fields.failure_domain,
        device_class=fields.device_class,
        erasure=Erasure(fields.erasure.k, fields.erasure.m) if "erasure" in fields else None,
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


def _is_client_name(name: str, client: ClientKeys) -> bool:
    if not is_name(name):
        client.faults.add(client.at, f"a client cannot be named {name!r}", NAME_CURE)
    elif name.startswith("client."):
        cure = f"write {name.removeprefix('client.')}"
        client.faults.add(client.at, "a client's name is written without 'client.'", cure)
    elif name == "admin" or name.startswith("bootstrap-"):
        client.faults.add(client.at, f"client.{name} is the cluster's own", "choose another name")
    else:
        return True
    return False


def _client(client: ClientKeys) -> Client:
    caps = client.caps
    if not caps.data:
        client.fault("caps", f"{client.what} has no 'caps'", "add them, as in caps: {mon: profile rbd}")
    granted = {}
    for service in filter(caps.known.__contains__, caps.data):
        text = caps.declared[service].read(caps)
        if not text.isprintable() or not text.lstrip().startswith(("allow", "profile")):
            caps.wrong(service, "one line that starts with 'allow' or 'profile'", "allow r")
        granted[str(service)] = text.strip()
    return Client(client.at, granted, _key(client), client.key_type, client.adopt)


def _key(client: ClientKeys) -> Secret | str | None:
    """A client's given key, or the link to it. No message quotes it."""
    if "key" not in client.data:
        return None
    if not isinstance(key := client.key, str) or "key" not in client:
        cure = 'give the key, or a link in quotes: "{{ app.key }}"'
        client.fault("key", f"'key' in {client.what} must be text", cure)
        return None
    if client.adopt:
        client.fault("adopt", "'adopt' keeps the key that the cluster has, and 'key' gives one", "remove one of them")
    return str(key) if "{{" in key else Secret(key.strip())
