"""NFS 4 servers for CephFS, on Ganesha."""

import posixpath
import re
import zlib
from ipaddress import ip_address
from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import (
    Boolean,
    Choice,
    Integer,
    Listed,
    Matching,
    Section,
    Text,
)
from moorage.ceph.addresses import is_address
from moorage.ceph.model import Spec
from moorage.ceph.reading.clients import Admitted
from moorage.ceph.reading.names import NAME_CURE, Name, is_name
from moorage.ceph.services.base import Daemon, Directory, Parts, Service, unit_file

_PATH = re.compile(r'/[^"\\\x00-\x1f\x7f]{0,1000}')
_OWNER = re.compile(r"[01]?[0-9]{1,9}:[01]?[0-9]{1,9}")
_MODE = re.compile(r"(0o|0)?[0-7]{3,4}")
_EXPORTS = "moorage-exports"
# Ids below this are left to exports that were added by other means.
_FIRST_EXPORT = 1000
_EXPORT_IDS = 60000


class ExportKeys(Section):
    filesystem = Name("The CephFS file system", required=True, example="home")
    path = Text("The directory in it", "/")
    pseudo = Text("The path that clients mount; by default /FILESYSTEM")
    clients = Admitted("Who may mount it", "addresses, networks or '*'", required=True)
    access = Choice("Whether clients may write", ("rw", "ro"), "rw")
    root_squash = Boolean("Whether a client's root acts as nobody", True)
    owner = Matching("The directory's owner and group, by number", _OWNER, "UID:GID, in numbers", '"1000:1000"')
    mode = Matching("The directory's permissions", _MODE, "three or four octal digits", '"0775"')


class NfsKeys(Section):
    port = Integer("The port of its servers", 2049, least=1, most=65535)
    pool = Text("The pool for its exports and recovery data", ".nfs")
    namespace = Name("The namespace in that pool; by default the service's id")
    exports = Listed("What it serves", ExportKeys, "an export")
    enable_haproxy_protocol = Boolean("Whether its ingress may tell it each client's address")
    virtual_ip = Text("The address of its ingress")


class Nfs(Service):
    type = scheme = pool_application = "nfs"
    package = "nfs-ganesha-ceph"
    library = "mds_client"
    keys = NfsKeys
    refused: ClassVar = {
        **dict.fromkeys(("enable_nlm", "enable_nfsv3"), False),
        **dict.fromkeys(("monitoring_port", "idmap_conf")),
    }
    cures: ClassVar = {
        "enable_nlm": "remove it: only NFS 4 is served, which has locks of its own",
        "enable_nfsv3": "remove it, and mount with NFS 4",
        "idmap_conf": "remove it, and write /etc/idmapd.conf with a 'file' task",
    }

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = NfsKeys.of(fields)
        exports: dict[int, dict[str, Any]] = {}
        for entry in spec.exports:
            export = _export(entry)
            if (first := exports.setdefault(export["id"], export)) is not export:
                spec.faults.add(entry.at, f"this export clashes with {first['pseudo']}", "give it another 'pseudo'")
        if not is_name(spec.pool.removeprefix(".")):
            spec.fault("pool", f"a pool cannot be named {spec.pool!r}", NAME_CURE)
        store = {"pool": spec.pool, "namespace": spec.namespace or identifier}
        return store | {"port": spec.port, "exports": list(exports.values())} | _of_its_ingress(spec)

    def caps(self, spec: Spec) -> dict[str, str]:
        own = f"allow rw pool={spec.settings['pool']} namespace={spec.settings['namespace']}"
        return {"mon": "allow r", "mds": "allow rw", "osd": f"{own}, allow rw tag cephfs data=*"}

    def parts(self, daemon: Daemon) -> Parts:
        spec = daemon.spec
        conf = f"/etc/ceph/{spec.name}.ganesha.conf"
        start = [f"ExecStart=/usr/bin/ganesha.nfsd -F -L STDERR -N NIV_EVENT -f {conf} -p /run/{spec.name}.pid"]
        return {
            "pool": spec.settings["pool"],
            "namespace": spec.settings["namespace"],
            "files": {conf: _ganesha(daemon), **unit_file(daemon, "exec", start)},
            # The first is made empty and then left to whoever else adds exports.
            "objects": {f"conf-{spec.name}": None, _EXPORTS: _exports(spec)},
        }

    def deployed_parts(self, daemon: Daemon) -> Parts:
        """The `parts`, with the option that lets Ganesha 6 start without CAP_SYS_RESOURCE, as in a container."""
        parts = self.parts(daemon)
        head = "NFS_CORE_PARAM {\n"
        tolerant = f"{head}    Allow_Set_Io_Flusher_Fail = true;\n"
        return parts | {"files": {path: text.replace(head, tolerant) for path, text in parts["files"].items()}}

    def filesystems(self, spec: Spec) -> set[str]:
        """The exported file systems. Ganesha drops an export whose file system it cannot mount when it starts."""
        return {export["filesystem"] for export in spec.settings["exports"]}

    def directories(self, spec: Spec) -> list[Directory]:
        exports = (export for export in spec.settings["exports"] if export.keys() & {"owner", "mode"})
        found = (
            Directory(it["filesystem"], _plain(it["path"]), tuple(it.get("owner", ())), it.get("mode"))
            for it in exports
        )
        return list(dict.fromkeys(found))

    def config_location(self, spec: Spec) -> str:
        return _location(spec)


