"""Installs a release of OpenStack into the lab's cache, apart from the machine's own Python."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .places import CACHE, HERE, LabError

_UV = "uv==0.13.15"
_PROGRAMS = {
    "mariadbd": "mariadb-server",
    "rabbitmq-server": "rabbitmq-server",
    "memcached": "memcached",
    "qemu-img": "qemu-utils",
    "ip": "iproute2",
}
_ZED = ["keystone", "nova", "glance", "neutron", "cinder", "placement", "swift", "gunicorn", "pymysql", "memcache"]
_APT = ["apt-get", "-qq", "-y", "-o", "DPkg::Lock::Timeout=600"]


class Release(NamedTuple):
    name: str
    python: Path
    environment: dict[str, str]

    def data(self, service: str, file: str) -> Path:
        """A file that the service ships for /etc."""
        root = CACHE / self.name
        places = (f"etc/{service}", f"tree/etc/{service}", f"tree/usr/share/{service}-common")
        return next(path for place in places if (path := root / place / file).exists())


def run(*command: str | Path, cwd: Path | None = None) -> str:
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=1800)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def programs() -> None:
    missing = [package for program, package in _PROGRAMS.items() if not shutil.which(program)]
    if not missing:
        return
    # The lab starts these itself, in its namespace: apt must not start them for the whole machine.
    policy = Path("/usr/sbin/policy-rc.d")
    ours = not policy.exists()
    if ours:
        policy.write_text("#!/bin/sh\nexit 101\n")
        policy.chmod(0o755)
    try:
        _update_apt()
        run(*_APT, "install", "--no-install-recommends", *missing)
    finally:
        if ours:
            policy.unlink()


def release(name: str) -> Release:
    if name == "current":
        return Release(name, _from_pypi("current", "services.txt") / "bin/python", {})
    root = _once("zed", " ".join(_ZED), _unpack_zed)
    libraries = root / "tree/usr/lib" / sysconfig.get_config_var("MULTIARCH")
    search = ":".join(str(libraries / sub) for sub in ("", "blas", "lapack"))
    return Release(name, root / "bin/python", {"LD_LIBRARY_PATH": search})


def peers() -> Path:
    """An environment with openstacksdk and the `openstack` command, for tests and benchmarks to compare with."""
    return _from_pypi("peers", "peers.txt")


def _once(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    root, digest = CACHE / name, hashlib.sha256(recipe.encode()).hexdigest()
    stamp = root / "installed"
    if not (stamp.exists() and stamp.read_text() == digest):
        shutil.rmtree(root, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        build(root)
        stamp.write_text(digest)
    return root


def _from_pypi(name: str, pins: str) -> Path:
    def build_uv(root: Path) -> None:
        run(sys.executable, "-m", "venv", root)
        run(root / "bin/pip", "install", "--quiet", _UV)

    def build(root: Path) -> None:
        uv = shutil.which("uv") or _once("uv", _UV, build_uv) / "bin/uv"
        run(uv, "venv", "--python", os.path.realpath(sys.executable), root)
        run(uv, "pip", "install", "--python", root, "-r", HERE / "pins" / pins)

    return _once(name, (HERE / "pins" / pins).read_text(), build)


def _update_apt() -> None:
    # One unreachable source fails the update, though the sources that we need may have answered.
    subprocess.run([*_APT, "update"], capture_output=True, timeout=600)


def _unpack_zed(root: Path) -> None:
    """Debian 12's packages, unpacked but not installed: that is quicker, and leaves the machine as it was."""
    if "bookworm" not in Path("/etc/os-release").read_text():
        raise LabError("the zed release is made of Debian 12's packages, and this machine is not Debian 12")
    run("/usr/bin/python3", "-m", "venv", "--without-pip", "--system-site-packages", root)
    debs = root / "debs"
    (debs / "partial").mkdir(parents=True)
    _update_apt()
    fetch = ["-o", f"Dir::Cache::archives={debs}", "install", "--download-only", "--no-install-recommends"]
    run(*_APT, *fetch, *(f"python3-{name}" for name in _ZED))
    run(*_APT, "download", *(f"{name}-common" for name in ("nova", "glance", "neutron", "cinder")), cwd=debs)
    for deb in debs.glob("*.deb"):
        run("dpkg", "-x", deb, root / "tree")
    shutil.rmtree(debs)
    packages = root / "tree/usr/lib/python3/dist-packages"
    site = next(root.glob("lib/python3*/site-packages"))
    (site / "zed.pth").write_text(f"import site; site.addsitedir({str(packages)!r})\n")
