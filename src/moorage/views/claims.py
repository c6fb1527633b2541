"""What only one component on a host can have, such as a VRRP number."""

from itertools import combinations
from typing import Any

from moorage.base.errors import Faults, listing
from moorage.views.model import CLAIMS
from moorage.views.places import site_place
from moorage.views.stored import Views


def check_claims(views: Views, faults: Faults) -> None:
    """Of two components that claim the same, the one that is declared later gets the fault."""
    templates = views.templates.whole()
    claimants = sorted(
        (site_place(it.at, name, templates), name) for name, it in templates.items() if CLAIMS in it.settings
    )
    for (other, first), (at, second) in combinations(claimants, 2):
        for host in sorted(set(views.members(first)).intersection(views.members(second))):
            own, theirs = (_claims(views, name, host) for name in (second, first))
            if shared := sorted(set(own["each"]) & set(theirs["each"])):
                message = f"{second} and {first} at {other} both claim {listing(shared)}"
                faults.add(at, message, str(own["cure"]), host=host)


def _claims(views: Views, component: str, host: str) -> dict[str, Any]:
    """It has none while they are pending or secret."""
    claims = (views.view(component, host) or {}).get(CLAIMS)
    return claims if isinstance(claims, dict) else {"each": ()}
