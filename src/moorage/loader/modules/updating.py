"""Pinning a site's git repositories anew."""

from collections.abc import Collection
from pathlib import Path

from moorage.base.errors import refusal, suggest
from moorage.base.results import Result
from moorage.loader.loading import load
from moorage.loader.modules.addresses import GIT, GitAddress, read_address
from moorage.loader.modules.lock import LOCK, read_lock, write_lock
from moorage.loader.modules.sources import ModuleSources


class PinChange(Result):
    source: str
    old: str | None
    """The commit that was pinned."""
    new: str | None


def update_pins(site: Path, chosen: Collection[str]) -> list[PinChange]:
    """Pin the chosen repositories, or all, to what their refs name now, and drop the pins that nothing uses."""
    before = read_lock(site)
    known = {name for version in before for name in _names(read_address(f"{version}#file"))}
    for name in chosen:
        if name not in known:
            raise refusal(f"{LOCK} pins no repository '{name}'", suggest(name, known, otherwise="name one of its URLs"))
    sources = ModuleSources(site, updates=lambda address: not chosen or not _names(address).isdisjoint(chosen))
    loaded = load(site, sources=sources)
    # A fault may have hidden a `use`.
    after = before | sources.used if loaded.edit.faults else sources.used
    if after != before:
        write_lock(site, after)
    commits = [{version: pin.commit for version, pin in pins.items()} for pins in (before, after)]
    changed = sorted(version for version in before | after if before.get(version) != after.get(version))
    return [PinChange(source=version, old=commits[0].get(version), new=commits[1].get(version)) for version in changed]


def _names(address: GitAddress) -> set[str]:
    return {address.version, address.version.removeprefix(GIT), address.url, GIT + address.url, address.repository_name}
