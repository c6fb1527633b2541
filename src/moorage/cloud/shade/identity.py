"""Keystone's resources."""

from typing import Any

from moorage.base.errors import refusal
from moorage.base.values import Secret
from moorage.cloud.core.records import Raw
from moorage.cloud.errors import NotFound
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, only, ref
from moorage.cloud.shade.results import Munch

_INTERFACES = ("public", "internal", "admin")
# Keystone's names for the filters of a list of role assignments.
_ASSIGNMENT_QUERY = {
    "role": "role.id",
    "user": "user.id",
    "group": "group.id",
    "project": "scope.project.id",
    "domain": "scope.domain.id",
    "effective": "effective",
    "os-inherit-extension-inherited-to": "scope.OS-INHERIT:inherited_to",
}


def _assignment(raw: Raw) -> Munch:
    parties = {**raw, **raw["scope"]}
    ids = {name: parties[name]["id"] for name in ("user", "group", "project", "domain") if name in parties}
    return Munch(ids, id=raw["role"]["id"])


class Identity(Derived):
    def _existing(self, collection: Any, name_or_id: Any, domain_id: Any = None) -> Any:
        if (found := self._in_domain(collection, name_or_id, domain_id)) is None:
            raise NotFound(f"cloud {self.name} has no {collection._api.noun} '{ref(name_or_id)}'")
        return found

    def _change(self, collection: Any, name_or_id: Any, domain_id: Any, changes: Raw) -> Munch:
        """Without a domain, a name is one in the login's own."""
        wanted = self._existing(collection, name_or_id, domain_id) if domain_id else name_or_id
        return self._update(collection, wanted, changes)

    def create_domain(self, name: str, description: str | None = None, enabled: bool = True) -> Munch:
        return self._create(self.cloud.domains, {}, name=name, description=description, enabled=enabled)

    def list_domains(self, **filters: Any) -> Any:
        return self._search(self.cloud.domains, None, filters.pop("filters", filters))

    def get_domain(self, domain_id: Any = None, name_or_id: Any = None, filters: Any = None) -> Any:
        return self._get(self.cloud.domains, domain_id or name_or_id, filters)

    def update_domain(
        self, domain_id: Any = None, name: str | None = None, description: str | None = None,
        enabled: bool | None = None, name_or_id: Any = None,
    ) -> Munch:  # fmt: skip
        changes = given(name=name, description=description, enabled=enabled)
        return self._update(self.cloud.domains, domain_id or name_or_id, changes)

    def delete_domain(self, domain_id: Any = None, name_or_id: Any = None) -> bool:
        return self._delete(self.cloud.domains, domain_id or name_or_id or "")

    def create_project(
        self, name: str, description: str | None = None, domain_id: str | None = None, enabled: bool = True
    ) -> Munch:
        fields = {"name": name, "description": description, "domain": domain_id, "enabled": enabled}
        return self._create(self.cloud.projects, {}, **fields)

    def update_project(
        self, name_or_id: Any, enabled: bool | None = None, domain_id: str | None = None, **changes: Any
    ) -> Munch:
        changes = only(changes, "name description") | given(enabled=enabled)
        return self._change(self.cloud.projects, name_or_id, domain_id, changes)

    def create_user(
        self, name: str, password: str | None = None, email: str | None = None, default_project: Any = None,
        enabled: bool = True, domain_id: str | None = None, description: str | None = None,
    ) -> Munch:  # fmt: skip
        return self._create(
            self.cloud.users, {}, name=name, password=password, email=email, default_project=ref(default_project),
            enabled=enabled, domain=domain_id, description=description,
        )  # fmt: skip

    def update_user(self, name_or_id: Any, domain_id: str | None = None, **changes: Any) -> Munch:
        changes = only(changes, "name email enabled password description default_project")
        if project := changes.pop("default_project", None):
            changes["default_project_id"] = self.cloud.projects.get(ref(project)).id
        if "password" in changes:
            changes["password"] = Secret(changes["password"])
        return self._change(self.cloud.users, name_or_id, domain_id, changes)

    def create_group(self, name: str, description: str, domain: Any = None) -> Munch:
        return self._create(self.cloud.groups, {}, name=name, description=description, domain=ref(domain))

    def update_group(
        self, name_or_id: Any, name: str | None = None, description: str | None = None, domain_id: str | None = None
    ) -> Munch:
        return self._change(self.cloud.groups, name_or_id, domain_id, given(name=name, description=description))

    def add_user_to_group(self, name_or_id: Any, group_name_or_id: Any) -> None:
        self.cloud.groups.add_user(ref(group_name_or_id), ref(name_or_id))

    def is_user_in_group(self, name_or_id: Any, group_name_or_id: Any) -> bool:
        return self.cloud.groups.remove_user(ref(group_name_or_id), ref(name_or_id), dry_run=True).changed

    def remove_user_from_group(self, name_or_id: Any, group_name_or_id: Any) -> None:
        self.cloud.groups.remove_user(ref(group_name_or_id), ref(name_or_id))

    def create_role(self, name: str, domain_id: str | None = None) -> Munch:
        return self._create(self.cloud.roles, {}, name=name, domain=domain_id)

    def update_role(self, name_or_id: Any, name: str, domain_id: str | None = None) -> Munch:
        return self._change(self.cloud.roles, name_or_id, domain_id, {"name": name})

    def list_role_assignments(self, filters: Raw | None = None) -> list[Munch]:
        asked = only(filters or {}, " ".join(_ASSIGNMENT_QUERY))
        query = {_ASSIGNMENT_QUERY[name]: ref(value) for name, value in asked.items()}
        found = self._read("identity", "/role_assignments", query=query)
        return [_assignment(each) for each in found.role_assignments]

    def grant_role(
        self, name_or_id: Any, user: Any = None, group: Any = None, project: Any = None, domain: Any = None,
        wait: bool = False, timeout: float = 60,
    ) -> bool:  # fmt: skip
        """False if the role was granted already."""
        return self.cloud.grants.ensure(
            timeout=timeout, **self._grant(name_or_id, user, group, project, domain)
        ).changed

    def revoke_role(
        self, name_or_id: Any, user: Any = None, group: Any = None, project: Any = None, domain: Any = None,
        wait: bool = False, timeout: float = 60,
    ) -> bool:  # fmt: skip
        """False if the role was not granted."""
        grant = self.cloud.grants.match(**self._grant(name_or_id, user, group, project, domain))
        return grant is not None and self.cloud.grants.delete(grant, timeout=timeout).changed

    def _grant(self, role: Any, user: Any, group: Any, project: Any, domain: Any) -> Raw:
        """The library's fields. Beside a project, `domain` only says where the names are."""
        cloud = self.cloud
        domain_id = domain and cloud.domains.get(ref(domain)).id
        named = given(user=user, group=group, project=project)
        ids = {f"{noun}_id": self._existing(getattr(cloud, f"{noun}s"), it, domain_id).id for noun, it in named.items()}
        return ids | given(role=ref(role), domain_id=None if project else domain_id)

    def create_service(
        self, name: str, enabled: bool = True, *, type: str | None = None, service_type: str | None = None,
        description: str | None = None,
    ) -> Munch:  # fmt: skip
        fields = {"name": name, "enabled": enabled, "type": type or service_type, "description": description}
        return self._create(self.cloud.services, {}, **fields)

    def update_service(self, name_or_id: Any, service_type: str | None = None, **changes: Any) -> Munch:
        changes = given(type=service_type) | only(changes, "name enabled type description")
        return self._update(self.cloud.services, name_or_id, changes)

    def create_endpoint(
        self, service_name_or_id: Any, url: str | None = None, interface: str | None = None,
        region: str | None = None, enabled: bool = True, **urls: Any,
    ) -> list[Munch]:  # fmt: skip
        """One endpoint for `url`, or one for each of `public_url`, `internal_url` and `admin_url`."""
        urls = only(urls, " ".join(f"{name}_url" for name in _INTERFACES))
        if bool(urls) == bool(url):
            raise refusal("an endpoint needs its URL, once", "give url and interface, or such as public_url")
        wanted = {name.removesuffix("_url"): each for name, each in urls.items()} or {interface or "": url}
        fields = {"service": ref(service_name_or_id), "enabled": enabled}
        # Given as `region`, and not as `region_id`, a region is made if it is missing.
        inside = given(region=region)
        return [self._create(self.cloud.endpoints, inside, interface=at, url=it, **fields) for at, it in wanted.items()]

    def update_endpoint(self, endpoint_id: Any, service_name_or_id: Any = None, **changes: Any) -> Munch:
        changes = only(changes, "enabled url interface region")
        if service_name_or_id:
            changes["service_id"] = self.cloud.services.get(ref(service_name_or_id)).id
        return self._update(self.cloud.endpoints, endpoint_id, changes)
