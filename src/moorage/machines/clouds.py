"""A run's connections to clouds, and what they have refused in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

import moorage.cloud
from moorage.base.errors import MoorageError
from moorage.cloud import QuotaExceeded, TimedOut, Unavailable
from moorage.hosts.calls import Here
from moorage.machines.state import Account
from moorage.resources import clouds, state


def login_of(account: Account) -> clouds.Login:
    """The account as `resources` takes it."""
    known = state.Account(account.cloud, account.region, account.owner)
    return clouds.Login(replace(known, project=account.project, found_region=account.found_region), account.settings)


def connection(here: Here, account: Account) -> "moorage.cloud.Cloud":
    cloud = clouds.connection(here, login_of(replace(account, project="")))
    if account.project:
        # In any other project or region, all of our servers would seem to have vanished.
        pairs = {"region": (account.found_region, cloud.region or ""), "project": (account.project, cloud.project_id)}
        for what, (was, now) in pairs.items():
            if was != now:
                message = (
                    f"the site's machines are in the {what} '{was}', and cloud {account.cloud} now leads to '{now}'"
                )
                raise MoorageError(f"{message}; correct clouds.yaml, or the OS_* variables")
    return cloud


def is_hidden(server: Any) -> bool:
    """Whether the server is in a cell that is down, and may be anyone's."""
    return bool(server.status == "UNKNOWN" and not server.name)


def refusals(here: Here, account: Account) -> dict[str, str]:
    found: dict[str, str] = here.memory.setdefault(f"refusals {account.key}", {})
    return found


@contextmanager
def or_elsewhere(here: Here, account: Account, host: str, spare: bool) -> Iterator[None]:
    """Record a quota refusal or an outage instead of failing, if there is a `spare` cloud for the next plan to use."""
    try:
        yield
    except (QuotaExceeded, Unavailable, TimedOut) as error:
        if not spare:
            raise
        refusals(here, account)[host] = str(error)
