"""Which of Ceph's packages a host should get, and what stands against a transaction. Nothing here touches the host."""

from __future__ import annotations

import re
from typing import Any, Callable, Collection, Iterable, Sequence

from moorage.ceph.remote.package_names import COMMON, FIRST_WITH_VOLUME, SOURCE, VOLUME
from moorage.hosts.remote.package_manager import Package, Transaction, Wanted, listed
from moorage.hosts.remote.system import Failure

SortKey = Callable[[str], Any]


def number_of(version: str) -> tuple[int, ...]:
    """Ceph's own number: (16, 2, 15) of `2:16.2.15+ds-1`. It is empty if the version is."""
    match = re.match(r"v?(?:\d+:)?(\d+(?:\.\d+)*)", version)
    if version and not match:
        raise Failure(f"'{version}' is not a version of Ceph; give one such as 18 or 18.2.7")
    return tuple(map(int, match[1].split("."))) if match else ()


def dotted(number: Iterable[int]) -> str:
    return ".".join(map(str, number))


def numbers_of(packages: Iterable[Package]) -> list[str]:
    """The packages' Ceph versions, the newest first."""
    return [dotted(number) for number in sorted({number_of(it.version) for it in packages}, reverse=True)]


def newest(packages: Iterable[Package], prefix: tuple[int, ...], sort_key: SortKey) -> Package | None:
    """The newest package with this prefix. Ceph's number counts first, since only some sources have an epoch."""
    matching = [it for it in packages if number_of(it.version)[: len(prefix)] == prefix]
    return max(matching, key=lambda it: (number_of(it.version), sort_key(it.version)), default=None)


def common_of(packages: Iterable[Package], sort_key: SortKey) -> Package | None:
    return newest((it for it in packages if it.name == COMMON), (), sort_key)


def existing(names: Iterable[str], common: Package | None) -> list[str]:
    """Those of the names that are packages of their own in this release."""
    too_early = common is not None and number_of(common.version)[0] < FIRST_WITH_VOLUME
    return [name for name in names if not (name == VOLUME and too_early)]


def to_install(installed: Sequence[Package], offered: Sequence[Package], version: str, sort_key: SortKey) -> Package:
    """The ceph-common whose build is to be installed. A host that has one keeps it."""
    asked = number_of(version)
    if current := common_of(installed, sort_key):
        if asked and number_of(current.version)[0] != asked[0]:
            cure = "upgrade or remove its packages first"
            raise Failure(f"the host has Ceph {dotted(number_of(current.version))}, not {asked[0]}; {cure}")
        return current
    commons = [it for it in offered if it.name == COMMON]
    # Ceph's libraries may be there already, for QEMU perhaps.
    builds = {it.source_version for it in installed if it.source == SOURCE}
    fitting = [it for it in commons if it.source_version in builds]
    for candidates, prefix in ((fitting, asked), (commons, asked), (commons, asked[:1])):
        if chosen := newest(candidates, prefix, sort_key):
            return chosen
    raise _not_on_offer(asked[:1], commons)


def to_upgrade(installed: Sequence[Package], offered: Sequence[Package], version: str, sort_key: SortKey) -> Package:
    """The ceph-common whose build is to replace the installed one. It is that one itself, if none is newer."""
    asked = number_of(version)
    commons = [it for it in (*offered, *installed) if it.name == COMMON]
    chosen = newest(commons, asked, sort_key)
    if not chosen:
        raise _not_on_offer(asked, [it for it in offered if it.name == COMMON])
    current = common_of(installed, sort_key)
    if current and number_of(chosen.version) < number_of(current.version):
        has = dotted(number_of(current.version))
        raise Failure(f"the host has Ceph {has}, and cannot go back to {dotted(asked)}; choose {has} or newer")
    return chosen


def _not_on_offer(asked: tuple[int, ...], commons: Sequence[Package]) -> Failure:
    what = f"Ceph {dotted(asked)}".strip()
    has = f", only {listed(numbers_of(commons))}" if commons else ""
    return Failure(f"the host's repositories do not offer {what}{has}; add one that does")


def of_build(names: Iterable[str], offered: Sequence[Package], pin: Package, sort_key: SortKey) -> list[Wanted]:
    """Those of the names that this build has, each with its version. They can differ after a rebuild."""
    build = [it for it in offered if (it.source, it.source_version) == (pin.source, pin.source_version)]
    versions = {it.name: it.version for it in sorted(build, key=lambda it: sort_key(it.version))}
    versions.update((it.name, it.version) for it in build if it.version == pin.version)
    return [Wanted(name, versions[name]) for name in names if name in versions]


def additions(names: Sequence[str], offered: Sequence[Package], pin: Package, sort_key: SortKey) -> list[Wanted]:
    """What to ask for: Ceph's packages from this build, and the others at any version."""
    cephs = {it.name for it in offered if it.source == SOURCE}
    pinned = of_build(names, offered, pin, sort_key)
    if lacking := sorted(cephs.intersection(names) - {it.name for it in pinned}):
        cure = "add a repository that has that version, or upgrade Ceph first"
        raise Failure(f"{listed(lacking)} is not on offer at {pin.version}, the version of {COMMON}; {cure}")
    return [*pinned, *(Wanted(name) for name in names if name not in cephs)]


def moved(planned: Transaction, installed: Iterable[Package]) -> list[Package]:
    """The installed packages that would get another version."""
    return [it for it in installed if planned.installs.get(it.name, it.version) != it.version]


def losses(planned: Transaction, needed: Collection[str], accepted: Collection[str]) -> list[str]:
    """The removals that forbid an upgrade. Those of superseded libraries and the like do not."""
    removals = [it for it in planned.removals if it.name not in accepted]
    return [it.name for it in removals if it.name in needed or (it.on_purpose and not it.replaced)]


def side_effects(planned: Transaction, installed: Sequence[Package]) -> dict[str, list[str]]:
    return {
        "upgraded": sorted({it.name for it in moved(planned, installed) if it.source != SOURCE}),
        "removed": [it.name for it in planned.removals],
    }
