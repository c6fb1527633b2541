"""Ceph's packages: installing them at the cluster's version, and moving a host to another."""

from __future__ import annotations

import hashlib
import os
import re
from typing import Any

from moorage.ceph.remote.layout import guard, require_member
from moorage.ceph.remote.units import OWN_PACKAGES
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file, replace_file
from moorage.hosts.remote.packages import apt, missing
from moorage.hosts.remote.packages import install as install_packages
from moorage.hosts.remote.programs import run

# These would start a server of their own, on the port that ours needs.
_SERVERS = {"nfs-ganesha-ceph": "nfs-ganesha", "tgt-rbd": "tgt"}


def _pinned(version: str) -> list[str]:
    """apt's options for taking this version of Ceph, or else the newest of its release, whatever else is on offer."""
    ranks = ((version, 1001), (f"{version.partition('.')[0]}.*", 990), ("*", -1)) if version else ()
    pins = "".join(f"Package: src:ceph:any\nPin: version {glob}\nPin-Priority: {rank}\n\n" for glob, rank in ranks)
    content = pins.encode() + (read_file("/etc/apt/preferences") or b"")
    # apt may outlive this process, so the file stays until the next boot. Its content names it, so they do not pile up.
    path = f"/run/moorage-apt-pins-{hashlib.sha256(content).hexdigest()[:16]}"
    if read_file(path) != content:
        replace_file(path, content)
    return [f"-oDir::Etc::Preferences={path}"]


def install(context: Context, fsid: str, packages: list[str], version: str) -> bool:
    guard(context, fsid)
    for server in missing([_SERVERS[name] for name in packages if name in _SERVERS]):
        run(["systemctl", "mask", f"{server}.service"])
    return install_packages(packages, _pinned(version))


def _ceph_packages() -> dict[str, tuple[str, str]]:
    """Each one's state and version."""
    listed = run(["dpkg-query", "-W", "-f", "${source:Package} ${Package} ${db:Status-Status} ${Version}\n"]).stdout
    rows = (line.split() for line in listed.splitlines() if line.startswith("ceph "))
    return {row[1]: (row[2], row[3]) for row in rows if row[2] not in ("not-installed", "config-files")}


def package_version() -> dict[str, Any]:
    found = _ceph_packages()
    version = found.get("ceph-common", ("", ""))[1]
    daemons = [found[name] for name in ("ceph-common", *OWN_PACKAGES) if name in found]
    return {"version": version, "half_installed": any(it != ("installed", version) for it in daemons)}


def _on_offer(names: list[str]) -> list[tuple[str, str]]:
    rows = (line.split("|") for line in run(["apt-cache", "madison", *names]).stdout.splitlines())
    return list(
        dict.fromkeys((name.strip(), version.strip()) for name, version, where in rows if "Sources" not in where)
    )


def _moved(version: str) -> list[str]:
    """What to ask apt for. From Ceph 17 on, ceph-volume, which starts some OSDs, has a package of its own."""
    names = list(_ceph_packages()) + (["ceph-volume"] if os.path.exists("/usr/sbin/ceph-volume") else [])
    return [f"{name}={version}" for name, offered in _on_offer(names) if offered == version]


def offers(context: Context) -> dict[str, Any]:
    """The versions that are no older than the one installed, the newest first, each with what stands against it."""
    fetched, current = apt(["update"]), package_version()["version"]
    found = {}
    for _, version in _on_offer(["ceph-common"]):
        if not run(["dpkg", "--compare-versions", version, "ge", current], check=False).status:
            found[version] = _hindrance(version)
    return {"installed": current, "offers": found, "trouble": fetched.stderr.strip() if fetched.status else ""}


def _hindrance(version: str) -> str:
    ran = apt([*_pinned(version), "--simulate", "install", "--no-install-recommends", "--no-remove", *_moved(version)])
    if ran.status:
        return "apt cannot install it: " + " ".join(ran.output.split()[-40:])
    others = set(re.findall(r"^Inst (\S+) \[", ran.stdout, re.MULTILINE)) - set(_ceph_packages())
    return (
        f"it needs newer {', '.join(sorted(others)[:8])}, which are not Ceph's; upgrade those first" if others else ""
    )


def upgrade(context: Context, fsid: str, version: str) -> bool:
    require_member(context, fsid)
    if not _moved(version):
        apt(["update"])
    packages = _moved(version) or [f"ceph-common={version}"]
    # The packages' scripts then start and stop nothing: each daemon is restarted in its turn.
    changed = install_packages(packages, _pinned(version), {"SYSTEMD_OFFLINE": "1"})
    run(["systemctl", "daemon-reload"])
    return changed
