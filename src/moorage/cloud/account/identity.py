"""Keystone's resources. Their names are unique, so they need no mark to be made only once."""

import builtins
import contextlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from moorage.base.errors import refusal
from moorage.base.values import Secret
from moorage.cloud.core.collection import Collection, Diff, outcome
from moorage.cloud.core.records import Change, R, Raw, Record, Result, secret
from moorage.cloud.core.resource_api import Fields, ResourceApi, one_of, segment
from moorage.cloud.errors import Forbidden, NotFound

# Each implies those after it.
_USUAL_ROLES = ("admin", "manager", "member", "reader")


class Described(Record, frozen=True, kw_only=True):
    description: str = ""


class Domain(Described, frozen=True, kw_only=True):
    enabled: bool = True


class Project(Described, frozen=True, kw_only=True):
    domain_id: str = ""
    parent_id: str | None = None
    enabled: bool = True
    tags: tuple[str, ...] = ()


class User(Described, frozen=True, kw_only=True):
    domain_id: str = ""
    email: str = ""
    default_project_id: str | None = None
    enabled: bool = True


class Group(Described, frozen=True, kw_only=True):
    domain_id: str = ""


class Role(Described, frozen=True, kw_only=True):
    domain_id: str | None = None


class Grant(Record, frozen=True, kw_only=True):
    """A role that a user or a group has on a project or a domain."""

    role_id: str = ""
    user_id: str | None = None
    group_id: str | None = None
    project_id: str | None = None
    domain_id: str | None = None


class Service(Described, frozen=True, kw_only=True):
    type: str = ""
    enabled: bool = True


class Endpoint(Record, frozen=True, kw_only=True):
    service_id: str = ""
    interface: str = ""
    region: str = ""
    url: str = ""
    enabled: bool = True


class ApplicationCredential(Described, frozen=True, kw_only=True):
    """An application credential. `secret` is set only on the record that a create returns."""

    project_id: str | None = None
    roles: tuple[str, ...] = ()
    expires_at: datetime | None = None
    unrestricted: bool = False
    secret: Secret | None = None


def _keystone(record: Any, one: str, **rest: Any) -> ResourceApi[Any]:
    rest = {"update": "PATCH", "free_ids": True, "holds": "service", **rest}
    return ResourceApi(record, one.replace("_", " "), "identity", f"/{one}s", one, f"{one}s", **rest)


def _in_domain(
    record: Any, one: str, editable: str, refs: Mapping[str, str] | None = None, fixed: str = "", **rest: Any
) -> ResourceApi[Any]:
    return _keystone(
        record,
        one,
        refs={"domain": "domains", **(refs or {})},
        fixed=f"domain_id {fixed}",
        editable=f"name description {editable}",
        queries="name domain_id",
        key="name domain_id",
        listed_by="domain_id",
        **rest,
    )


class _Keystone(Collection[R]):
    def _visible(self, records: builtins.list[R]) -> builtins.list[R]:
        return records

    def _is_own(self, record: R) -> bool:
        return True


class _InDomain(_Keystone[R]):
    """Without a `domain`, a name that is written to is one in the login's own domain."""

    def _home(self) -> str | None:
        return self._transport.identity().domain_id or "default"

    def _is_own(self, record: R) -> bool:
        return getattr(record, "domain_id", None) == self._home()

    def _existing(self, key: Fields) -> R | None:
        if "domain_id" not in key:
            return super()._existing(key)
        return self._only(self._matching(key), "like that", own=False)

    def _key(self, wanted: Fields) -> Fields:
        return super()._key(self._with_parents_domain(wanted))

    def _complete(self, wanted: Fields) -> Fields:
        home = {"domain_id": domain} if (domain := self._home()) else {}
        return super()._complete({**home, **self._with_parents_domain(wanted)})

    def _with_parents_domain(self, wanted: Fields) -> Fields:
        if "domain_id" in wanted or not wanted.get("parent_id"):
            return wanted
        return {**wanted, "domain_id": self._cloud._of(Projects).get(wanted["parent_id"]).domain_id}


