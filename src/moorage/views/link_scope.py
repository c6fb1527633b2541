"""What the names in a link mean, and a record of what it read."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from moorage.base.errors import suggest
from moorage.base.values import Secret
from moorage.views.draft import Draft, Key
from moorage.views.language.scope import BROKEN, LinkError, Missing, Reference, Scope, Withheld, lookup
from moorage.views.model import RESERVED, SITE, Template, is_public
from moorage.views.records import FACTS, Record, facts_of, host_record, no_such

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
            record = Record("site", ["name"], lambda key: self._draft.new.site_name)
        else:
            raise _misused(name, self._component)
        return record if attribute is None else lookup(record, attribute)

    def view(self, component: str) -> Record:
        self.reads.add((HERE, component, ""))
        self._view(component, self.host)
        return self._view_record(component, self.host, HERE)

    def members(self, component: str) -> list[Record]:
        if component not in self._member_records:
            self.reads.add((ANYWHERE, component, ""))
            _template(self._draft.templates, component)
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
        return Record(component, names, fetch, ["host"] if host else [])

    def _setting(self, component: str, setting: str, host: str, where: str) -> Any:
        self.reads.add((where, component, setting))
        view = self._view(component, host)
        if setting not in view or not (component == self._component or is_public(setting)):
            raise no_such(component, setting, self._draft.templates[component].public())
        if not self._settle((component, setting)):
            raise Withheld(BROKEN)
        if self._secrets is not None and component != self._component and type(view[setting]) is Secret:
            self._check_allowed(f"{component}.{setting}")
        return self.open(view[setting])

    def _check_allowed(self, key: str) -> None:
        if key not in (self._secrets or ()):
            cure = f"register it with a token that an admin made with --allow-secret {key}"
            raise LinkError(f"{key} is a secret, which the owner of {self._component} may not link to", cure)

    def _view(self, component: str, host: str) -> dict[str, Any]:
        placed = _template(self._draft.templates, component).placement
        if placed and not host:
            raise _needs_a_host(component, self._component)
        view = self._draft.view(component, host if placed else SITE)
        if view is None:
            cure = f"place it there too, read members('{component}'), or use | default(…)"
            raise Missing(f"{component} is not on the same host", cure)
        return view


def check_reference(reference: Reference, owner: str, templates: Mapping[str, Template], draft: Draft) -> None:
    """Raise what evaluating a reference would, on any host."""
    name, attribute = owner if reference.name == "self" else reference.name, reference.attribute
    placed = templates[owner].placement
    if name == "members" and attribute is not None:
        _template(templates, attribute)
    elif name == "hosts":
        if attribute is not None and attribute not in draft.new.hosts:
            raise no_such(name, attribute, draft.new.hosts.whole())
    elif name in ("members", "item") or (name == "host" and not placed):
        raise _misused(name, owner)
    elif name not in RESERVED:
        target = _template(templates, name)
        if target.placement and not placed:
            raise _needs_a_host(name, owner)
        if attribute is not None and attribute not in (target.settings if name == owner else target.public()):
            raise no_such(name, attribute, target.public())


def _template(templates: Mapping[str, Template], name: str) -> Template:
    if name not in templates:
        known = [known for known, template in templates.items() if not template.internal]
        # A hyphen is read as a subtraction.
        cut = [each for each in known if "-" in each and name in each.split("-")]
        cure = f"write members('{cut[0]}')[0], or name it with _ for -" if cut else suggest(name, known)
        raise Missing(f"there is no component '{name}'", cure)
    return templates[name]


def _needs_a_host(component: str, owner: str) -> LinkError:
    cure = f"read members('{component}'), or give {owner} a placement"
    return LinkError(f"{component} has a view on each of its hosts, and {owner} is on none", cure)


def _misused(name: str, owner: str) -> LinkError:
    if name == "host":
        return LinkError(f"{owner} has no placement, so there is no 'host'", "use hosts.NAME, or add a placement")
    cure = "write members('COMPONENT')" if name == "members" else "it exists only in a task that has 'each'"
    return Missing(f"'{name}' has no meaning here", cure)
