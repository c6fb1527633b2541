"""What Ansible's variables mean on each host of a revision."""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import UNSET

from moorage.base.errors import suggest
from moorage.base.host import LOOPBACK, Host
from moorage.base.values import Pending, Secret, same
from moorage.engine.facts import ANSIBLE_FACTS, ANSIBLES, OF_ALL_HOSTS, WITH_NAMES
from moorage.tasks.dialect import names
from moorage.tasks.dialect.keys import with_keys_as_meant
from moorage.views.groups import ALL
from moorage.views.language.scope import LinkError
from moorage.views.linklike import TWO_MEANINGS, holds_jinja
from moorage.views.model import SITE, Setting, is_public
from moorage.views.stored import ABSENT, FACTS, Views, outputs

_OF_EVERY_SYSTEM = re.compile(
    "distribution(_major_version|_version|_release)?|os_family|pkg_mgr|service_mgr|interfaces|default_ipv[46]"
)
_OF_AN_INTERFACE = re.compile(
    "features|speed|module|pciid|promisc|timestamping|hw_timestamp_filters|phc_index|interfaces|id|stp|slaves|mode"
    "|miimon|lacp_rate|primary|all_slaves_active|perm_macaddress"
)


_CURES: dict[tuple[Any, ...], str] = {
    ("item",): "give the task an 'each'",
    ("host",): "write inventory_hostname, ansible_host or a fact, as in Ansible",
}


class Variables(NamedTuple):
    """A mapping whose values are fetched singly. One may be a `Secret`, a `Pending`, `ABSENT`, or more `Variables`."""

    fetch: Callable[[Any], Any]
    names: Callable[[], Iterable[str]]