class Domains(_Keystone[Domain]):
    """A domain takes its projects and users with it, so keystone deletes only one that was disabled first."""

    _declared = _keystone(Domain, "domain", editable="name description enabled", holds="data")

    def _request_removal(self, record: Domain) -> None:
        if record.enabled:
            contents = (self._cloud._of(Projects), self._cloud._of(Users))
            held = [each.name for collection in contents for each in collection.list(domain=record)]
            if held:
                raise refusal(f"domain '{record.name}' still has {held[0]}", "empty it, or disable it to delete it all")
            self._apply(record, {"enabled": Change(True, False)})
        super()._request_removal(record)


class Projects(_InDomain[Project]):
    _declared = _in_domain(Project, "project", "enabled tags", {"parent": "projects"}, "parent_id", holds="data")

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        try:
            return super()._pages(query, path)
        except Forbidden:
            # A member sees the projects that it can log in to.
            return super()._pages({}, "/auth/projects")


class Users(_InDomain[User]):
    """A password cannot be read back, so `ensure` tries to log in with it, and sets it if that fails."""

    _declared = _in_domain(
        User,
        "user",
        "email enabled default_project_id password",
        {"default_project": "projects"},
        inputs={"password": secret},
    )

    def _diff(self, record: User, wanted: Fields) -> Diff:
        diff = dict(super()._diff(record, wanted))
        if "password" in wanted and not (record.enabled and self._transport.accepts(record.id, wanted["password"])):
            diff["password"] = Change(None, wanted["password"])
        return diff

    def set_password(self, ref: str | User, /, password: str | Secret) -> User:
        """Give the user a new password."""
        with self._transport.bounded():
            user = self._owned(ref)
            self._apply(user, {"password": Change(None, secret(password))})
            return user


class Groups(_InDomain[Group]):
    _declared = _in_domain(Group, "group", "")

    def members(self, ref: str | Group, /) -> builtins.list[User]:
        """The users in it."""
        with self._transport.bounded():
            users = self._cloud._of(Users)
            return users._records(users._pages({}, f"{self._item(self.get(ref))}/users"))

    def add_user(self, ref: str | Group, /, user: str | User, *, dry_run: bool = False) -> Result[Group]:
        """Put a user in it, unless the user is there."""
        return self._membership(ref, user, True, dry_run)

    def remove_user(self, ref: str | Group, /, user: str | User, *, dry_run: bool = False) -> Result[Group]:
        """Take a user out of it, if the user is there."""
        return self._membership(ref, user, False, dry_run)

    def _membership(self, ref: str | Group, user: str | User, wanted: bool, dry_run: bool) -> Result[Group]:
        with self._transport.bounded():
            group = self._owned(ref)
            member = self._cloud._of(Users).get(user)
            path = f"{self._item(group)}/users/{segment(member.id)}"
            there = False
            with contextlib.suppress(NotFound):
                there = bool(self._send("HEAD", path))
            if there != wanted and not dry_run:
                self._send("PUT" if wanted else "DELETE", path)
            return outcome(group, {member.name: Change(there, wanted)} if there != wanted else {})


class Roles(_InDomain[Role]):
    _declared = _in_domain(Role, "role", "")

    def _home(self) -> str | None:
        return None


def _grant_path(grant: Mapping[str, Any]) -> str:
    steps = [(name, grant.get(f"{name}_id")) for name in ("project", "domain", "user", "group", "role")]
    return "/".join(f"{name}s/{segment(identifier)}" for name, identifier in steps if identifier)


def _flat(raw: Raw) -> Raw:
    return {
        f"{name}_id": each.get("id") for name, each in {**raw, **raw.get("scope", {})}.items() if isinstance(each, dict)
    }


