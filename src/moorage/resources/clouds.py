"""A run's connections to clouds."""

import hashlib
import os
from pathlib import Path
from typing import Any

from msgspec import Struct

import moorage.cloud
from moorage.base.errors import MoorageError
from moorage.cloud.settings import config
from moorage.hosts.calls import Here
from moorage.resources.state import Account

_TIMEOUT = 1800.0
_POLL = 2.0
_CURRENT = "connections whose tokens are current"
_FILES = {"OS_CLIENT_CONFIG_FILE": "clouds", "OS_CLIENT_SECURE_FILE": "secure"}


class Login(Struct, frozen=True):
    account: Account
    settings: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"Login({self.account.key})"


def owner_for(site: str) -> str:
    """The owner in the marks of a new component. It follows from the site's name, so that `recover` knows it."""
    return f"resources-{hashlib.sha256(site.encode()).hexdigest()[:16]}"


def connection(here: Here, login: Login) -> "moorage.cloud.Cloud":
    """Components with the same login share a connection, and so its rate limits."""
    account = login.account
    key = f"resources {account.key} {account.owner} {login.settings}"
    if key not in here.memory:
        name = None if login.settings else account.cloud
        settings = config.load(name, account.region or None, login.settings, environment(here.base))
        settings.name = account.cloud
        made = moorage.cloud.Cloud(settings, account.owner, _TIMEOUT, _POLL, None, None)
        here.memory.setdefault(_CURRENT, set()).add(key)
        here.memory.setdefault(key, here.cleanup.enter_context(made))
    cloud: moorage.cloud.Cloud = here.memory[key]
    if key not in (current := here.memory.setdefault(_CURRENT, set())):
        cloud.forget(login=True)
        current.add(key)
    if account.project:
        _check_place(cloud, account)
    return cloud


def outdate_tokens(here: Here) -> None:
    """Have each connection log in again. A token keeps the catalog and the roles that there were when it was made."""
    here.memory[_CURRENT] = set()


def _check_place(cloud: "moorage.cloud.Cloud", account: Account) -> None:
    """In any other project or region, all of our resources would seem to have vanished."""
    pairs = {"region": (account.found_region, cloud.region or ""), "project": (account.project, cloud.project_id)}
    for what, (was, now) in pairs.items():
        if was != now:
            message = f"the resources are in the {what} '{was}', and cloud {account.cloud} now leads to '{now}'"
            raise MoorageError(f"{message}; correct the login, or give them up with --forget cloud:{account.key}")


def environment(site: Path) -> dict[str, str]:
    """The environment for finding clouds.yaml. The site's directory comes first, as the current one does elsewhere."""
    beside = {
        variable: str(path)
        for variable, stem in _FILES.items()
        for path in (site / f"{stem}.yml", site / f"{stem}.yaml")
        if path.exists()
    }
    return beside | {name: value for name, value in os.environ.items() if value}
