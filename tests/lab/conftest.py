"""The `lab` fixture: real hosts, shared by every test of a run. See docs/lab.md."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Lab:
    hosts_file = ROOT / ".lab/hosts.yaml"
    ssh_config = ROOT / ".lab/ssh_config"

    def control(self, *args: str, check: bool = True, timeout: float = 1200) -> subprocess.CompletedProcess[str]:
        """Run `lab/hosts`."""
        return _run([str(ROOT / "lab/hosts"), *args], check, timeout)

    def ssh(self, host: str, command: str, check: bool = True, timeout: float = 60) -> subprocess.CompletedProcess[str]:
        """Run a shell command on a host, as root unless `host` is USER@HOST."""
        return _run(["ssh", "-F", str(self.ssh_config), host, command], check, timeout)


def _run(command: list[str], check: bool, timeout: float) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    if check and result.returncode:
        pytest.fail(f"{command} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result


@pytest.fixture(scope="session")
def lab() -> Iterator[Lab]:
    lab = Lab()
    try:
        lab.control("up")
        yield lab
    finally:
        lab.control("down")
