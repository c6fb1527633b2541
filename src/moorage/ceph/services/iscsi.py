"""iSCSI targets for RBD images, on tgt."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import (
    Child,
    Free,
    Integer,
    Section,
    Text,
)
from moorage.ceph.chap import AccountKeys, accounts_of, read_accounts
from moorage.ceph.drives.sizes import as_bytes
from moorage.ceph.model import Spec
from moorage.ceph.reading.clients import Admitted
from moorage.ceph.reading.names import NAME_CURE, Name, is_name
from moorage.ceph.remote.layout import accounts_file
from moorage.ceph.remote.session import PYTHON, bracketed
from moorage.ceph.services.base import Daemon, Parts, Service, unit_file
from moorage.hosts.shipping import source_of

_IQN = re.compile(r"(iqn|eui)\.[a-zA-Z0-9.:_-]{1,219}")


class IscsiKeys(Section):
    port = Integer("The port of its targets", 3260, least=1, most=65535)
    pool = Name("The pool of its images", "rbd")
    iqn = Text("The target's iSCSI name")
    images = Free("RBD images, each with the size to make it with if it is missing")
    initiators = Admitted("Who may connect", "addresses, networks, iSCSI names or '*'", _IQN.fullmatch)
    chap = Child("The account with which initiators must log in", AccountKeys)
    mutual_chap = Child("The account with which the target proves itself to them", AccountKeys)


class Iscsi(Service):
    type = scheme = "iscsi"
    package = "tgt-rbd"
    pool_application = "rbd"
    library = "rbd"
    keys = IscsiKeys
    refused: ClassVar = {
        "api_user": "admin",
        "api_password": "admin",
        "api_port": "5000",
        "api_secure": False,
        **dict.fromkeys(("trusted_ip_list", "ssl_cert", "ssl_key")),
    }
    refusal_cure = "remove it: targets run on tgt, which has no API, and take 'images'"

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = IscsiKeys.of(fields)
        listed = spec.images
        images = {}
        for name in listed.data:
            images[str(name)] = size = as_bytes(str(listed.data[name])) or 0
            if not is_name(str(name)):
                listed.fault(name, f"an image cannot be named {name!r}", NAME_CURE)
            elif size < 1 << 20:
                listed.wrong(name, "the size to make it with, of at least 1M", "100G")
        if images:
            fields.require("initiators", "[192.0.2.0/24]")
        iqn = spec.iqn if "iqn" in spec else f"iqn.2001-07.com.ceph:{identifier.lower().replace('_', '-') or 'target'}"
        if not _IQN.fullmatch(iqn):
            fields.wrong("iqn", "an iSCSI name", "iqn.2030-01.org.example:disks")
        return {
            "pool": spec.pool,
            "port": spec.port,
            "iqn": iqn,
            "images": [[name, size] for name, size in images.items()],
            "initiators": spec.initiators,
            **read_accounts(fields),
        }

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "profile rbd", "osd": f"profile rbd pool={spec.settings['pool']}"}

    def parts(self, daemon: Daemon) -> Parts:
        spec = daemon.spec
        parts = {
            "pool": spec.settings["pool"],
            "namespace": "",
            "files": unit_file(daemon, "notify", _target(daemon, self.luns(spec, daemon.luns))),
            "images": dict(spec.settings["images"]),
        }
        if not (accounts := accounts_of(spec)):
            return parts
        logins = {it.kind: {"user": it.user, "password": daemon.passwords.get(it.kind, "")} for it in accounts}
        path = accounts_file(spec.name)
        return parts | {"files": parts["files"] | {path: json.dumps(logins)}, "private": [path]}

    def deployed_parts(self, daemon: Daemon) -> Parts:
        """The `parts`, with the program that gives tgtd its accounts."""
        parts = self.parts(daemon)
        if accounts_of(daemon.spec):
            parts["files"][_accounts_program(daemon.spec)] = source_of("moorage.ceph.remote.tgt_accounts")
        return parts

    def luns(self, spec: Spec, known: Mapping[str, int]) -> dict[str, int]:
        """Each image's LUN. A new image never reuses one, since an initiator knows a disk by its LUN."""
        new = [image for image, _ in spec.settings["images"] if image not in known]
        return {**known, **{image: lun for lun, image in enumerate(new, max(known.values(), default=0) + 1)}}


def _accounts_program(spec: Spec) -> str:
    return f"/etc/ceph/{spec.name}.accounts.py"


def _target(daemon: Daemon, luns: Mapping[str, int]) -> list[str]:
    spec = daemon.spec
    port = spec.settings["port"]
    pool = spec.settings["pool"]
    control = f"--control-port {port % 32768}"
    everywhere = ["0.0.0.0", "[::]"] if daemon.ipv6 else ["0.0.0.0"]
    addresses = [bracketed(daemon.address)] if daemon.address else everywhere
    portals = ",".join(f"portal={address}:{port}" for address in addresses)
    # Without a cache, several gateways can serve one image.
    storage = f'--bstype rbd --bsopts "conf=/etc/ceph/ceph.conf;id={spec.name}" --backing-store {pool}/'
    commands = [f"--op new --mode target --targetname {spec.settings['iqn']}"]
    for lun, image in sorted((luns[image], image) for image, _ in spec.settings["images"]):
        # tgt's own ids go by the number alone, so an initiator would take two targets' disks for one.
        serial = hashlib.sha256(f"{spec.settings['iqn']} {pool}/{image}".encode()).hexdigest()[:24]
        commands.append(f"--op new --mode logicalunit --lun {lun} {storage}{image}")
        commands.append(f"--op update --mode logicalunit --lun {lun} --params scsi_id={serial},scsi_sn={serial}")
    tgtadm = f"/usr/sbin/tgtadm {control} --lld iscsi --tid 1"
    after = [f"{tgtadm} {command}" for command in commands]
    # The target admits nobody until it has its accounts.
    if accounts_of(spec):
        channel = f"/var/run/tgtd/socket.{port % 32768}"
        after.append(f"{PYTHON} -I {_accounts_program(spec)} {channel} {accounts_file(spec.name)}")
    for initiator in spec.settings["initiators"]:
        kind = "name" if initiator.startswith(("iqn.", "eui.")) else "address"
        after.append(f"{tgtadm} --op bind --mode target --initiator-{kind} {'ALL' if initiator == '*' else initiator}")
    return [
        "Environment=CEPH_ARGS=--rbd-cache=false",
        f"ExecStart=/usr/sbin/tgtd --foreground {control} --iscsi {portals}",
        *(f"ExecStartPost={command}" for command in after),
        # tgtd ignores SIGTERM, and holds nothing that it has acknowledged.
        "KillSignal=SIGKILL",
        "SuccessExitStatus=SIGKILL",
    ]
