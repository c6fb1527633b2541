"""Reading what rpm, dnf 4 and dnf5 print, and writing the files that they read."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

from moorage.hosts.remote.package_manager import Package, Repository, Wanted

INSTALLED_FORMAT = "package %{NAME} %{EPOCHNUM} %{VERSION} %{RELEASE} %{ARCH} %{SOURCERPM}\n"
# dnf5 ends no line by itself.
OFFERED_FORMAT = "package %{name} %{epoch} %{version} %{release} %{arch} %{sourcerpm}\n"
_ARRIVING = ("Installing", "Upgrading", "Downgrading", "Reinstalling")


class Table(NamedTuple):
    """The transaction that dnf shows before it asks."""

    installs: dict[str, str]
    removed: list[str]
    obsoleted: list[str]


def version_key(version: str) -> Any:
    """The order of rpm's `[EPOCH:]VERSION-RELEASE`."""
    epoch, _, rest = version.rpartition(":")
    upstream, _, release = rest.partition("-")
    return int(epoch or 0), _part_key(upstream), _part_key(release)


def _part_key(part: str) -> list[tuple[int, Any]]:
    return [_segment_key(segment) for segment in (*re.findall(r"[0-9]+|[A-Za-z]+|[~^]", part), "")]


def _segment_key(segment: str) -> tuple[int, Any]:
    """A tilde comes before the end of the text, then a caret, letters and numbers."""
    if segment.isdigit():
        return 4, int(segment)
    return {"~": 0, "": 1, "^": 2}.get(segment, 3), segment


def satisfies(package: Package, wanted: Wanted) -> bool:
    """As for dnf, a version may leave out its epoch and its release, and a name may end in `.ARCHITECTURE`."""
    if wanted.name not in (package.name, f"{package.name}.{package.architecture}"):
        return False
    epoch, _, rest = package.version.rpartition(":")
    forms = (rest, rest.partition("-")[0])
    versions = ("", *forms, *(f"{epoch or 0}:{form}" for form in forms))
    return wanted.version in versions and wanted.architecture in ("", package.architecture)


def spec(wanted: Wanted) -> str:
    versioned = "-".join(filter(None, (wanted.name, wanted.version)))
    return ".".join(filter(None, (versioned, wanted.architecture)))


def exact_spec(package: Package) -> str:
    return spec(Wanted(package.name, package.version, package.architecture))


def read_packages(listing: str) -> list[Package]:
    """Plugins print lines of their own. Imported keys and source packages have no source, and are left out."""
    packages = []
    for row in map(str.split, listing.splitlines()):
        if len(row) == 7 and row[0] == "package" and (built := re.fullmatch(r"(.+)-([^-]+-[^-]+)\.\w+\.rpm", row[6])):
            _, name, epoch, version, release, architecture, _ = row
            packages.append(Package(name, _plain(f"{epoch}:{version}-{release}"), architecture, built[1], built[2]))
    return list(dict.fromkeys(packages))


def _plain(version: str) -> str:
    return version[2:] if version.startswith("0:") else version


def read_table(printed: str) -> Table | None:
    """None if dnf did not get as far as a transaction."""
    body, found, _ = printed.partition("\nTransaction Summary")
    if not found:
        return None
    table = Table({}, [], [])
    replaced = []
    for heading, words in _rows(body):
        if words[0] == "replacing":
            # dnf 4 prints NAME.ARCHITECTURE and a version; dnf5 has all its columns.
            replaced.append(words[1].rpartition(".")[0] if len(words) == 3 else words[1])
        elif heading in _ARRIVING:
            table.installs[words[0]] = _plain(words[2])
        elif heading == "Removing":
            table.removed.append(words[0])
    # To dnf5, an upgrade replaces the old version.
    table.obsoleted.extend(name for name in dict.fromkeys(replaced) if name not in table.installs)
    return table


def _rows(body: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's words, with the first word of its heading. dnf 4 continues a long row on lines that are indented."""
    for heading, section in re.findall(r"^([A-Z][a-z]+)[^\n]*:[ ]*\n((?: [^\n]*(?:\n|$))+)", body, re.MULTILINE):
        for row in re.split(r"\n(?= \S| +replacing )", section):
            if len(words := row.split()) >= 3:
                yield heading, words


def read_version_locks(listing: str) -> list[str]:
    """dnf 4 lists a lock as NAME-EPOCH:VERSION-RELEASE.*, and dnf5 as a paragraph."""
    found = re.findall(r"^(?:(\w\S*)-\d+:\S+|Package name: (\S+))$", listing, re.MULTILINE)
    return [old or new for old, new in found]


def skipped_repositories(warnings: str) -> list[str]:
    """But for those that `repo_file` adds in case they exist."""
    names = ", ".join(re.findall(r"^Ignoring repositories: (.*)$", warnings, re.MULTILINE)).split(", ")
    return [name for name in names if name and not name.endswith("-noarch")]


def repo_file(label: str, repository: Repository, key_path: str) -> str:
    sections = [(label, repository.url, 0)]
    # Some repositories, Ceph's own among them, keep what suits every architecture in a folder beside each one's.
    parent, _, last = repository.url.rstrip("/").rpartition("/")
    if last in ("$basearch", "${basearch}"):
        sections.append((f"{label}-noarch", f"{parent}/noarch", 1))
    return "# Written by Moorage, which undoes any change.\n" + "\n".join(
        f"[{name}]\nname={name}\nbaseurl={url}\nenabled=1\nskip_if_unavailable={optional}\n"
        f"gpgcheck=1\ngpgkey=file://{key_path}\n"
        for name, url, optional in sections
    )
