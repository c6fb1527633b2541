"""Taking over a running cluster. Nothing of it is restarted, and doing it again finishes a run that was cut short."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import InputError, MoorageError, listing, refusal
from moorage.base.host import Host
from moorage.base.values import Secret
from moorage.base.yamlout import dump
from moorage.ceph.adoption import ASKED_OPTIONS, Found, adoption_faults, documents, shared_options
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.remote import adoption as remote_adoption
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.state import RECORD, Answer, ClusterRecord, ClusterState
from moorage.ceph.templates import ADMIN_KEY
from moorage.hosts.calls import Claim, host_call
from moorage.hosts.remote.files import replace_file
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.writes import services
from moorage.results.commands import Adopted
from moorage.site import files
from moorage.site.changing import Changer
from moorage.site.options import RunOptions
from moorage.site.workspace import Json, Workspace
from moorage.views.model import SITE
from moorage.views.stored import output_kind

FILE = "ceph.yaml"


def adopt(workspace: Workspace, options: RunOptions, names: Sequence[str]) -> Adopted:
    if workspace.store.ledger(COMPONENT).get(RECORD, {}).get("formed"):
        raise refusal("the site has a cluster already", "adopt another in a site of its own")
    access = SiteAccess(workspace, options, from_files=True)
    draft = access.draft()
    added = {name: host for name, host in (_named(access, name) for name in names) if name not in draft.hosts}
    reached = draft.hosts | {name: host.over(draft.filed.defaults) for name, host in added.items()}
    inspected = msgspec.convert(
        access.answers(reached, host_call(remote_adoption.inspect)(), "looking for Ceph"), dict[str, Found]
    )
    hosts = {name: found for name, found in sorted(inspected.items()) if found.takes_part}
    via, login, cluster = _cluster(access, reached, inspected)
    if faults := list(adoption_faults(hosts, cluster, login["fsid"])):
        raise InputError(*faults)
    shared = shared_options(hosts)
    asking = host_call(remote_adoption.storable)(access=login, names=sorted({name for _, name in shared}))
    storable = access.answers({via: reached[via]}, asking, "asking Ceph's monitors")[via]
    described = documents(hosts, cluster, {key: value for key, value in shared.items() if key[1] in storable})
    described[0]["values"] = [{"set": {"ceph.fsid": login["fsid"]}}]
    described += ({"service_type": "host", "hostname": name, "addr": host.address} for name, host in added.items())
    _write(workspace, "---\n".join(map(dump, described)), bool(draft.members))
    record = ClusterRecord(login["fsid"], formed=True, mons=cluster.mons, hosts=list(hosts))
    with workspace.store.applying(workspace.author) as lease:
        marking = host_call(remote_adoption.mark)(
            fsid=record.fsid, osds={name: host.osds for name, host in hosts.items()}
        )
        claim = Claim(workspace.store.root().id, lease.fence, options.accept_store)
        access.answers({name: reached[name] for name in hosts}, marking, "marking it as the site's", claim)
        revision = _commit(workspace, record, login["key"])
    left = [
        f"{kind} {it} on {name}"
        for name, host in inspected.items()
        for kind in ("mds", "radosgw")
        for it in host.daemons[kind]
    ]
    return Adopted(revision=revision, file=FILE, hosts=list(hosts), osds=len(cluster.osds), left_alone=left)


def _named(access: SiteAccess, text: str) -> tuple[str, Host]:
    name, _, address = text.partition("=")
    name, host = services.read(access.draft(), {"service_type": "host", "hostname": name, "addr": address or None})
    assert isinstance(host, Host)
    return name, host


def _cluster(
    access: SiteAccess, hosts: Mapping[str, Host], found: Mapping[str, Found]
) -> tuple[str, Json, ClusterState]:
    if boxed := [name for name, host in found.items() if host.in_containers]:
        raise refusal(f"Ceph runs in containers on {listing(boxed)}", "only a cluster from packages can be adopted")
    via = next((name for name, host in sorted(found.items()) if host.daemons[MON] and host.setting("fsid")), None)
    if not via:
        raise refusal(f"there is no monitor on {listing(sorted(found)) or 'any host'}", "name the cluster's hosts")
    fsid = found[via].setting("fsid")
    if not (key := next((host.key for host in found.values() if host.key and host.setting("fsid") == fsid), "")):
        raise refusal("no host has /etc/ceph/ceph.client.admin.keyring", "copy it to one of them")
    login: Json = {
        "fsid": fsid,
        "addresses": [found[via].setting("mon_host") or via],
        "name": "client.admin",
        "key": key,
    }
    look = host_call(remote_cluster.look)(access=login, clients=[], options=ASKED_OPTIONS, questions=[])
    answer = msgspec.convert(
        access.answers({via: hosts[via]}, look, "asking Ceph's monitors")[via], Answer, str_keys=True
    )
    if not answer.cluster:
        raise refusal(f"the cluster does not answer {via} ({answer.silence})", "check that `ceph status` works there")
    return via, login, answer.cluster


def _write(workspace: Workspace, text: str, declared: bool) -> None:
    path = workspace.path / FILE
    try:
        if path.exists() and path.read_bytes() == text.encode():
            return
        if declared or path.exists():
            raise refusal(f"the site has a {FILE}, or declares a cluster", "move that away: adoption writes its own")
        replace_file(str(path), text.encode())
    except OSError as error:
        raise MoorageError(f"cannot write {path}: {error.strerror}; check the directory") from None


def _commit(workspace: Workspace, record: ClusterRecord, key: str) -> int:
    """The files, the administrator's key and the ledger's record, in one write."""
    changer = Changer(workspace)
    kept: dict[str, Any] = {output_kind(f"{COMPONENT}.{ADMIN_KEY}", generated=True): {SITE: Secret(key)}}
    edit = replace(files.read_files(changer), outputs=kept)
    edits = {COMPONENT: {RECORD: msgspec.to_builtins(record)}}
    return changer.store(lambda old: files.from_files(changer, old, edit, "all"), "adopt", edits=edits).number
