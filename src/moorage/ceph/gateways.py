"""The files and objects of NFS servers (Ganesha) and iSCSI targets (tgt). Every value was checked when it was read."""

import hashlib
from collections.abc import Mapping
from typing import Any

from moorage.ceph.model import NFS, Spec

_EXPORTS = "moorage-exports"
# Ids below this are left to exports that were added by other means.
_FIRST_EXPORT = 1000


def caps(spec: Spec) -> dict[str, str]:
    pool = spec.settings["pool"]
    if spec.type != NFS:
        return {"mon": "profile rbd", "osd": f"profile rbd pool={pool}"}
    own = f"allow rw pool={pool} namespace={spec.settings['namespace']}"
    return {"mon": "allow r", "mds": "allow rw", "osd": f"{own}, allow rw tag cephfs data=*"}


def location(spec: Spec, name: str = "") -> str:
    """Where an NFS service's configuration is in RADOS."""
    return f"rados://{spec.settings['pool']}/{spec.settings['namespace']}/{name or f'conf-{spec.name}'}"


def parts(spec: Spec, host: str, unit: str, ipv6: bool, luns: Mapping[str, int]) -> dict[str, Any]:
    store = {"pool": spec.settings["pool"], "namespace": spec.settings.get("namespace", "")}
    if spec.type != NFS:
        files = {f"/etc/systemd/system/{unit}": _unit(spec, "notify", _target(spec, ipv6, luns))}
        return store | {"files": files, "images": dict(spec.settings["images"])}
    conf = f"/etc/ceph/{spec.name}.ganesha.conf"
    start = [f"ExecStart=/usr/bin/ganesha.nfsd -F -L STDERR -N NIV_EVENT -f {conf} -p /run/{spec.name}.pid"]
    files = {conf: _ganesha(spec, host), f"/etc/systemd/system/{unit}": _unit(spec, "exec", start)}
    # The first is made empty and then left to whoever else adds exports.
    return store | {"files": files, "objects": {f"conf-{spec.name}": None, _EXPORTS: _exports(spec)}}


def tolerant(parts: dict[str, Any]) -> dict[str, Any]:
    """With what lets Ganesha 6 start without CAP_SYS_RESOURCE, as in a container. One that runs has no need of it."""
    head = "NFS_CORE_PARAM {\n"
    files = {
        path: text.replace(head, f"{head}    Allow_Set_Io_Flusher_Fail = true;\n")
        for path, text in parts["files"].items()
    }
    return parts | {"files": files}


def _unit(spec: Spec, kind: str, lines: list[str]) -> str:
    head = [f"Description=Ceph {spec.name}", "Wants=network-online.target", "After=network-online.target"]
    service = [f"Type={kind}", *lines, "Restart=on-failure", "RestartSec=10", "LimitNOFILE=1048576"]
    return "\n".join(["[Unit]", *head, "", "[Service]", *service, "", "[Install]", "WantedBy=ceph.target", ""])


def _block(name: str, **settings: object) -> str:
    return f"{name} {{\n" + "".join(f"    {key} = {value};\n" for key, value in settings.items()) + "}\n"


def _ganesha(spec: Spec, host: str) -> str:
    user, pool, namespace = f'"{spec.name}"', spec.settings["pool"], spec.settings["namespace"]
    blocks = (
        _block(
            "NFS_CORE_PARAM", Protocols=4, Enable_NLM="false", Enable_RQUOTA="false", NFS_Port=spec.settings["port"]
        ),
        _block("NFSv4", Delegations="false", RecoveryBackend="rados_ng"),
        # CephFS has a cache of its own, which is coherent between servers.
        _block("MDCACHE", Dir_Chunk=0),
        _block("EXPORT_DEFAULTS", Attr_Expiration_Time=0),
        _block("RADOS_KV", UserId=user, nodeid=f'"{host}"', pool=f'"{pool}"', namespace=f'"{namespace}"'),
        _block("RADOS_URLS", UserId=user, watch_url=f'"{location(spec)}"'),
    )
    return "".join(blocks) + f"%url {location(spec, _EXPORTS)}\n%url {location(spec)}\n"


def _exports(spec: Spec) -> str:
    blocks = []
    for export in spec.settings["exports"]:
        settings = {"Export_Id": _FIRST_EXPORT + export["id"], "Path": f'"{export["path"]}"'}
        settings |= {"Pseudo": f'"{export["pseudo"]}"', "Protocols": 4, "Transports": "TCP", "SecType": "sys"}
        inner = _block("FSAL", Name="CEPH", User_Id=f'"{spec.name}"', Filesystem=f'"{export["filesystem"]}"')
        inner += _block("CLIENT", Clients=", ".join(export["clients"]), Access_Type=export["access"].upper())
        squash = "root_squash" if export["root_squash"] else "no_root_squash"
        blocks.append(_block("EXPORT", **settings, Access_Type="None", Squash=squash)[:-2] + inner + "}\n")
    return "".join(blocks) or "\n"


def numbered(spec: Spec, luns: Mapping[str, int]) -> dict[str, int]:
    """With a number for each new image, after all that have been used: an initiator knows a disk by its LUN."""
    new = [image for image, _ in spec.settings["images"] if image not in luns]
    return {**luns, **{image: lun for lun, image in enumerate(new, max(luns.values(), default=0) + 1)}}


def _target(spec: Spec, ipv6: bool, luns: Mapping[str, int]) -> list[str]:
    port, pool = spec.settings["port"], spec.settings["pool"]
    control = f"--control-port {port % 32768}"
    portals = f"portal=0.0.0.0:{port},portal=[::]:{port}" if ipv6 else f"portal=0.0.0.0:{port}"
    # Without a cache, several gateways can serve one image.
    storage = f'--bstype rbd --bsopts "conf=/etc/ceph/ceph.conf;id={spec.name}" --backing-store {pool}/'
    commands = [f"--op new --mode target --targetname {spec.settings['iqn']}"]
    numbers = numbered(spec, luns)
    for lun, image in sorted((numbers[image], image) for image, _ in spec.settings["images"]):
        # tgt's own ids go by the number alone, so an initiator would take two targets' disks for one.
        serial = hashlib.sha256(f"{spec.settings['iqn']} {pool}/{image}".encode()).hexdigest()[:24]
        commands.append(f"--op new --mode logicalunit --lun {lun} {storage}{image}")
        commands.append(f"--op update --mode logicalunit --lun {lun} --params scsi_id={serial},scsi_sn={serial}")
    for initiator in spec.settings["initiators"]:
        kind = "name" if initiator.startswith(("iqn.", "eui.")) else "address"
        commands.append(f"--op bind --mode target --initiator-{kind} {'ALL' if initiator == '*' else initiator}")
    return [
        "Environment=CEPH_ARGS=--rbd-cache=false",
        f"ExecStart=/usr/sbin/tgtd --foreground {control} --iscsi {portals}",
        *(f"ExecStartPost=/usr/sbin/tgtadm {control} --lld iscsi --tid 1 {command}" for command in commands),
        # tgtd ignores SIGTERM, and holds nothing that it has acknowledged.
        "KillSignal=SIGKILL",
        "SuccessExitStatus=SIGKILL",
    ]
