"""SSH keys, and the files in `.lab` that tell people and sites how to reach the hosts."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from .layout import CLIENT_KEY, PUBLISHED, STATE, Host
from .openstack import GUEST_IMAGE
from .system import remove_if_empty, run, write_files

FILES = ("hosts.yaml", "known_hosts", "ssh_config", "guest.yaml", "guest_ssh_config", GUEST_IMAGE.name)
SSH_CONFIG = PUBLISHED / "ssh_config"
# There is one lab on a machine, and it may have been asked for from several checkouts.
CHECKOUTS = STATE / "published"


def make_key(key: Path) -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "moorage-lab", "-f", key)


def public_key(key: Path) -> str:
    return key.with_suffix(".pub").read_text()


def publish(hosts: Sequence[Host]) -> None:
    CHECKOUTS.write_text("".join(f"{folder}\n" for folder in _published()))
    files = {
        "hosts.yaml": "hosts:\n" + "".join(map(_declaration, hosts)),
        "known_hosts": "".join(f"{','.join(_names(host))} {public_key(host.key)}" for host in hosts),
        "ssh_config": _ssh_config(hosts),
    }
    PUBLISHED.mkdir(exist_ok=True)
    for name, text in files.items():
        # A connection may be reading these while a second `up` runs.
        write_files(PUBLISHED, {f"{name}.new": text})
        (PUBLISHED / f"{name}.new").replace(PUBLISHED / name)
    if any(host.image.openstack for host in hosts):
        shutil.copy(GUEST_IMAGE, PUBLISHED)


def withdraw() -> None:
    for folder in _published():
        for name in FILES:
            (folder / name).unlink(missing_ok=True)
            (folder / f"{name}.new").unlink(missing_ok=True)
        remove_if_empty(folder)


def _published() -> set[Path]:
    earlier = CHECKOUTS.read_text().splitlines() if CHECKOUTS.exists() else []
    return {PUBLISHED, *map(Path, earlier)}


def _names(host: Host) -> list[str]:
    return [name for name in (host.name, host.address, host.ipv6_address) if name]


def _declaration(host: Host) -> str:
    ssh = "{user: ops, config: ssh_config}"
    address = f'"{host.ipv6_address}"' if host.ipv6_address else host.address
    return f"  {host.name}: {{address: {address}, labels: [lab], sudo: true, ssh: {ssh}}}\n"


def _ssh_config(hosts: Sequence[Host]) -> str:
    names = "".join(f"Host {host.name}\n    HostName {host.address}\n" for host in hosts)
    every = " ".join(name for host in hosts for name in _names(host))
    return f"{names}\nHost {every}\n{client_settings(PUBLISHED / 'known_hosts')}"


def client_settings(known_hosts: Path) -> str:
    return f"""\
    User root
    IdentityFile "{CLIENT_KEY}"
    IdentitiesOnly yes
    UserKnownHostsFile "{known_hosts}"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
    BatchMode yes
    ConnectTimeout 10
    # The default, post-quantum exchange is most of the cost of a connection.
    KexAlgorithms curve25519-sha256
"""
