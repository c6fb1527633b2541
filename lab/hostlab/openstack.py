"""What hosts need to become an OpenStack cloud: its packages, in a repository and a layer of their own."""

import hashlib
import shutil
from pathlib import Path

from . import apt, repository, rootfs, tiny_guest
from .layout import CACHE, REPOSITORIES
from .system import say

SYSTEM = "trixie"
REPOSITORY = "openstack"
PACKAGES = (
    *("keystone", "glance-api", "placement-api", "cinder-api", "cinder-scheduler", "cinder-volume"),
    *("nova-api", "nova-conductor", "nova-scheduler", "nova-consoleproxy", "nova-compute-kvm"),
    *("neutron-api", "neutron-periodic-workers", "neutron-ovn-maintenance-worker"),
    *("neutron-ovn-metadata-agent", "ovn-central", "ovn-host", "openvswitch-switch"),
    *("python3-pymysql", "python3-memcache", "python3-rbd", "xorriso"),
    *("mariadb-server", "mariadb-backup", "rabbitmq-server", "memcached", "haproxy", "keepalived"),
    *("socat", "curl", "iputils-arping", "iputils-ping"),
)
FOLDER = CACHE / "openstack"
LAYER = FOLDER / "layer"
GUEST_IMAGE = FOLDER / "guest.raw"


def ensure() -> None:
    """The repository and the guests' image."""
    stamp = FOLDER / "recipe"
    recipe = hashlib.sha256(repr((PACKAGES, repository.PACKAGES, tiny_guest.PACKAGES)).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != recipe:
        say("fetching OpenStack's packages (about a minute, once)")
        discard()
        FOLDER.mkdir(parents=True)
        repository.build(REPOSITORIES / REPOSITORY, SYSTEM, apt.source(SYSTEM), (*PACKAGES, *tiny_guest.PACKAGES))
        stamp.write_text(recipe)
    tiny_guest.ensure(GUEST_IMAGE, REPOSITORIES / REPOSITORY)


def ensure_layer(below: list[Path]) -> None:
    if not LAYER.exists():
        say("installing OpenStack over the root folder (about five minutes, once)")
        rootfs.add_layer(LAYER, below, REPOSITORIES / REPOSITORY, PACKAGES)
        rootfs.disable_units(LAYER)


def discard() -> None:
    for folder in (FOLDER, REPOSITORIES / REPOSITORY):
        shutil.rmtree(folder, ignore_errors=True)
