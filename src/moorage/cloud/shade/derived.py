"""`list_NOUNs`, `search_NOUNs`, `get_NOUN`, `get_NOUN_by_id` and `delete_NOUN`, for every collection."""

from collections.abc import Callable, Mapping
from typing import Any

from moorage.base.errors import suggest
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.records import Raw
from moorage.cloud.core.resource_api import plural
from moorage.cloud.errors import Ambiguous
from moorage.cloud.shade.choosing import filtered, is_pattern, named
from moorage.cloud.shade.layer import Layer, check_flags, ref

# Where shade's noun is not our collection's name.
_COLLECTIONS = {"zones": "dns_zones", "machines": "nodes", "nics": "node_ports"}
# What each verb takes by position, and the methods that differ.
_POSITIONS = {
    "list": "filters",
    "search": "name_or_id filters",
    "get": "name_or_id filters",
    "delete": "name_or_id wait timeout",
    "list_servers": "detailed all_projects bare filters",
    "search_servers": "name_or_id filters detailed all_projects bare",
    "get_server": "name_or_id filters detailed bare all_projects",
    "get_server_by_id": "name_or_id detailed bare all_projects",
    "list_flavors": "get_extra",
    "search_flavors": "name_or_id filters get_extra",
    "get_flavor": "name_or_id filters get_extra",
    "get_flavor_by_id": "name_or_id get_extra",
    "list_images": "filter_deleted show_all",
    "delete_image": "name_or_id wait timeout delete_objects",
    "list_volumes": "cache",
    "list_volume_types": "get_extra",
    "search_volume_types": "name_or_id filters get_extra",
    "list_volume_snapshots": "detailed filters",
    "list_volume_backups": "detailed filters",
    "list_containers": "full_listing",
    "delete_floating_ip": "name_or_id retry",
    "list_projects": "domain_id name_or_id filters",
    "search_projects": "name_or_id filters domain_id",
    "get_project": "name_or_id filters domain_id",
    "delete_project": "name_or_id domain_id",
    "get_user_by_id": "name_or_id normalize",
    "search_domains": "filters name_or_id",
    "list_cluster_templates": "detail",
    "search_cluster_templates": "name_or_id filters detail",
    "get_cluster_template": "name_or_id filters detail",
    "get_stack": "name_or_id filters resolve_outputs",
}
_SYNONYMS = {
    **dict.fromkeys(("id", "name", "rule_id", "floating_ip_id", "snapshot_id", "user_id"), "name_or_id"),
    "search_opts": "filters",
}
# These chose between cost and content, which is no longer a choice.
_WITHOUT_EFFECT = (
    "detailed bare get_extra cache detail full_listing normalize resolve_outputs filter_deleted delete_objects"
)
# The filters that only a service can apply, by service.
_QUERIES = {
    "compute": "all_tenants changes-since changes-before flavor host image ip ip6 reservation_id sort_key sort_dir",
    "network": "fixed_ips tags tags-any not-tags not-tags-any sort_key sort_dir",
    "block-storage": "all_tenants",
}


