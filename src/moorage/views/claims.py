"""What only one component on a host can have, such as a VRRP number."""

from itertools import combinations
from typing import Any

from moorage.base.errors import Faults, listing
from moorage.views.model import CLAIMS
from moorage.views.stored import Views


def check_claims(views: Views, faults: Faults) -> None:
    """Of two components that claim the same, the one that is declared later gets the fault."""
    claimants = sorted((it.at, name) for name, it in views.templates.whole().items() if CLAIMS in it.settings)
    for (_, first), (at, second) in combinations(claimants, 2):
        for host in sorted(set(views.members(first)).intersection(views.members(second))):
            own, theirs = (_claims(views, name, host) for name in (second, first))
            if shared := sorted(set(own["each"]) & set(theirs["each"])):
                faults.add(at, f"{second} and {first} both claim {listing(shared)}", str(own["cure"]), host=host)


def _claims(views: Views, component: str, host: str) -> dict[str, Any]:
    """It has none while they are pending or secret."""
    claims = (views.view(component, host) or {}).get(CLAIMS)
    return claims if isinstance(claims, dict) else {"each": ()}
