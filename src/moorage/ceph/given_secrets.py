"""Secrets that a site gives to Ceph through a link, such as a peer's token."""

from moorage.base.errors import Faults, Position
from moorage.base.values import Pending, Secret
from moorage.views.model import Setting

TEXT = {"type": "string"}


def given_settings(name: str, at: Position, given: Secret | str) -> dict[str, Setting]:
    """The private setting that holds a secret, which is given as it is or as text with a link."""
    if isinstance(given, Secret):
        return {name: Setting(at, TEXT, secret=True, default=given)}
    # The second is not declared secret, so it is one only if what it links to is.
    return {name: Setting(at, TEXT, secret=True, link=given), _source(name): Setting(at, link=given)}


def check_kept_secret(view: dict[str, object], name: str, at: Position, what: str, faults: Faults) -> None:
    """Refuse a link to a setting that the store would hold in clear."""
    if _source(name) in view and type(view[_source(name)]) not in (Secret, Pending):
        faults.add(at, f"{what} comes from a setting that is not secret", "give that setting secret: true")


def own(setting: str) -> str:
    """The expression by which a link of the cluster reads one of its private settings."""
    return f"self['{setting}']"


def _source(name: str) -> str:
    return f"_source:{name}"