def _of_its_ingress(spec: NfsKeys) -> dict[str, Any]:
    settings: dict[str, Any] = {"proxy_protocol": True} if spec.enable_haproxy_protocol else {}
    if is_address(address := spec.virtual_ip.partition("/")[0]):
        settings["virtual_ip"] = str(ip_address(address))
    elif address:
        spec.wrong("virtual_ip", "an IP address", "192.0.2.100")
    return settings


def _export(export: ExportKeys) -> dict[str, Any]:
    paths = {"path": export.path, "pseudo": export.pseudo if "pseudo" in export else f"/{export.filesystem}"}
    for key in (key for key, path in paths.items() if not _PATH.fullmatch(path)):
        export.wrong(key, "an absolute path without quotes or backslashes", "/shared")
    return (
        paths
        | _ownership(export)
        | {
            # It is part of every file handle, so it must not depend on the other exports.
            "id": zlib.crc32(paths["pseudo"].encode(errors="replace")) % _EXPORT_IDS,
            "filesystem": export.filesystem,
            "clients": export.clients,
            "access": export.access,
            "root_squash": export.root_squash,
        }
    )


def _ownership(export: ExportKeys) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if _OWNER.fullmatch(owner := export.owner):
        found["owner"] = [int(number) for number in owner.split(":")]
    if _MODE.fullmatch(mode := export.mode):
        found["mode"] = int(mode, 8)
    return found


def _plain(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _location(spec: Spec, name: str = "") -> str:
    """Where an NFS service's configuration is in RADOS."""
    return f"rados://{spec.settings['pool']}/{spec.settings['namespace']}/{name or f'conf-{spec.name}'}"


def _block(name: str, **settings: object) -> str:
    return f"{name} {{\n" + "".join(f"    {key} = {value};\n" for key, value in settings.items()) + "}\n"


def _ganesha(daemon: Daemon) -> str:
    spec = daemon.spec
    bound = {"Bind_Addr": daemon.address} if daemon.address else {}
    bound |= {"HAProxy_Hosts": ", ".join(daemon.proxies)} if daemon.proxies else {}
    user = f'"{spec.name}"'
    pool = spec.settings["pool"]
    namespace = spec.settings["namespace"]
    blocks = (
        _block("NFS_CORE_PARAM", Protocols=4, Enable_NLM="false", Enable_RQUOTA="false", NFS_Port=daemon.port, **bound),
        _block("NFSv4", Delegations="false", RecoveryBackend="rados_ng"),
        # CephFS has a cache of its own, which is coherent between servers.
        _block("MDCACHE", Dir_Chunk=0),
        _block("EXPORT_DEFAULTS", Attr_Expiration_Time=0),
        _block("RADOS_KV", UserId=user, nodeid=f'"{daemon.host}"', pool=f'"{pool}"', namespace=f'"{namespace}"'),
        _block("RADOS_URLS", UserId=user, watch_url=f'"{_location(spec)}"'),
    )
    return "".join(blocks) + f"%url {_location(spec, _EXPORTS)}\n%url {_location(spec)}\n"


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
