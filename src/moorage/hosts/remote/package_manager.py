"""What every package manager offers, and the data that passes to and from one."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.system import Failure

TIMEOUT = 1800
FETCH_TIMEOUT = 600
PREVIEW_TIMEOUT = 90
_MOST_NAMED = 8


class Package(NamedTuple):
    """One version of a package. Those that were built together have the same `source` and `source_version`."""

    name: str
    version: str
    architecture: str
    source: str
    source_version: str
    complete: bool = True
    """False if its installation was cut off."""


class Wanted(NamedTuple):
    """A package that is asked for. An empty `version` or `architecture` leaves the choice to the manager."""

    name: str
    version: str = ""
    architecture: str = ""

    @classmethod
    def parse(cls, text: str) -> Wanted:
        qualified, _, version = text.partition("=")
        name, _, architecture = qualified.partition(":")
        return cls(name, version, architecture)

    def __str__(self) -> str:
        qualified = ":".join(filter(None, (self.name, self.architecture)))
        return "=".join(filter(None, (qualified, self.version)))


class Request(NamedTuple):
    """Packages to install. One that is named with no version gets the newest.

    With none, it asks for the dependencies that an interrupted installation has left unmet.
    """

    wanted: Sequence[Wanted]
    pin: Package | None = None
    """Whatever else comes from this package's source is taken from the same build."""
    spared_units: Sequence[str] = ()
    """Shell patterns of the systemd units that packages' scripts must not start, stop or restart."""
    make_room: bool = False
    """Whether removing packages is a way to meet it. Even without this, a plan may have removals."""

    def __str__(self) -> str:
        if len(self.wanted) > _MOST_NAMED:
            return f"{listed(self.wanted[:_MOST_NAMED])} and {len(self.wanted) - _MOST_NAMED} more"
        return listed(self.wanted) or "what an interrupted installation lacks"


class Removal(NamedTuple):
    name: str
    on_purpose: bool
    """Whether somebody asked for the package, as against its having come as a dependency."""
    replaced: bool
    """Whether a package that is being installed takes its place."""


class Transaction(NamedTuple):
    """What a request would do."""

    installs: dict[str, str]
    """The version that each new or changed package would have."""
    removals: list[Removal]


class Repository(NamedTuple):
    """A signed source of packages. `key` is armoured OpenPGP text."""

    url: str
    key: str
    suite: str = ""
    component: str = ""


class Offers(NamedTuple):
    packages: list[Package]
    trouble: str
    """What the manager complained of while it fetched its lists."""


class Unsolvable(Failure):
    """The manager finds no way to do what is asked. Nothing was changed."""


class PackageManager:
    """A repository's `label` names its files, and tells it from those that others have set up."""

    name: str
    distributions: tuple[str, ...]
    """The values of `ID` and `ID_LIKE` in os-release for which it is the native manager."""

    def is_usable(self) -> bool:
        """Whether its programs are installed."""
        raise NotImplementedError

    def sort_key(self, version: str) -> Any:
        """Orders versions as the manager does."""
        raise NotImplementedError

    def satisfies(self, package: Package, wanted: Wanted) -> bool:
        raise NotImplementedError

    def installed(self) -> list[Package]:
        raise NotImplementedError

    def unpacked_at(self, names: Sequence[str]) -> dict[str, float]:
        """When each one's files were written, for those that are installed. This is cheap."""
        raise NotImplementedError

    def refresh(self) -> str:
        """Fetch the lists of packages, and return what went wrong."""
        raise NotImplementedError

    def offered(self, names: Sequence[str]) -> list[Package]:
        """Every version of these that the host's repositories have."""
        raise NotImplementedError

    def preview(self, names: Sequence[str], label: str, repository: Repository | None) -> Offers:
        """What would be on offer with this repository set, or removed. Nothing on the host changes."""
        raise NotImplementedError

    def upgrades(self, names: Sequence[str]) -> dict[str, str]:
        """The newer version that each installed package would get, by fresh lists. Nothing on the host changes."""
        raise NotImplementedError

    def held(self) -> list[str]:
        """The names of the packages that are kept at their versions."""
        raise NotImplementedError

    def hold(self, names: Sequence[str], held: bool) -> None:
        raise NotImplementedError

    def repository_files(self, label: str, repository: Repository | None) -> dict[str, bytes | None]:
        """The content of the key's file and then of the source's. `None` is a file that must not exist."""
        raise NotImplementedError

    def source_errors(self) -> str:
        """Why the manager cannot read its sources, if it cannot. Nothing is fetched."""
        raise NotImplementedError

    def repair(self, request: Request) -> None:
        """Clear up after an interrupted installation, as far as that removes no package.

        Those that are `wanted` were being upgraded. Only their newest versions are kept.
        """
        raise NotImplementedError

    def plan(self, request: Request) -> Transaction:
        """Raises `Unsolvable`."""
        raise NotImplementedError

    def apply(self, request: Request, planned: Transaction) -> None:
        raise NotImplementedError

    def preview_patching(self, kept: Sequence[Package]) -> tuple[dict[str, str], dict[str, str]]:
        """What `patch` would install by fresh lists, and what it would with nothing kept. The host does not change."""
        raise NotImplementedError

    def plan_patching(self, kept: Sequence[Package]) -> dict[str, str]:
        """The version that each new or changed package would have after `patch`. Raises `Unsolvable`."""
        raise NotImplementedError

    def patch(self, kept: Sequence[Package]) -> None:
        """Upgrade every package but those that are `kept` or held, and those that would need one of these changed."""
        raise NotImplementedError

    def plan_removal(self, packages: Sequence[Package]) -> list[str]:
        """The names of all that would go, these included. Raises `Unsolvable`."""
        raise NotImplementedError

    def remove(self, packages: Sequence[Package]) -> None:
        raise NotImplementedError

    def has_repository(self, label: str, repository: Repository | None) -> bool:
        """Whether the files are exactly this repository's, or absent if there is none."""
        return all(read_file(path) == content for path, content in self.repository_files(label, repository).items())


def os_release() -> dict[str, str]:
    content = read_file("/etc/os-release") or read_file("/usr/lib/os-release") or b""
    pairs = re.findall(r"^(\w+)=(.*)$", content.decode(errors="replace"), re.MULTILINE)
    return {key: value.strip().strip("\"'") for key, value in pairs}


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))
