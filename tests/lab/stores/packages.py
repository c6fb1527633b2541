"""The servers' programs, from Debian. A package that would start a service is unpacked, not installed."""

import re
import shutil
from pathlib import Path

from tests.lab.apt import install, run, update


def unpack(folder: Path) -> Path:
    """Put PostgreSQL and etcd under a folder, and install the libraries that they and ZooKeeper need."""
    update()
    postgres = next(name for name in _dependencies("postgresql") if re.fullmatch(r"postgresql-\d+", name))
    needed = [name for name in _dependencies(postgres) if name.startswith("lib")]
    needed += ["libzookeeper-java"] + ([] if shutil.which("java") else ["default-jre-headless"])
    install(*needed)
    folder.mkdir()
    run("apt-get", "download", postgres, "etcd-server", cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    return folder


def _dependencies(package: str) -> list[str]:
    return re.findall(r"^ +Depends: (\S+)$", run("apt-cache", "depends", package), re.MULTILINE)
