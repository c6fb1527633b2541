"""Reading what apt and dpkg print, and writing the files that they read."""

from __future__ import annotations

import re
from typing import Any, Iterator, Sequence

from moorage.hosts.remote.package_manager import Package, Repository

INSTALLED_FORMAT = "${db:Status-Status} ${Package} ${Version} ${Architecture} ${source:Package} ${source:Version}\n"
_GONE = ("not-installed", "config-files")
_ORDERS = {"<<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">>": (1,)}
_RELATION = re.compile(r"([^\s:(,]+)(?::\w+)?\s*(?:\((<<|<=|=|>=|>>)\s*([^)\s]+)\s*\))?")


def version_key(version: str) -> Any:
    """The order of deb-version(7)."""
    epoch, _, rest = version.partition(":") if ":" in version else ("0", "", version)
    upstream, _, revision = rest.rpartition("-") if "-" in rest else (rest, "", "0")
    return int(epoch), _part_key(upstream), _part_key(revision)


def _part_key(part: str) -> list[tuple[list[int], int]]:
    # The last match is empty, and stands for the end of the text.
    return [([*map(_weight, text), 0], int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", part)]


def _weight(character: str) -> int:
    if character == "~":
        return -1
    return ord(character) if character.isalpha() else ord(character) + 256


def read_installed(listing: str) -> list[Package]:
    packages = []
    for row in map(str.split, listing.splitlines()):
        if len(row) == 6 and row[0] not in _GONE:
            status, name, version, architecture, source, source_version = row
            packages.append(Package(name, version, architecture, source, source_version, status == "installed"))
    return packages


def read_records(shown: str) -> Iterator[dict[str, str]]:
    """The records that `apt-cache show` prints. Only the first line of a field is kept."""
    for paragraph in shown.split("\n\n"):
        record = dict(re.findall(r"^([\w-]+): *(.*)$", paragraph, re.MULTILINE))
        if "Package" in record and "Version" in record:
            yield record


def read_offered(shown: str) -> list[Package]:
    """A version that is only installed has no file to fetch."""
    packages = []
    for record in read_records(shown):
        if "Filename" in record:
            name, version = record["Package"], record["Version"]
            source, _, source_version = record.get("Source", name).partition(" ")
            packages.append(Package(name, version, record["Architecture"], source, source_version[1:-1] or version))
    return list(dict.fromkeys(packages))


def read_simulation(printed: str) -> tuple[dict[str, str], dict[str, str]]:
    """The versions that would be installed, and those that would be removed, by name."""
    installs = dict(re.findall(r"^Inst (\S+) (?:\[\S*\] )?\((\S+)", printed, re.MULTILINE))
    removals = re.findall(r"^(?:Remv|Purg) (\S+)(?: \[(\S*)\])?", printed, re.MULTILINE)
    # To untie a knot, apt may remove a package and install it again.
    return installs, {name: version for name, version in removals if name not in installs}


def replaces(record: dict[str, str], name: str, version: str) -> bool:
    """Whether the package of this record takes the place of that one."""
    bare = name.partition(":")[0]
    if any(other == bare for other, _, _ in _RELATION.findall(record.get("Provides", ""))):
        return True
    relations = _RELATION.findall(record.get("Replaces", ""))
    return any(other == bare and _holds(version, operator, bound) for other, operator, bound in relations)


def _holds(version: str, operator: str, bound: str) -> bool:
    if not operator:
        return True
    ours, theirs = version_key(version), version_key(bound)
    return (ours > theirs) - (ours < theirs) in _ORDERS[operator]


def later_suites(pin: Package, madison: str, policy: str, own_codename: str) -> list[str]:
    """The codenames of other systems that have only newer versions of this package, as forky has beside trixie."""
    codenames = dict(re.findall(r"^ *-?\d+ (.*)\n +release .*\bn=([a-z]+)", policy, re.MULTILINE))
    newer, in_use = set(), {own_codename}
    for line in madison.splitlines():
        _, version, index = map(str.strip, line.split("|", 2))
        if index not in codenames:
            continue
        if version_key(version) > version_key(pin.version):
            newer.add(codenames[index])
        elif version == pin.version:
            in_use.add(codenames[index])
    return sorted(newer - in_use)


def preferences(pin: Package, held_back: Sequence[str]) -> str:
    """Take one build of a source whatever else is on offer, and from the suites `held_back` only what no other has."""
    source = f"src:{pin.source}:any"
    pins = [
        (source, f"version {pin.source_version}", 1001),
        (source, f"version {pin.version}", 1001),
        (source, "version *", -1),
        *(("*", f"release n={codename}*", 99) for codename in held_back),
    ]
    return "".join(f"Package: {names}\nPin: {rule}\nPin-Priority: {priority}\n\n" for names, rule, priority in pins)


def keeping(packages: Sequence[Package]) -> str:
    """Pins that keep these packages at their versions, whatever else is on offer."""
    rules = (
        (f"{it.name}:any", version, priority)
        for it in packages
        for version, priority in ((it.version, 1001), ("*", -1))
    )
    return "".join(f"Package: {name}\nPin: version {rule}\nPin-Priority: {rank}\n\n" for name, rule, rank in rules)


def source_entry(repository: Repository, suite: str, key_path: str) -> str:
    lines = ["Types: deb", f"URIs: {repository.url}", f"Suites: {suite}"]
    # A suite that ends in a slash is a flat repository, which has no components.
    if not suite.endswith("/"):
        lines.append(f"Components: {repository.component or 'main'}")
    lines.append(f"Signed-By: {key_path}")
    return "".join(f"{line}\n" for line in ["# Written by Moorage, which undoes any change.", *lines])


def systemctl_wrapper(spared_units: Sequence[str], path: str) -> str:
    """A `systemctl` for packages' scripts, which run with SYSTEMD_OFFLINE. It lifts that for all but these units."""
    return f"""#!/bin/sh
acts= spared=
for word; do
    case $word in
        start|stop|*restart|*reload|kill|set-property|--now) acts=1 ;;
        {"|".join(spared_units)}) spared=1 ;;
    esac
done
[ "$acts" ] && [ "$spared" ] || unset SYSTEMD_OFFLINE
PATH={path} exec systemctl "$@"
"""
