"""What the names in a link mean, and a record of what it read."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from moorage.base.values import Pending, Secret
from moorage.views.draft import Draft, Key
from moorage.views.language.scope import BROKEN, LinkError, Missing, Scope, Withheld, lookup
from moorage.views.model import RESERVED, SITE, is_public
from moorage.views.records import GROUPS, Record, SparseRecord, facts_of, host_record, no_such, no_value
from moorage.views.references import misused, needs_a_host, template_of
from moorage.views.site_filters.model import FILTERS
from moorage.views.stored import ABSENT, FACTS

HERE, ANYWHERE = "here", "anywhere"
Read = tuple[str, str, str]
"""Where a key was read, and the key. With no setting, it is the component's shape and its hosts."""


class LinkScope(Scope):
    """The scope of one setting's link. `settle` computes another setting, and fails only on a cycle."""

    def __init__(self, draft: Draft, component: str, settle: Callable[[Key], bool]) -> None:
        super().__init__()
        self.host = SITE
        self.reads: set[Read] = set()
        self._draft, self._component, self._settle = draft, component, settle
        self._member_records: dict[str, list[Record]] = {}
        self._secrets = draft.templates[component].secrets

    def read(self, name: str, attribute: str | None) -> Any:
        component = self._component if name == "self" else name
        if component not in RESERVED:
            if attribute is not None:
                return self._setting(component, attribute, self.host, HERE)
            return self.view(component)
        if name == "members" and attribute is not None:
            return self.members(attribute)
        if name == "host" and self.host:
            record = self.host_record(self.host, HERE)
        elif name == "hosts":
            self.reads.add((ANYWHERE, "host", ""))
            record = self._hosts
        elif name == "site":
            self.reads.add((ANYWHERE, "site", ""))
            record = Record("site", ["name"], self._of_the_site, [GROUPS])
        else:
            raise misused(name, self._component)
        return record if attribute is None else lookup(record, attribute)

    def _of_the_site(self, key: str) -> Any:
        if key != GROUPS:
            return self._draft.new.site_name
        self.reads.add((ANYWHERE, "site", GROUPS))
        return self._draft.new.groups

    def filter_code(self) -> Any:
        if FILTERS not in self._draft.templates[self._component].settings:
            return {}
        return self._setting(self._component, FILTERS, self.host, HERE)

    def view(self, component: str) -> Record:
        self.reads.add((HERE, component, ""))
        self._view(component, self.host)
        return self._view_record(component, self.host, HERE)

    def members(self, component: str) -> list[Record]:
        if component == "self":
            component = self._component
        if component not in self._member_records:
            self.reads.add((ANYWHERE, component, ""))
            template_of(component, self._component, self._draft.templates)
            hosts = sorted(self._draft.members(component))
            self._draft.views(component, hosts)
            self._member_records[component] = [self._view_record(component, host, ANYWHERE) for host in hosts]
        return self._member_records[component]

    def host_record(self, host: str, where: str) -> Record:
        def facts() -> Any:
            self.reads.add((where, "host", FACTS))
            return self.open(facts_of(self._draft.new.revision, host))

        self.reads.add((where, "host", ""))
        return host_record(host, self._draft.new.hosts.whole()[host], facts)

    @cached_property
    def _hosts(self) -> Record:
        names = dict.fromkeys(sorted(self._draft.new.hosts))
        return Record("hosts", names, lambda name: self.host_record(name, ANYWHERE))

    def _view_record(self, component: str, host: str, where: str) -> Record:
        settings = self._draft.templates[component].settings

        def fetch(name: str) -> Any:
            return self._setting(component, name, host, where) if name in settings else self.host_record(host, where)

        names = settings if all(map(is_public, settings)) else [*filter(is_public, settings)]
        unlisted = ["host"] if host else []
        if not (optional := self._draft.optional(component)):
            return Record(component, names, fetch, unlisted)

        def has_value(name: str) -> bool:
            return name not in optional or bool(self._setting(component, name, host, where, ask_only=True))

        return SparseRecord(component, names, fetch, has_value, unlisted)

    def _setting(self, component: str, setting: str, host: str, where: str, *, ask_only: bool = False) -> Any:
        """A setting's value, or with `ask_only` whether it has one. Of one that is pending, that is not known yet."""
        self.reads.add((where, component, setting))
        view = self._view(component, host)
        if setting not in view or not (component == self._component or is_public(setting)):
            raise no_such(component, setting, self._draft.templates[component].public())
        if not self._settle((component, setting)):
            raise Withheld(BROKEN)
        value = view[setting]
        if ask_only and type(value) is not Pending:
            return value is not ABSENT
        if value is ABSENT:
            raise no_value(component, setting)
        if self._secrets is not None and component != self._component and type(value) is Secret:
            self._check_allowed(f"{component}.{setting}")
        return self.open(value)

    def _check_allowed(self, key: str) -> None:
        if key not in (self._secrets or ()):
            cure = f"register it with a token that an admin made with --allow-secret {key}"
            raise LinkError(f"{key} is a secret, which the owner of {self._component} may not link to", cure)

    def _view(self, component: str, host: str) -> dict[str, Any]:
        placed = template_of(component, self._component, self._draft.templates).placement
        if placed and not host:
            raise needs_a_host(component, self._component)
        view = self._draft.view(component, host if placed else SITE)
        if view is None:
            cure = f"place it there too, read members('{component}'), or use | default(…)"
            raise Missing(f"{component} is not on the same host", cure)
        return view
