"""Reading the `ceph:` key of a site."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from moorage.base.errors import suggest
from moorage.base.folder import Folder
from moorage.base.keys import (
    Boolean,
    Child,
    Choice,
    Free,
    Integer,
    Named,
    Names,
    Raw,
    Section,
    Text,
)
from moorage.base.values import Secret
from moorage.ceph.mirroring.reading import MirroringKeys, read_mirroring
from moorage.ceph.mirroring.tokens import with_peer_clients
from moorage.ceph.model import (
    Client,
    Cluster,
    Filesystem,
    Pool,
)
from moorage.ceph.reading.backend import BackendKeys, read_backend
from moorage.ceph.reading.managers import DashboardKeys, read_dashboard, read_modules
from moorage.ceph.reading.names import FILESYSTEM_NAME, FILESYSTEM_NAME_CURE, NAME_CURE, Networks, is_name
from moorage.ceph.reading.numbers import Fraction
from moorage.ceph.reading.options import read_config
from moorage.ceph.reading.packages import Release, RepositoryKeys, read_repository
from moorage.ceph.reading.pools import PoolKeys, RuleKeys, read_pools, read_rules
from moorage.ceph.remote.cephx import AES, AES256K
from moorage.ceph.s3.reading import S3Keys, read_s3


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
    max_mds = Integer("How many MDS daemons are active", least=1, most=256)
    standby_replay = Boolean("Whether a standby follows the journal of each active MDS")
    data_pools = Names("Further pools that its directories can keep their files in")


class ContentKeys(Section):
    """What a module may add to the site's cluster."""

    pools = Named("Pools, by name", PoolKeys, "pool {name}")
    clients = Named("Clients, by name without 'client.'", ClientKeys, "client {name}")
    filesystems = Named("File systems, by name", FilesystemKeys, "file system {name}")


class ClusterKeys(ContentKeys):
    public_network = Networks("The networks on which clients reach the daemons")
    cluster_network = Networks("The networks on which OSDs replicate")
    config = Free("Ceph's options, by section")
    crush_rules = Named("CRUSH rules, by name", RuleKeys, "rule {name}")
    restarts = Choice(
        "Who restarts daemons for an option that they read only at start", ("rolling", "manual"), "rolling"
    )
    autotune_memory_target_ratio = Fraction("The part of a host's memory for Ceph, under osd_memory_target_autotune")
    orchestrator = Child("Makes Moorage the backend of `ceph orch`", BackendKeys)
    mgr_modules = Names("The manager's modules to turn on, besides those that are on already")
    dashboard = Child("Ceph's dashboard, with TLS and a login", DashboardKeys)
    release = Release("The release to install, by name, number or version")
    repository = Child("Where the hosts get Ceph's packages", RepositoryKeys)
    mirroring = Child("The pools and file systems that are mirrored to or from another site", MirroringKeys)
    s3 = Child("The users and buckets of the S3 gateways", S3Keys)


def read_cluster(cluster: ClusterKeys, site: Folder) -> Cluster:
    pools, clients, filesystems = read_contents(cluster)
    declared = Cluster(
        cluster.at,
        tuple(cluster.public_network),
        tuple(cluster.cluster_network),
        read_config(cluster.config),
        pools,
        clients,
        backend=read_backend(cluster.orchestrator, site) if "orchestrator" in cluster.data else None,
        release=cluster.release,
        rules=read_rules(cluster.crush_rules),
        repository=read_repository(cluster.repository, site) if "repository" in cluster.data else None,
        manual_restarts=cluster.restarts == "manual",
        memory_ratio=cluster.autotune_memory_target_ratio,
        mirroring=read_mirroring(cluster.mirroring) if "mirroring" in cluster else None,
        s3=read_s3(cluster.s3) if "s3" in cluster else None,
        modules=read_modules(cluster),
        dashboard=read_dashboard(cluster.dashboard) if "dashboard" in cluster.data else None,
    )
    return with_peer_clients(with_filesystems(declared, filesystems))


def with_filesystems(cluster: Cluster, added: dict[str, Filesystem]) -> Cluster:
    places = {name: filesystem.at for name, filesystem in added.items()}
    settings = {name: filesystem for name, filesystem in added.items() if filesystem != Filesystem(filesystem.at)}
    return replace(
        cluster, filesystems=cluster.filesystems | places, filesystem_settings=cluster.filesystem_settings | settings
    )


def read_contents(cluster: ContentKeys) -> tuple[dict[str, Pool], dict[str, Client], dict[str, Filesystem]]:
    """The pools, the clients and the file systems."""
    return (
        read_pools(cluster.pools),
        {str(name): _client(client) for name, client in cluster.clients if _is_client_name(name, client)},
        dict(_filesystems(cluster)),
    )


def _filesystems(cluster: ContentKeys) -> Iterator[tuple[str, Filesystem]]:
    for name, filesystem in cluster.filesystems:
        if FILESYSTEM_NAME.fullmatch(name):
            replay = filesystem.standby_replay if "standby_replay" in filesystem else None
            yield str(name), Filesystem(filesystem.at, filesystem.max_mds, replay, tuple(filesystem.data_pools))
        else:
            cluster.faults.add(filesystem.at, f"a file system cannot be named {name!r}", FILESYSTEM_NAME_CURE)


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
