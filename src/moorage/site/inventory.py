"""Hosts with their views and translators' results, in the one shape that Hiera and Ansible read from any source."""

from collections.abc import Collection
from typing import Any

from moorage.base.host import Host
from moorage.base.values import Pending, Secret
from moorage.results.inventory import DeclaredHost, InventoryHost, InventoryViews, ShownSsh, SiteInventory
from moorage.views.model import SITE, is_public, translator_setting
from moorage.views.stored import Views

FORMAT = 1
_TRANSLATOR = translator_setting("")


def chosen(views: Views, hosts: Collection[str] | None) -> list[str]:
    """Those of `hosts` that exist, by default all. Only the reader knows whether a missing one is an error."""
    hosts = [hosts] if isinstance(hosts, str) else hosts
    return sorted(views.hosts if hosts is None else {name for name in hosts if name in views.hosts})


def inventory(views: Views, names: list[str], site_wide: bool, reveal: bool) -> SiteInventory:
    views.rows(names)
    return SiteInventory(
        format=FORMAT,
        revision=views.revision.number,
        site=_values(views, SITE, reveal) if site_wide else None,
        hosts={
            name: InventoryHost(host=_host(name, views.hosts[name]), **_values(views, name, reveal)) for name in names
        },
    )


def _host(name: str, host: Host) -> DeclaredHost:
    ssh = host.ssh
    return DeclaredHost(
        name=name,
        address=host.address,
        labels=list(host.labels),
        addresses=host.addresses,
        location=host.location,
        local=host.local,
        sudo=host.sudo,
        python=host.python,
        ssh=ShownSsh(user=ssh.user, port=ssh.port, config=ssh.config, host_key=ssh.host_key),
        group=host.group,
    )


def _values(views: Views, host: str, reveal: bool) -> InventoryViews:
    """A host's values. What is masked or pending is left out and named, so that no stand-in passes for a value."""
    settings: dict[str, dict[str, Any]] = {}
    translations: dict[str, dict[str, Any]] = {}
    secret: list[str] = []
    missing: dict[str, str] = {}
    for component, (_, view) in sorted(views.row(host).items()):
        if view is None or views.templates[component].internal:
            continue
        own = settings[component] = {}
        for setting, value in view.items():
            name = setting.removeprefix(_TRANSLATOR)
            # As with `get`, a setting hides a translator of its name.
            if not is_public(name) or (name != setting and name in view):
                continue
            if type(value) is Pending:
                missing[f"{component}.{name}"] = f"is pending: it waits for {value.producer}"
                continue
            if type(value) is Secret:
                secret.append(f"{component}.{name}")
                if not reveal:
                    missing[f"{component}.{name}"] = "is secret, and was read without `reveal`"
                    continue
                value = value.reveal()
            holder = own if name == setting else translations.setdefault(component, {})
            holder[name] = value
    return InventoryViews(views=settings, translations=translations, secret=secret, missing=missing)