class Inventory:
    """The site as one component's templates see it."""

    def __init__(self, views: Views, component: str) -> None:
        self.token = uuid.uuid4().hex
        """Names it to the process that renders, which keeps what it was told of other hosts."""
        self.views = views
        self.component = component
        self._hosts = views.hosts.whole()
        self._order = views.host_order
        self._groups = views.groups
        self._values: dict[tuple[str, str, int], Any] = {}
        self._facts = outputs(views.revision, FACTS)
        self._holders = [name for name in dict.fromkeys((component, names.VARS)) if name in views.templates]
        self._gathering = [name for name in views.templates[component].settings if name.startswith(ANSIBLE_FACTS)]

    def is_like(self, other: "Inventory") -> bool:
        """Whether every host has the same variables in both."""
        return same(self._everything, other._everything)

    @cached_property
    def _everything(self) -> list[Any]:
        self.views.rows(self._hosts)
        per_host = [[name, self._hosts[name], self._facts.get(name), *self.views_on(name)] for name in self._order]
        settings = [self.views.templates[name].settings for name in self._holders]
        meanings = [
            {name: [it.integer_keys, it.typed_keys, it.markup] for name, it in each.items()} for each in settings
        ]
        return [self._gathering, list(self._groups), self._groups, self._members, meanings, per_host]

    def views_on(self, host: str) -> list[Any]:
        """The component's view there, and that of the inventory's variables. Either may be None."""
        templates = self.views.templates
        return [self.views.view(name, host if templates[name].placement else SITE) for name in self._holders]

    def variables(self, host: str, extra: dict[str, Any]) -> Variables:
        """What a template sees. `extra` holds what only its task knows, such as `item`."""
        own = self._of_host(host, in_hostvars=False)
        view = self.views.view(self.component, host) or {}

        def fetch(name: str) -> Any:
            if name in extra:
                return extra[name]
            if name not in names.OF_THE_INVENTORY:
                is_own = name in view and name[0] != "_"
                value = self._value(self.component, name, view[name]) if is_own else own.fetch(name)
                return self._of_the_play(name) if value is ABSENT else value
            if name == "hostvars":
                return Variables(self._hostvars, lambda: self._order)
            if name == names.VARS:
                return everything
            return self._members if name in names.PLAY_HOSTS else own.fetch(name)

        everything = Variables(fetch, lambda: [*own.names(), *extra])
        return everything

    def _of_the_play(self, name: str) -> Any:
        return self.component if name in names.OF_THE_ROLE else names.CONSTANTS.get(name, ABSENT)

    def _hostvars(self, host: Any) -> Any:
        return self._of_host(host, in_hostvars=True) if host in self._hosts else ABSENT

    def _of_host(self, host: str, *, in_hostvars: bool) -> Variables:
        views = {holder: view for holder, view in zip(self._holders, self.views_on(host), strict=True) if view}

        def setting(name: str) -> Any:
            name = names.setting_for(name)
            for holder, view in views.items():
                if view.get(name, ABSENT) is not ABSENT:
                    return self._value(holder, name, view[name])
            return ABSENT

        def fetch(name: Any) -> Any:
            if not isinstance(name, str):
                return ABSENT
            if name in names.OF_THE_INVENTORY:
                return self._of_the_inventory(host, name)
            if (value := setting(name)) is not ABSENT:
                return value
            if name == "ansible_facts":
                return Variables(fact, lambda: _not_whole("ansible_facts"))
            if names.may_be_a_fact(name):
                return self._fact(host, name.removeprefix(names.FACT_PREFIX), in_hostvars)
            if error := names.refused_variable(name):
                raise error
            return _of_the_connection(host, self._hosts[host], name)

        def fact(name: Any) -> Any:
            # A setting stands in for a fact in both of its spellings.
            value = setting(f"{names.FACT_PREFIX}{name}")
            return self._fact(host, str(name), in_hostvars) if value is ABSENT else value

        def listed() -> list[str]:
            settings = dict.fromkeys(name for view in views.values() for name in view if is_public(name))
            return [*settings, "inventory_hostname", "inventory_hostname_short", "group_names", "ansible_host"]

        return Variables(fetch, listed)

    def _of_the_inventory(self, host: str, name: str) -> Any:
        if name == "inventory_hostname":
            return host
        if name == "inventory_hostname_short":
            return host if re.fullmatch("[0-9.]+", host) else host.partition(".")[0]
        if name == "group_names":
            return sorted(set(self._hosts[host].labels) - {"all"}) or ["ungrouped"]
        return self._groups if name == "groups" else ABSENT

    def _fact(self, host: str, name: str, in_hostvars: bool) -> Any:
        if error := names.refused_fact(name):
            raise error
        needed = [OF_ALL_HOSTS if in_hostvars else "", WITH_NAMES if name in ("fqdn", "domain") else ""]
        if not any(all(part in setting for part in needed) for setting in self._gathering):
            message = f"ansible_{name} was not gathered, as the template reads it by a computed name"
            raise LinkError(message, f"let the template hold the text 'ansible_{name}'")
        facts = (self._facts.get(host) or {}).get(ANSIBLES)
        if facts is None or (needed[1] and "fqdn" not in facts):
            return Pending(f"facts of {host}")
        if name not in facts and _OF_EVERY_SYSTEM.fullmatch(name):
            raise names.not_gathered(name)
        value = facts.get(name, ABSENT)
        return _interface(name, value) if isinstance(value, dict) and "device" in value else value

    @cached_property
    def _members(self) -> list[str]:
        """In the order that Ansible gives a play whose `hosts` says what the placement says."""
        members = set(self.views.members(self.component))
        placement = self.views.templates[self.component].placement
        if placement and placement.hosts:
            order = list(dict.fromkeys(placement.hosts))
        elif placement and (placement.label or placement.pattern == "*"):
            order = self._groups.get(placement.label or ALL, [])
        else:
            order = []
        return [name for name in dict.fromkeys((*order, *self._order)) if name in members]

    def _value(self, holder: str, name: str, value: Any) -> Any:
        if type(value) not in (str, dict, list, Secret) or not is_public(name):
            return value
        if (key := (holder, name, id(value))) not in self._values:
            setting = self.views.templates[holder].settings[name]
            if _is_pasted(setting, value):
                cure = "to compute it, write 'default_link' or 'link'; to keep it, give the setting 'literal: true'"
                raise LinkError(f"{holder}.{name} {TWO_MEANINGS}", cure)
            self._values[key] = with_keys_as_meant(f"{holder}.{name}", value, setting)
        return self._values[key]

    def cure_for(self, path: tuple[Any, ...]) -> str:
        """What to do about a variable, or a key of `hostvars`, that has no value."""
        name = str(path[-1])
        if path[0] == "hostvars" and len(path) == 2:
            return suggest(name, self._hosts)
        settings = [each for holder in self._holders for each in self.views.templates[holder].public()]
        name = names.setting_for(name)
        if name in settings and path[0] == "hostvars" and not self.views.view(self.component, path[1]):
            return f"{self.component} is not on that host; move the setting to a component '{names.VARS}' that is"
        if name in settings:
            return "give that setting a value, or use | default(…)"
        if path in _CURES or path == (self.component,):
            return _CURES.get(path, "write its settings without the component's name")
        known = [*settings, *names.OF_THE_INVENTORY]
        return suggest(name, known, otherwise=f"declare a setting {self.component}.{name}")


def _is_pasted(setting: Setting, value: Any) -> bool:
    """Whether Jinja was given as a value of `vars`. A component in the dialect refuses its own as they are read."""
    is_made = setting.link is not UNSET or setting.source or setting.output
    return not setting.markup and not is_made and holds_jinja(value)


def _of_the_connection(name: str, host: Host, variable: str) -> Any:
    if variable in ("ansible_host", "ansible_ssh_host"):
        if host.local and host.address == LOOPBACK and not host.says_loopback:
            return name
        return Pending(f"the server of {name}") if host.group and not host.address else host.address
    if variable in ("ansible_user", "ansible_ssh_user"):
        return host.ssh.user or ABSENT
    if variable in ("ansible_port", "ansible_ssh_port"):
        return host.ssh.port or ABSENT
    if variable == "ansible_connection":
        return "local" if host.local else "ssh"
    return ABSENT


def _interface(name: str, facts: dict[str, Any]) -> Variables:
    def fetch(key: Any) -> Any:
        if _OF_AN_INTERFACE.fullmatch(str(key)):
            raise names.not_gathered(f"{name}.{key}")
        return facts.get(key, ABSENT)

    return Variables(fetch, lambda: _not_whole(f"ansible_{name}"))


def _not_whole(name: str) -> Iterator[str]:
    raise LinkError(f"{name} cannot be taken whole, as it has only some of Ansible's keys", "read the keys one by one")
