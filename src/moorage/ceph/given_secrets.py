"""Secrets that a site gives to Ceph through a link, such as a peer's token."""

from collections.abc import Iterable
from typing import Any

from moorage.base.errors import Faults, Position
from moorage.base.values import Pending, Secret
from moorage.views.model import Setting
from moorage.views.stored import Views

TEXT = {"type": "string"}
_SOURCE_OF = "source_of_"


def given_settings(name: str, at: Position, given: Secret | str) -> dict[str, Setting]:
    """The private setting that holds a secret, which is given as it is or as text with a link."""
    if isinstance(given, Secret):
        return {name: Setting(at, TEXT, secret=True, default=given)}
    # The second is not declared secret, so it is one only if what it links to is.
    return {name: Setting(at, TEXT, secret=True, link=given), _source(name): Setting(at, link=given)}


def check_kept_secret(view: dict[str, object], name: str, at: Position, what: str, faults: Faults) -> None:
    """Refuse a link to a setting that the store would hold in clear."""
    if _source(name) in view:
        _check_source(view[_source(name)], at, what, faults)


def _check_source(value: object, at: Position, what: str, faults: Faults) -> None:
    if type(value) not in (Secret, Pending):
        faults.add(at, f"{what} comes from a setting that is not secret", "give that setting secret: true")


def origin(given: Secret | str) -> dict[str, Secret | str]:
    """The key of a component's setting that makes this its default."""
    return {"default": given} if isinstance(given, Secret) else {"default_link": given}


def secret_settings(name: str, given: Secret | str | None) -> dict[str, dict[str, Any]]:
    """What gives an implied component's secret setting its default, as a site file would declare it."""
    return {} if given is None else {name: origin(given)} | source_setting(name, given)


def source_setting(name: str, given: Secret | str) -> dict[str, dict[str, Any]]:
    """For a link, a setting of an implied component that is secret only if what it links to is."""
    if isinstance(given, Secret):
        return {}
    return {_SOURCE_OF + name: {"description": f"What the site links its {name} to.", "link": given}}


def check_sources(views: Views, components: Iterable[str], owner: str, faults: Faults) -> None:
    """Refuse each `source_setting` that the store would hold in clear. `owner` is what implies the components."""
    for component in filter(views.templates.__contains__, components):
        template = views.templates[component]
        for name in (name for name in template.settings if name.startswith(_SOURCE_OF)):
            what = f"the {name.removeprefix(_SOURCE_OF).replace('_', ' ')} of {owner}"
            for view in (views.view(component, host) or {} for host in views.members(component)):
                if name in view:
                    _check_source(view[name], template.at, what, faults)


def own(setting: str) -> str:
    """The expression by which a link of the cluster reads one of its private settings."""
    return f"self['{setting}']"


def _source(name: str) -> str:
    return f"_source:{name}"
