"""The apt repositories that the hosts install from, one for each system."""

import email.utils
import hashlib
import re
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

from . import apt, network, processes, rootfs
from .layout import CACHE, REPOSITORY_ADDRESS, STATE
from .system import run, wait_for, write_files

_CEPH = (
    *("ceph-base", "ceph-common", "ceph-mds", "ceph-mgr", "ceph-mon", "ceph-osd", "radosgw", "gdisk", "lvm2"),
    *("ceph-fuse", "libiscsi-bin", "libnfs-utils", "s3cmd"),
)
PACKAGES = (
    *_CEPH,
    *("ceph-mgr-dashboard", "nfs-ganesha-ceph", "tgt-rbd", "cryptsetup-bin", "xfsprogs"),
    *("rbd-mirror", "cephfs-mirror", "ceph-prometheus-alerts"),
    *("hello", "dnf", "rpm", "createrepo-c", "gnupg"),
    # The bundled library's, and a client for each.
    *("chrony", "haproxy", "keepalived", "nginx-light", "curl", "iputils-arping"),
    *("postgresql", "mariadb-server", "mariadb-backup", "rabbitmq-server", "amqp-tools"),
    *("memcached", "libmemcached-tools", "prometheus", "prometheus-node-exporter", "prometheus-alertmanager"),
    *("rsync", "socat", "python3-boto3"),
    # All that a root folder has, so that a host of the system before can upgrade to it.
    *("?essential", "apt", *rootfs.PACKAGES),
)
_ONLY_IN = {"trixie": ("promtool",), "forky": ("promtool", "dnf5")}
GROUP = "repository"


def ceph_packages(system: str) -> tuple[str, ...]:
    """What an image with Ceph has installed. In Ceph 16, ceph-volume is part of ceph-osd."""
    return _CEPH if system == "bookworm" else (*_CEPH, "ceph-volume")


def build(folder: Path, system: str, source: str, more: tuple[str, ...] = ()) -> None:
    scratch = folder.with_suffix(".apt")
    shutil.rmtree(scratch, ignore_errors=True)
    options = _private_apt(scratch, source)
    run("apt-get", *options, "update", "--error-on=any", timeout=300, cure=apt.CURE)
    download = ["install", "--yes", "--download-only", "--no-install-recommends"]
    wanted = (*PACKAGES, *_ONLY_IN.get(system, ()), *ceph_packages(system), *more)
    run("apt-get", *options, *download, *wanted, timeout=900, cure=apt.CURE)

    # apt names a download NAME_VERSION_ARCHITECTURE.deb, with the colon of an epoch escaped.
    files = {file.name.split("_")[0]: file for file in scratch.glob("cache/archives/*.deb")}
    versions = [f"{name}={unquote(file.name.split('_')[1])}" for name, file in sorted(files.items())]
    folder.mkdir()
    for name, file in files.items():
        file.rename(folder / f"{name}.deb")
    _write_index(folder, system, run("apt-cache", *options, "show", *versions, timeout=120, cure=apt.CURE))
    shutil.rmtree(scratch)


def download(folder: Path, system: str, packages: tuple[str, ...]) -> None:
    """Put packages that the repository lacks in a new folder, without their dependencies. They are fetched once."""
    kept = CACHE / "extras" / f"{system}-{hashlib.sha256(repr(packages).encode()).hexdigest()[:16]}"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            options = _private_apt(Path(scratch), apt.source(system))
            run("apt-get", *options, "update", "--error-on=any", timeout=300, cure=apt.CURE)
            (fetched := Path(scratch, "fetched")).mkdir()
            run("env", "--chdir", fetched, "apt-get", *options, "download", *packages, timeout=300, cure=apt.CURE)
            fetched.rename(kept)
    shutil.copytree(kept, folder)


def _private_apt(scratch: Path, source: str) -> list[str]:
    """Options for an apt that believes nothing is installed, and so fetches every dependency."""
    write_files(scratch, {"sources.list": source + "\n", "empty": ""})
    for folder in ("lists/partial", "cache/archives/partial", "none"):
        (scratch / folder).mkdir(parents=True)
    settings = {
        "Dir::Etc::sourcelist": scratch / "sources.list",
        "Dir::Etc::sourceparts": scratch / "none",
        "Dir::Etc::preferences": scratch / "empty",
        "Dir::Etc::preferencesparts": scratch / "none",
        "Dir::State": scratch,
        "Dir::State::status": scratch / "empty",
        "Dir::Cache": scratch / "cache",
        "Dir::Cache::pkgcache": "pkgcache.bin",
    }
    return [f"--option={name}={value}" for name, value in settings.items()]


def _write_index(folder: Path, system: str, records: str) -> None:
    """Packages' records, checksums included, pointed at this flat folder."""
    index = re.sub(r"^Filename: .*/([^/_]+)_.*$", r"Filename: \1.deb", records, flags=re.MULTILINE).encode()
    (folder / "Packages").write_bytes(index)
    (folder / "Release").write_text(
        f"Origin: moorage-lab\nCodename: {system}\nDate: {email.utils.formatdate(0, usegmt=True)}\n"
        f"SHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
    )


def serving() -> bool:
    return bool(processes.members(GROUP))


def serve(folder: Path) -> None:
    if serving():
        return
    log = STATE / "repository.log"
    server = [sys.executable, "-I", "-m", "http.server", "--bind", REPOSITORY_ADDRESS, "--directory", str(folder), "80"]
    processes.start(GROUP, ["nsenter", f"--net={network.path(network.SWITCH)}", *server], log)
    wait_for(_answers, 20, "the apt repository", f"See {log}.")


def _answers() -> bool:
    try:
        socket.create_connection((REPOSITORY_ADDRESS, 80), timeout=1).close()
    except OSError:
        return False
    return True
