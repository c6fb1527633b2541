"""Which resources are ours. Only the ledger says so: a mark just tells which one a create has made."""

from msgspec.structs import replace

from moorage.cloud.declared.data import Found, Verdict
from moorage.cloud.declared.shapes import shape_of
from moorage.engine.protocol import StepId, place_of
from moorage.resources.model import collection_of
from moorage.resources.snapshot import Snapshot, Tenant
from moorage.resources.state import Owned, identity


def step_id(tenant: Tenant, name: str) -> StepId:
    return tenant.name, place_of("", tenant.account.key), name


def taking_over(address: str) -> str:
    """The name of the step that takes a resource over."""
    return f"{address} (ownership)"


def of_declared(snapshot: Snapshot, tenant: Tenant, address: str) -> Owned | None:
    """The ledger's entry for a declared resource, now that its cloud has answered. It is None for another's."""
    entry = tenant.owned.get(address)
    if (found := tenant.found(address)) is None:
        return entry
    if not entry or entry.id != found.id:
        entry = _newly_found(snapshot, tenant, address, found)
    if entry is None:
        return None
    is_sound = tenant.finding(address).verdict == Verdict.SAME and not found.busy
    # Until it is as declared, it may still use what it named before.
    needs = {*needed_by(tenant, address), *(() if is_sound else entry.needs)}
    return replace(
        entry,
        id=found.id,
        name=found.name if is_sound else entry.name or found.name,
        key={},
        needs=tuple(sorted(needs)),
        keep=tenant.resources[address].declared.keep,
        settled=entry.settled or is_sound,
        vanished=False,
    )


def _newly_found(snapshot: Snapshot, tenant: Tenant, address: str, found: Found) -> Owned | None:
    if held := snapshot.holder(tenant, collection_of(address), found.id):
        holder, former = held
        # It has a new key, or has moved here from another component.
        return holder.owned[former] if former in holder.unwanted else None
    entry = tenant.owned.get(address)
    failed = step_id(tenant, address) in tenant.context.failed
    if entry and (found.marked or (not entry.id and not failed and not is_markable(address))):
        return Owned()
    taken = tenant.context.done.get(step_id(tenant, taking_over(address)))
    return Owned(taken=True, settled=True) if taken and taken.args["identifier"] == found.id else None


def ordered(tenant: Tenant, address: str) -> Owned:
    """The entry for a resource whose create is about to be asked for."""
    return Owned(
        name=str(tenant.finding(address).key.get("name", "")),
        key=tenant.finding(address).key,
        needs=tuple(sorted(needed_by(tenant, address))),
        keep=tenant.resources[address].declared.keep,
        vanished=has_vanished(tenant, address),
    )


def has_vanished(tenant: Tenant, address: str) -> bool:
    """Whether an absent resource was deleted by someone else."""
    entry = tenant.owned.get(address)
    return bool(entry and (entry.vanished or (entry.settled and step_id(tenant, address) not in tenant.context.done)))


def needed_by(tenant: Tenant, address: str) -> set[str]:
    assert tenant.wanted
    found = ((other, tenant.found(other)) for other in tenant.wanted.needs[address])
    return {identity(collection_of(other), it.id) for other, it in found if it}


def of_unwanted(snapshot: Snapshot, tenant: Tenant, address: str) -> Owned | None:
    """The entry for a resource that is no longer declared. It is None once there is nothing to delete."""
    entry = tenant.owned[address]
    if entry.keep or (entry.id and snapshot.heir(tenant, address)):
        return None
    if not tenant.seen:
        return entry
    remains = tenant.seen.remains[address]
    if entry.id:
        return entry if remains else None
    made = (it for it in remains if it.marked or not is_markable(address))
    first = next((it for it in made if not snapshot.holder(tenant, collection_of(address), it.id)), None)
    return replace(entry, id=first.id, name=first.name, key={}) if first else None


def is_markable(address: str) -> bool:
    return bool(shape_of(collection_of(address)).api.marked_in)
