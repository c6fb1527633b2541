"""What networking's resources share: how neutron's are declared and asked for, and when nova stands in for it."""

from collections.abc import Sequence
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw
from moorage.cloud.core.resource_api import ResourceApi

# The last microversion at which nova stands in for neutron.
NOVA_PROXY = (2, 35)
_MOST_IDS_IN_A_QUERY = 40


def neutron(record: Any, noun: str, one: str, **rest: Any) -> ResourceApi[Any]:
    rest["refs"] = {"project": "projects", **rest.get("refs", {})}
    rest["fixed"] = f"project_id {rest.get('fixed', '')}"
    rest["queries"] = f"project_id {rest.get('queries', 'name')}"
    rest["quotas"] = {f"network.{one}": "", **rest.get("quotas", {})}
    if "tags" in record.__struct_fields__:
        rest["derived"] = {"tags": lambda raw: sorted(raw.get("tags") or ()), **rest.get("derived", {})}
        rest |= {key: f"{rest.get(key, '')} tags" for key in ("editable", "later", "lists")}
    usual: dict[str, Any] = {"path": f"/{one.replace('_', '-')}s", "many": f"{one}s", "marked_in": "description"}
    return ResourceApi(record, noun, "network", one=one, **(usual | rest))


def narrowed(field: str, values: Sequence[str]) -> Raw:
    """A query for a few values. Many would overflow the URL, so then everything is asked for."""
    return {field: sorted(set(values))} if len(values) <= _MOST_IDS_IN_A_QUERY else {}


def source(collection: Collection[Any], setting: str) -> str:
    """Who offers floating IPs or security groups here: `neutron`, `nova` or `none`."""
    chosen = collection._transport.config.choice(setting)
    if chosen in ("nova", "none"):
        return chosen
    return "neutron" if collection._transport.offers("network") else "nova"
