"""Reaching hosts with the site's own key."""

import shlex
import subprocess
from collections.abc import Callable, Sequence
from functools import cache

from moorage.base.errors import refusal
from moorage.engine.registry import REGISTRY
from moorage.site.showing import known_host
from moorage.site.workspace import Workspace
from moorage.store.revision import Revision
from moorage.views.stored import Views


def seed_in(revision: Revision) -> str:
    return next(filter(None, (each.load().login_seed(revision) for each in REGISTRY)), "")


def seed(workspace: Workspace, revision: Callable[[], Revision]) -> Callable[[], str]:
    """What the key for machines is made from. A revision from before there were any lacks it."""

    @cache
    def stored() -> str:
        return seed_in(workspace.store.revision()) or seed_in(revision())

    return stored


def ssh(workspace: Workspace, name: str, command: Sequence[str]) -> int:
    from moorage.hosts.keys import MachineKeys
    from moorage.hosts.ssh import ssh_to

    head = workspace.committed()
    host = Views.of(head).hosts[known_host(Views.of(head), name)]
    if host.local:
        raise refusal(f"{name} is this machine", "run the command here")
    if not host.address:
        raise refusal(f"{name} has no server yet", "run `moorage apply` first")
    with MachineKeys(seed(workspace, lambda: head)) as keys:
        words = [*ssh_to(host, workspace.path, keys.options(host)), *([shlex.join(command)] if command else [])]
        try:
            return subprocess.call(words)
        except FileNotFoundError:
            raise refusal("ssh is not installed", "install OpenSSH's client") from None
