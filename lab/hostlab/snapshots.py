"""Copies of all the hosts' files and disks, to start from again."""

import re
import shutil
from pathlib import Path

from . import loops, machine, processes
from .layout import ALL_HOSTS, CLIENT_KEY, SNAPSHOTS, STATE, Host, existing_hosts
from .system import LabError, run


def folder_of(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise LabError(f"a snapshot cannot be named {name!r}. Use letters, digits, '_', '.' and '-'.")
    return SNAPSHOTS / name


def find(name: str) -> Path:
    if not folder_of(name).is_dir():
        saved = ", ".join(sorted(path.name for path in SNAPSHOTS.glob("[!.]*"))) or "none"
        raise LabError(f"there is no snapshot {name}. Saved: {saved}.")
    return folder_of(name)


def save(name: str) -> None:
    """The hosts stand still meanwhile, so the copies are what a power cut at this moment would leave."""
    folder, draft = folder_of(name), SNAPSHOTS / ".draft"
    hosts = existing_hosts()
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True, mode=0o700)
    with processes.frozen([host.name for host in hosts]):
        for host in hosts:
            machine.flush(host)
        _copy([CLIENT_KEY, CLIENT_KEY.with_suffix(".pub"), *(host.folder for host in hosts)], draft)
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def restore(folder: Path) -> list[Host]:
    """Into a lab that has no hosts. They are left off."""
    _copy(sorted(folder.iterdir()), STATE)
    hosts = [host for host in ALL_HOSTS if (folder / host.name).exists()]
    for host in hosts:
        for loop in (*host.disks(), host.layer):
            loops.attach(loop)
    return hosts


def _copy(sources: list[Path], folder: Path) -> None:
    run("cp", "--archive", "--sparse=always", *sources, folder, timeout=600)
