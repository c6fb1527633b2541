"""Each system's root folder, Ceph layer and repository: built together so that their versions agree, and kept."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import apt, openstack, repository, rootfs
from .layout import CACHE, REPOSITORIES, Image
from .system import say


def layers(image: Image) -> list[Path]:
    """What a host's own layer lies over, the uppermost first."""
    root = CACHE / image.system / "root"
    if not image.ceph:
        return [root]
    return [*[openstack.LAYER] * image.openstack, root.with_name("ceph"), root]


def is_outdated(system: str) -> bool:
    return _stamp(system).exists() and _stamp(system).read_text() != _recipe()


def discard(system: str) -> None:
    """Only for a lab that is down: hosts run on these folders."""
    _stamp(system).unlink(missing_ok=True)
    for folder in (CACHE / system, REPOSITORIES / system):
        if folder.exists():
            shutil.rmtree(folder)
    if system == openstack.SYSTEM:
        openstack.discard()


def ensure(image: Image) -> None:
    system = image.system
    if not _stamp(system).exists():
        _build(system)
    built = CACHE / system / "ceph-built"
    if image.ceph and not built.exists():
        say(f"installing Ceph over the root folder of {system} (about a minute, once)")
        layer, *below = layers(Image(system, ceph=True))
        rootfs.add_layer(layer, below, REPOSITORIES / system, repository.ceph_packages(system))
        built.touch()
    if image.openstack:
        openstack.ensure()
    if image.openstack and image.ceph:
        openstack.ensure_layer(layers(image)[1:])


def _build(system: str) -> None:
    say(f"building the root folder and apt repository of {system} (about a minute, once)")
    source = apt.source(system)
    discard(system)
    (CACHE / system).mkdir(parents=True)
    REPOSITORIES.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        download = pool.submit(repository.build, REPOSITORIES / system, system, source)
        rootfs.build(CACHE / system / "root", system, source)
        download.result()
    _stamp(system).write_text(_recipe())


def _stamp(system: str) -> Path:
    return CACHE / system / "recipe"


def _recipe() -> str:
    """Changes whenever what goes into the cache does."""
    contents = (rootfs.PACKAGES, rootfs.FILES, rootfs.MACHINE_UNITS, rootfs.IDLE_UNITS, repository.PACKAGES)
    return hashlib.sha256(repr(contents).encode()).hexdigest()
