"""Finding again what a lost store had made, by the mark that follows from the site's name."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.recovery import Recovered
from moorage.resources.planning.owning import is_markable
from moorage.resources.snapshot import Snapshot, Tenant
from moorage.resources.state import Owned, account_key, resource_key
from moorage.results.recovery import Unrecovered


def recover(snapshot: Snapshot, stored: Collection[str]) -> Recovered:
    """`stored` are the keys that the ledger had before."""
    recovered = Recovered()
    # A store that knows the component knows what is ours in it.
    for tenant in (it for it in snapshot.tenants.values() if it.resources and account_key(it.name) not in stored):
        if tenant.seen:
            _recover(tenant, recovered)
        else:
            cause = tenant.silence or "they could not be looked at"
            cure = "run `moorage recover` again, or list them under 'take_over'"
            recovered.missing.append(Unrecovered(what=f"the resources of {tenant.name} ({cause})", cure=cure))
    return recovered


def _recover(tenant: Tenant, recovered: Recovered) -> None:
    assert tenant.seen
    entries = {}
    unmarked = []
    for address, resource in tenant.resources.items():
        found = tenant.found(address)
        if not found or resource.shape.is_setting:
            continue
        if found.marked:
            entries[resource_key(tenant.name, address)] = Owned(found.id, found.name, settled=True)
        elif not is_markable(address) and not resource.declared.take_over:
            unmarked.append(address)
    if entries:
        account = replace(tenant.account, project=tenant.seen.project, found_region=tenant.seen.region)
        recovered.owns |= msgspec.to_builtins({**entries, account_key(tenant.name): account})
        recovered.found.append(f"the resources of {tenant.name} in cloud {account.key}")
        recovered.used_clouds = True
    if unmarked:
        what = f"whether {tenant.name} made {listing(unmarked)}, which can bear no mark"
        recovered.missing.append(Unrecovered(what=what, cure="they are used; list them under 'take_over' to own them"))
