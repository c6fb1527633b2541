"""The `lab` fixture: real hosts, shared by every test of a run. See docs/lab.md."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.ceph.live import Snapshots

ROOT = Path(__file__).resolve().parents[2]
SYSTEM = os.environ.get("MOORAGE_TEST_SYSTEM") or "forky"
"""That of the hosts on which Ceph is tested."""
RELEASE = {"bookworm": 16, "trixie": 18, "forky": 20}[SYSTEM]


class Lab:
    hosts_file = ROOT / ".lab/hosts.yaml"
    ssh_config = ROOT / ".lab/ssh_config"
    special = False
    """The hosts may not be those that a plain `up` gives."""
    commands = 0
    """How often `lab/hosts` has been run, and so may have changed the hosts."""

    def control(self, *args: str, check: bool = True, timeout: float = 1200) -> subprocess.CompletedProcess[str]:
        """Run `lab/hosts`."""
        self.commands += 1
        self.special |= args[0] == "restore" or "--system" in args
        return _run([str(ROOT / "lab/hosts"), *args], check, timeout)

    def fresh(self, *options: str, system: str = SYSTEM, ceph: bool = True) -> None:
        """Untouched hosts, by default with Ceph's packages installed. `options` are those of `lab/hosts up`."""
        self.control("down")
        self.control("up", "--system", system, *(["--ceph"] if ceph else []), *options)

    def make_plain(self) -> None:
        if self.special:
            self.control("down")
            self.control("up")
            self.special = False

    def ssh(self, host: str, command: str, check: bool = True, timeout: float = 60) -> subprocess.CompletedProcess[str]:
        """Run a shell command on a host, as root unless `host` is USER@HOST."""
        return _run(["ssh", "-F", str(self.ssh_config), host, command], check, timeout)


def _run(command: list[str], check: bool, timeout: float) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    if check and result.returncode:
        pytest.fail(f"{command} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result


_LAB = Lab()


@pytest.fixture(scope="session")
def lab() -> Iterator[Lab]:
    try:
        _LAB.control("down")
        _LAB.control("up")
        yield _LAB
    finally:
        _LAB.control("down")
        _LAB.special = False


@pytest.fixture(scope="module", autouse=True)
def plain_hosts_again() -> Iterator[None]:
    """Each file of tests finds the plain hosts, and no cluster that would slow it."""
    yield
    _LAB.make_plain()


@pytest.fixture(scope="session")
def snapshots(lab, tmp_path_factory) -> Iterator[Snapshots]:
    snapshots = Snapshots(lab, tmp_path_factory)
    yield snapshots
    snapshots.forget()
