"""The view of a component: a setting for each collection, which holds its records, and private ones for its links."""

from moorage.base.values import Pending
from moorage.resources import links
from moorage.resources.model import LOGIN_SETTING, Component, address_of, record_setting
from moorage.views.model import Output, Setting, Template


def template(component: Component) -> Template:
    settings = {}
    for collection in component.shown:
        keys = component.keys_in(collection)
        records = {key: f"{{{{ self.{record_setting(address_of(collection, key))} }}}}" for key in keys}
        settings[collection] = Setting(component.at, link=records)
    settings[LOGIN_SETTING] = Setting(component.login_at, link=component.login)
    for address, resource in component.resources.items():
        settings[record_setting(address)] = Setting(
            resource.at, output=Output(unmade(component.name, address).producer)
        )
        for field, name in resource.settings.items():
            link = links.to_own_records(resource.fields[field], component.name, component.resources)
            settings[name] = Setting(resource.place(field), link=link)
    return Template(component.at, settings=settings)


def unmade(component: str, address: str) -> Pending:
    return Pending(f"{component}.{address}")
