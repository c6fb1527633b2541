"""Installing what the tests use, from Debian."""

import os
import subprocess
from functools import cache

import pytest


def run(*command, **options) -> str:
    environment = {**os.environ, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, timeout=600, **options
    )
    if result.returncode:
        pytest.fail(f"{command} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout


@cache
def update() -> None:
    # One broken third-party source fails the whole update. What is needed is checked by the steps that follow.
    subprocess.run(["apt-get", "update"], capture_output=True, timeout=300)


def install(*packages: str) -> None:
    update()
    options = ["--yes", "--no-install-recommends", "--no-upgrade", "-o", "DPkg::Lock::Timeout=300"]
    run("apt-get", "install", *options, *packages)
