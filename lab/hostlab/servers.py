"""Hosts for the cloud lab's servers, whose hypervisor is a fake: what they are made of, and where they are kept."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from cloudlab.places import EXTERNAL
from cloudlab.places import LabError as CloudError

from . import apt, machine, network, processes, rootfs
from .layout import CACHE, MAX_HOSTS, STATE, Host, Image
from .nova import Operator
from .system import LabError, say, write_files

IMAGES = ("debian-12", "debian-12-next")
"""Both are the same root folder. The second is there to change to."""
ROOT = CACHE / Image().system / "server-root"
FOLDER = STATE / "servers"
LOG = STATE / "servers.log"
SLOTS = range(MAX_HOSTS + 1, MAX_HOSTS + 33)
# The project's private network, and the one that a site makes by default.
RANGES = ("10.9.0.0/22", "10.84.0.0/22")

_WATCHER = "servers"
_BUILT = ROOT.with_name("server-root-built")
# With one source of data named, cloud-init asks no metadata address.
_CLOUD_INIT = """\
datasource_list: [NoCloud]
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
locale: false
manage_etc_hosts: localhost
ssh_genkeytypes: [ed25519]
apt: {preserve_sources_list: true}
"""


@dataclass(frozen=True)
class ServerHost(Host):
    id: str
    fixed_ip: str

    @property
    def address(self) -> str:
        return self.fixed_ip

    @property
    def folder(self) -> Path:
        return FOLDER / self.id

    def note(self) -> None:
        """Before anything is made for it, so that all of that can be found again."""
        write_files(FOLDER, {"next": json.dumps([self.number, self.id, self.fixed_ip])})
        (FOLDER / "next").replace(FOLDER / f"{self.id}.json")

    def remove(self) -> None:
        machine.remove(self)
        (FOLDER / f"{self.id}.json").unlink()


def existing() -> dict[str, ServerHost]:
    return {path.stem: ServerHost(*json.loads(path.read_text())) for path in FOLDER.glob("*.json")}


def start() -> None:
    try:
        operator = Operator()
    except (CloudError, OSError) as error:
        raise LabError(f"the cloud lab does not answer ({error}). Run `lab/cloud up`.") from None
    if others := operator.external_ranges() - {EXTERNAL}:
        message = f"the cloud's floating addresses are in {', '.join(others)}, which does not lead into the lab"
        raise LabError(f"{message}. Run `lab/cloud down`, then `lab/cloud up`.")
    _build()
    network.claim(EXTERNAL, floating=True)
    for subnet in RANGES:
        network.claim(subnet)
    operator.offer_images(IMAGES)
    if not processes.members(_WATCHER):
        lab = str(Path(__file__).resolve().parents[1])
        processes.start(_WATCHER, [sys.executable, "-u", "-m", "hostlab.watcher"], LOG, {"PYTHONPATH": lab})


def stop() -> None:
    processes.kill(_WATCHER)
    for host in existing().values():
        host.remove()
    if LOG.exists():
        try:
            Operator().withdraw_images(IMAGES)
        except (CloudError, OSError):
            say("the cloud lab does not answer, so the images stay in it")
        LOG.unlink()


def _build() -> None:
    if not _BUILT.exists():
        say("building a root folder with cloud-init (about a minute, once)")
        if ROOT.exists():
            shutil.rmtree(ROOT)
        system = Image().system
        rootfs.build(ROOT, system, apt.source(system), ("cloud-init",))
        _BUILT.touch()
    write_files(ROOT, {"etc/cloud/cloud.cfg.d/99-lab.cfg": _CLOUD_INIT})