class Grants(_Keystone[Grant]):
    """A grant has no name. Its id is its path in keystone, and `ensure` or `list` gives the record to delete."""

    _declared = ResourceApi(
        Grant, "grant", "identity", "/role_assignments", "", "role_assignments",
        wire={
            "role_id": "role.id",
            "user_id": "user.id",
            "group_id": "group.id",
            "project_id": "scope.project.id",
            "domain_id": "scope.domain.id",
        },
        derived={
            "id": lambda raw: _grant_path(_flat(raw)),
            "project_id": lambda raw: _flat(raw).get("project_id"),
            "domain_id": lambda raw: _flat(raw).get("domain_id"),
        },
        refs={name: f"{name}s" for name in ("role", "user", "group", "project", "domain")},
        fixed="role_id user_id group_id project_id domain_id",
        required="role_id",
        found_by_name=True,
        key="role_id user_id group_id project_id domain_id",
        queries="role_id user_id group_id project_id domain_id",
        holds="service",
    )  # fmt: skip

    def _key(self, wanted: Fields) -> Fields:
        return super()._key(self._complete(wanted))

    def _complete(self, wanted: Fields) -> Fields:
        for one, other in (("user", "group"), ("project", "domain")):
            if (f"{one}_id" in wanted) == (f"{other}_id" in wanted):
                raise refusal(f"a grant is for either a {one} or a {other}", "give one of them")
        return super()._complete(wanted)

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        # Inherited grants and those on the system have other paths.
        return [raw for raw in super()._pages(query) if raw["scope"].keys() <= {"project", "domain"}]

    def _by_id(self, identifier: str) -> Grant | None:
        steps = identifier.split("/")
        fields = {f"{name[:-1]}_id": value for name, value in zip(steps[::2], steps[1::2], strict=False)}
        if len(fields) != 3 or _grant_path(fields) != identifier:
            return None
        return next(iter(self._matching(fields)), None)

    def _submit(self, wanted: Fields, mark: str) -> Grant:
        self._send("PUT", f"/{_grant_path(wanted)}")
        return Grant(id=_grant_path(wanted), **wanted)

    def _item(self, record: Grant) -> str:
        return f"/{record.id}"


class Services(_Keystone[Service]):
    _declared = _keystone(Service, "service", editable="name type description enabled", required="name type")


class Endpoints(_Keystone[Endpoint]):
    """An endpoint has no name: `ensure` knows it by its service, interface and region."""

    _declared = _keystone(
        Endpoint,
        "endpoint",
        wire={"region": "region_id"},
        refs={"service": "services"},
        canonical={"interface": one_of("public", "internal", "admin")},
        editable="service_id interface region url enabled",
        required="service_id interface url",
        key="service_id interface region",
        queries="service_id interface",
    )


def _roles_match(asked: Sequence[str], held: Sequence[str]) -> bool:
    """Whether the roles held are those asked for, with the roles that they imply.

    Only an administrator may read which those are, so we assume the usual ones.
    """
    if not set(asked) <= set(held):
        return False
    if not asked or not set(asked) <= set(_USUAL_ROLES):
        return True
    return set(held).isdisjoint(_USUAL_ROLES[: min(map(_USUAL_ROLES.index, asked))])


class ApplicationCredentials(_Keystone[ApplicationCredential]):
    """The credentials of the user who is logged in."""

    _declared = _keystone(
        ApplicationCredential,
        "application_credential",
        derived={"roles": lambda raw: [role["name"] for role in raw.get("roles", ())]},
        fixed="name description roles expires_at unrestricted secret",
        free_ids=False,
        secret_without="secret",
    )

    def _send(self, method: str, path: str, **options: Any) -> Any:
        return super()._send(method, f"/users/{self._transport.identity().user_id}{path}", **options)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return {**super()._body(wanted, mark), "roles": [{"name": role} for role in wanted.get("roles", ())]}

    def _post(self, wanted: Fields, mark: str, submit: Any) -> ApplicationCredential:
        # The secret is told once. If that reply was lost, the credential is of no use to anyone.
        if (made := super()._post(wanted, mark, submit)).secret is None:
            self._remove(made, True)
            return super()._post(wanted, mark, submit)
        return made

    def _diff(self, record: ApplicationCredential, wanted: Fields) -> Any:
        # Keystone never shows the secret again, and lets none in once the credential has expired.
        valid = not record.expires_at or record.expires_at.timestamp() > self._transport.now()
        if wanted.get("secret") and valid and not self._transport.accepts_credential(record.id, wanted["secret"]):
            message = f"{self._api.called(record)} has another secret, which cannot be changed"
            raise refusal(message, "delete it first, or use another name")
        implied = {"roles": record.roles} if _roles_match(wanted.get("roles", ()), record.roles) else {}
        return super()._diff(record, {**wanted, **implied, "secret": None})
