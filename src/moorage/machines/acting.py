"""The steps that are taken in clouds. Each looks again before it acts, and says whether it changed anything."""

import secrets
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from moorage.cloud import CloudError, Conflict, Failed, Rejected, marks
from moorage.cloud.declared.data import Wish
from moorage.hosts.calls import Here
from moorage.hosts.here import Failure
from moorage.hosts.keys import key_pair
from moorage.machines import sealed_seed, user_data
from moorage.machines.clouds import connection, is_hidden, login_of, or_elsewhere, refusals
from moorage.machines.model import Place
from moorage.machines.state import FLAVOR, FLOATING, HOST_KEY, SEALED_SEED, Account

if TYPE_CHECKING:
    from moorage.cloud import Cloud

_CONSOLE_LINES = 30


def create_or_pass(here: Here, account: Account, wish: Wish) -> bool:
    """Create what servers need. If the cloud refuses or is down, they go to the next one."""
    # It needs the extra `cloud`, which checking a site does not.
    from moorage.resources.calls import create

    with or_elsewhere(here, account, "", spare=True):
        return create(here, login_of(account), wish)
    return False


def boot(
    here: Here, account: Account, host: str, name: str, fields: dict[str, Any], login: dict[str, Any], spare: bool
) -> bool:
    """Create a server, without waiting for it. The private half of its host key is only in its user data."""
    with or_elsewhere(here, account, host, spare):
        cloud = connection(here, account)
        if any(marks.belongs_to(each.mark, account.owner) for each in cloud.servers.list(name=name)):
            return False
        host_key = key_pair(secrets.token_hex(32))
        metadata = fields["metadata"] | {HOST_KEY: host_key.public}
        if login["seed"]:
            metadata[SEALED_SEED] = sealed_seed.sealed(login["seed"])
        data = user_data.merged(login["given"], host, login["user"], login["authorized"], host_key)
        fields = fields | {"metadata": metadata, "user_data": data}
        cloud.servers.create(name, wait=False, **fields)
        return True
    return False


def volumes_of(place: Place) -> list[dict[str, Any]]:
    return [{"size": volume.size} | ({"type": volume.type} if volume.type else {}) for volume in place.volumes]


def start(here: Here, account: Account, server: str) -> bool:
    return connection(here, account).servers.start(server).changed


def update(here: Here, account: Account, server: str, fields: dict[str, Any], metadata: dict[str, str]) -> bool:
    servers = connection(here, account).servers
    now = servers.update(server, **fields)
    if metadata:
        floating = "yes" if any(each.floating for each in now.addresses) else "no"
        servers.update(server, metadata=metadata | {FLOATING: floating})
    return True


def grow(here: Here, account: Account, volume: str, size: int) -> bool:
    connection(here, account).volumes.update(volume, size=size)
    return True


def resize(here: Here, account: Account, server: str, flavor: str, asked: str) -> bool:
    """Meanwhile the metadata claims no flavor, so that only the cloud's word counts if the run is cut off."""
    servers = connection(here, account).servers
    servers.update(server, metadata={FLAVOR: None})
    changed = servers.resize(server, flavor).changed
    servers.update(server, metadata={FLAVOR: asked})
    return changed


def confirm_resize(here: Here, account: Account, server: str) -> bool:
    servers = connection(here, account).servers
    return servers.resize(server, servers.get(server).flavor).changed


def note(here: Here, account: Account, server: str, metadata: dict[str, str]) -> bool:
    connection(here, account).servers.update(server, metadata=metadata)
    return True


def release(here: Here, server: str) -> bool:
    """Do nothing: the step exists to take its grant. The ledger then tells each component to release the host."""
    return True


def delete(here: Here, account: Account, kind: str, identifier: str) -> bool:
    return bool(getattr(connection(here, account), kind).delete(identifier).changed)


def tidy(here: Here, account: Account, kind: str, identifier: str, mark: str) -> bool:
    """Delete a port, address or volume that was made for a server, unless that server has appeared after all."""
    cloud = connection(here, account)
    if _has_server(cloud, account, mark):
        return False
    try:
        return delete(here, account, kind, identifier)
    except (Conflict, Rejected):
        if _has_server(cloud, account, mark):
            return False
        raise


def _has_server(cloud: "Cloud", account: Account, mark: str) -> bool:
    cloud.forget()
    servers = cloud.servers.list()
    return any(is_hidden(it) or (it.mark and marks.for_parts(account.owner, it.mark) == mark) for it in servers)


def discard(here: Here, account: Account, host: str, server: str, cause: str, spare: bool) -> bool:
    """Delete a server that failed to build. That fails its host, unless there is a `spare` cloud."""
    connection(here, account).servers.delete(server)
    if not spare:
        raise Failed(cause)
    refusals(here, account)[host] = cause
    return True


def give_up(here: Here, account: Account, server: str, cause: str) -> bool:
    """Fail with the end of the server's console log. The server is left as it is, for inspection."""
    log = "(its console log cannot be read)"
    with suppress(CloudError):
        log = connection(here, account).servers.console_log(server, lines=_CONSOLE_LINES)
    raise Failure(cause, log)
