"""What a delete needs a grant for, and what it waits for."""

from collections import Counter
from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.cloud.declared.data import Found, Verdict
from moorage.cloud.declared.shapes import shape_of
from moorage.cloud.registry import REGISTRY
from moorage.engine.protocol import Target
from moorage.resources.model import collection_of
from moorage.resources.snapshot import Snapshot, Tenant
from moorage.resources.state import Owned, identity

_USED_BY_MACHINES = ("networks", "subnets", "routers", "security_groups", "images", "volume_types")


def target(tenant: Tenant, address: str, entry: Owned, found: Found | None, *, always: bool = False) -> Target | None:
    """What goes without a grant is only what we made, holds nothing, and is as we left it."""
    api = shape_of(collection_of(address)).api
    name = f"{tenant.name}.{address}"
    what = f"{api.noun} {entry.id} in {tenant.account.key}"
    if api.holds == "data" or entry.taken:
        return Target(name, what, data=True)
    if found and (found.name != entry.name or _takes_others_along(tenant, found)):
        return Target(name, f"{what}, which others have changed", data=True)
    return Target(name, what) if always or api.holds == "service" else None


def _takes_others_along(tenant: Tenant, found: Found) -> bool:
    for part, names in found.takes_along.items():
        ours = (it for address, it in tenant.owned.items() if part not in REGISTRY or collection_of(address) == part)
        if Counter(names) - Counter(it.name for it in ours if not it.keep):
            return True
    return False


def losses(found: Found | None) -> str:
    """As a diff, what goes along with it."""
    along = found.takes_along.items() if found else ()
    return "".join(f"-{part.replace('_', ' ')}: {name}\n" for part, names in along for name in names)


def awaited(snapshot: Snapshot, tenant: Tenant, address: str) -> str:
    """What the delete of a resource that is no longer declared waits for."""
    entry = tenant.owned[address]
    if users := [f"{holder.name}.{other}" for holder, other in _users(snapshot, tenant, address)]:
        return f"{listing(users, 3)} to let go of it"
    if claimants := list(_claimants(snapshot, collection_of(address), entry.name)):
        return f"a look at {listing(claimants, 3)}, which may be the same"
    leaving = tenant.context.presence.leaving
    if leaving and collection_of(address) in _USED_BY_MACHINES:
        return f"the servers of {listing(sorted(leaving), 3)} to go"
    return ""


def awaited_by_replacement(snapshot: Snapshot, tenant: Tenant, address: str) -> str:
    """Those of its users that stay can be changed only once the new one is there."""
    going = [
        f"{holder.name}.{other}"
        for holder, other in _users(snapshot, tenant, address)
        if other in holder.unwanted or (holder.seen and holder.finding(other).verdict == Verdict.NEEDS_NEW)
    ]
    return f"{listing(going, 3)} to go" if going else ""


def _users(snapshot: Snapshot, tenant: Tenant, address: str) -> list[tuple[Tenant, str]]:
    users = snapshot.users.get(identity(collection_of(address), tenant.owned[address].id), [])
    return [(holder, other) for holder, other in users if holder.is_beside(tenant)]


def _claimants(snapshot: Snapshot, collection: str, name: str) -> Iterator[str]:
    """The declared resources of that name that have not been looked for yet. It may have moved to one of them."""
    for tenant in snapshot.tenants.values():
        address = tenant.wanted.address_named(collection, name) if tenant.wanted and name else None
        if not address or address in tenant.owned:
            continue
        if not tenant.seen or tenant.finding(address).verdict in (Verdict.UNDECIDED, Verdict.REFUSED):
            yield f"{tenant.name}.{address}"