class Derived(Layer):
    def __getattr__(self, name: str) -> Callable[..., Any]:
        if (usual := name.replace("_coe_", "_").replace("baymodel", "cluster_template")) != name:
            alias: Callable[..., Any] = getattr(self, usual)
            return alias
        verb, _, noun = name.partition("_")
        exact = verb == "get" and noun.endswith("_by_id")
        nouns = noun if verb in ("list", "search") else plural(noun.removesuffix("_by_id"))
        if verb not in _POSITIONS or (found := _COLLECTIONS.get(nouns, nouns)) not in COLLECTIONS:
            methods = [each for each in dir(type(self)) if not each.startswith("_")]
            raise AttributeError(f"moorage.cloud.shade has no '{name}'; {suggest(name, methods)}")
        work = self._get_exactly if exact else getattr(self, "_search" if verb == "list" else f"_{verb}")
        positions = _POSITIONS.get(name, _POSITIONS[verb]).split()

        def method(*values: Any, **options: Any) -> Any:
            if len(values) > len(positions):
                raise TypeError(f"{name} takes only {', '.join(positions)} by position")
            return work(getattr(self.cloud, found), **_arguments(dict(zip(positions, values, strict=False)), options))

        return method

    def _search(
        self,
        collection: Any,
        name_or_id: Any = None,
        filters: Any = None,
        *,
        all_projects: bool | None = None,
        domain_id: Any = None,
        show_all: bool = False,
    ) -> Any:
        check_flags(all_projects=all_projects, show_all=show_all)
        api = collection._api
        query, filters = _split(collection, filters)
        query |= api.everyone if all_projects else {}
        query |= {"member_status": "all"} if show_all else {}
        query |= {"domain_id": _domain(domain_id)} if domain_id else {}
        found = self._results(collection, query, own=all_projects is False)
        return filtered(named(found, ref(name_or_id)), filters)

    def _get_exactly(self, collection: Any, name_or_id: Any, filters: Any = None, all_projects: bool = False) -> Any:
        check_flags(all_projects=all_projects)
        found = self._find(collection, name_or_id)
        return found and self._single(collection, filtered([found], filters), name_or_id)

    def _get(self, collection: Any, name_or_id: Any = None, filters: Any = None, **scope: Any) -> Any:
        """A name is first looked for exactly, and in the login's own project."""
        if name_or_id is not None and not any(scope.values()):
            try:
                found = self._get_exactly(collection, name_or_id, filters)
                if found or not (is_pattern(name_or_id) or self._sees_other_projects(collection)):
                    return found
            except Ambiguous:
                if not filters:
                    raise
        return self._single(collection, self._search(collection, name_or_id, filters, **scope), name_or_id)

    def _sees_other_projects(self, collection: Any) -> bool:
        return collection._api.service in ("network", "image") and "admin" in self.cloud._transport.identity().roles

    def _delete(
        self, collection: Any, name_or_id: Any, wait: bool = False, timeout: float | None = None, domain_id: Any = None
    ) -> bool:
        check_flags(wait=wait)
        wanted = self._in_domain(collection, name_or_id, _domain(domain_id)) if domain_id else name_or_id
        if wanted is not None and collection.delete(ref(wanted), wait=wait, timeout=timeout).changed:
            return True
        if is_pattern(name_or_id) and self._search(collection, name_or_id):
            raise TypeError(f"nothing is deleted by a pattern such as '{name_or_id}'; give a name or an id")
        return False


def _arguments(positional: Raw, options: Raw) -> Raw:
    arguments = dict(positional)
    for name, value in options.items():
        if (ours := _SYNONYMS.get(name, name)) in arguments:
            raise TypeError(f"'{name}' is given twice")
        arguments[ours] = value
    check_flags(**{name: arguments.pop(name, None) for name in _WITHOUT_EFFECT.split()})
    # The library has retries of its own.
    arguments.pop("retry", None)
    return arguments


def _domain(domain_id: Any) -> str:
    if not isinstance(domain_id, str):
        raise TypeError(f"'domain_id' must be a domain's id, not {domain_id!r}")
    return domain_id


def _split(collection: Any, filters: Any) -> tuple[Raw, Any]:
    """The query for the service, and the filters that are left to apply here."""
    if not isinstance(filters, Mapping):
        return {}, filters
    api = collection._api
    plain = {key: value for key, value in filters.items() if isinstance(value, str | int)}
    theirs = {key: value for key, value in plain.items() if key in _QUERIES.get(api.service, "").split()}
    # These only shorten the list.
    narrowing = {key: value for key, value in plain.items() if api.service == "network" and key in api.queries.split()}
    left = {key: value for key, value in filters.items() if key not in theirs}
    return collection._query(narrowing) | theirs, left
