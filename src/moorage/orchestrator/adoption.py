"""Taking over a running cluster. Nothing of it is restarted, and doing it again finishes a run that was cut short."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import InputError, MoorageError, listing, refusal
from moorage.base.host import Host
from moorage.base.values import Secret
from moorage.base.yamlout import dump
from moorage.ceph import adopted_services
from moorage.ceph.adopted_services import Contents
from moorage.ceph.adoption import ASKED_OPTIONS, Found, adoption_faults, documents, shared_options
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.remote import adoption as remote_adoption
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.state import RECORD, Answer, ClusterRecord, ClusterState
from moorage.ceph.templates import ADMIN_KEY, key_setting
from moorage.hosts.calls import Call, Claim, host_call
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

    def asked(call: Call) -> Any:
        return access.answers({via: reached[via]}, call, "asking Ceph's monitors")[via]

    contents = msgspec.convert(asked(host_call(remote_adoption.contents)(access=login)), Contents)
    within = {name: found for name, found in inspected.items() if found.is_in(login["fsid"])}
    daemons = adopted_services.running(within, contents)
    shared = shared_options(hosts)
    option_names = sorted({*(name for _, name in shared), *(name for it in daemons for name in it.options)})
    storable = asked(host_call(remote_adoption.storable)(access=login, names=option_names))
    taken = adopted_services.takeover(daemons, contents, storable)
    clients = adopted_services.clients(inspected, contents)
    described = documents(hosts, cluster, {key: it for key, it in shared.items() if key[1] in storable}, clients)
    described[0]["values"] = [{"set": {"ceph.fsid": login["fsid"]}}]
    described += taken.documents
    described += ({"service_type": "host", "hostname": name, "addr": host.address} for name, host in added.items())
    _write(workspace, "---\n".join(map(dump, described)), bool(draft.members))
    record = ClusterRecord(login["fsid"], formed=True, mons=cluster.mons, hosts=sorted({*hosts, *taken.marks}))
    with workspace.store.applying(workspace.author) as lease:
        osds = {name: inspected[name].osds for name in record.hosts}
        marking = host_call(remote_adoption.mark)(fsid=record.fsid, osds=osds, daemons=taken.marks)
        claim = Claim(workspace.store.root().id, lease.fence, options.accept_store)
        access.answers({name: reached[name] for name in record.hosts}, marking, "marking it as the site's", claim)
        keys = {ADMIN_KEY: login["key"]} | {key_setting(name): client.key for name, client in clients.items()}
        revision = _commit(workspace, record, keys)
    return Adopted(
        revision=revision,
        file=FILE,
        hosts=record.hosts,
        osds=len(cluster.osds),
        left_alone=list(adopted_services.left_alone(inspected, taken.marks)),
        services=[f"{it['service_type']}.{it['service_id']}" for it in taken.documents],
        clients=list(clients),
    )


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


def _commit(workspace: Workspace, record: ClusterRecord, keys: Mapping[str, str]) -> int:
    """The files, the keys by their settings, and the ledger's record, in one write."""
    changer = Changer(workspace)
    kept: dict[str, Any] = {
        output_kind(f"{COMPONENT}.{setting}", generated=True): {SITE: Secret(key)} for setting, key in keys.items()
    }
    edit = replace(files.read_files(changer), outputs=kept)
    edits = {COMPONENT: {RECORD: msgspec.to_builtins(record)}}
    return changer.store(lambda old: files.from_files(changer, old, edit, "all"), "adopt", edits=edits).number
