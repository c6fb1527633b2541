"""The servers' programs, from Debian. A package that would start a service is unpacked, not installed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def run(*command, **options) -> str:
    environment = {**os.environ, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, timeout=600, **options
    )
    if result.returncode:
        pytest.fail(f"{command} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout


def unpack(folder: Path) -> Path:
    """Put PostgreSQL and etcd under a folder, and install the libraries that they and ZooKeeper need."""
    # One broken third-party source fails the whole update. What is needed here is checked by the next steps.
    subprocess.run(["apt-get", "update"], capture_output=True, timeout=300)
    postgres = next(name for name in _dependencies("postgresql") if re.fullmatch(r"postgresql-\d+", name))
    needed = [name for name in _dependencies(postgres) if name.startswith("lib")]
    needed += ["libzookeeper-java"] + ([] if shutil.which("java") else ["default-jre-headless"])
    options = ["--yes", "--no-install-recommends", "--no-upgrade", "-o", "DPkg::Lock::Timeout=300"]
    run("apt-get", "install", *options, *needed)
    folder.mkdir()
    run("apt-get", "download", postgres, "etcd-server", cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    return folder


def _dependencies(package: str) -> list[str]:
    return re.findall(r"^ +Depends: (\S+)$", run("apt-cache", "depends", package), re.MULTILINE)
