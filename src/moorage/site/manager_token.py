"""The token with which a kind's daemons call the server, as Ceph's manager module does.

Moorage must be able to hand it out again, so it is a generated secret.
"""

from moorage.base.errors import MoorageError
from moorage.base.values import Secret
from moorage.engine.registry import REGISTRY, kinds_among
from moorage.site.workspace import Workspace
from moorage.store import tokens
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.model import SITE, split_key
from moorage.views.stored import Views, output_kind


def _key_in(views: Views) -> str:
    """The setting that the token is made from, if the site has one."""
    kinds = kinds_among([each.name for each in REGISTRY if each.name in views.templates])
    return next((f"{kind.name}.{kind.token_setting}" for kind in kinds if kind.token_setting), "")


def token_in(revision: Revision) -> tokens.Token | None:
    """The token, if the site has one. Without the key for secrets it is None, so that other tokens go on working."""
    views = Views.of(revision)
    component, setting = split_key(_key_in(views))
    if not component or type(secret := (views.view(component, SITE) or {}).get(setting)) is not Secret:
        return None
    try:
        return tokens.of_managers(secret.reveal())[1]
    except MoorageError:
        return None


def renew(workspace: Workspace) -> None:
    from moorage.engine.commit import Edit
    from moorage.site.changing import Changer

    changer = Changer(workspace)
    key = _key_in(Views.of(workspace.store.revision()))
    edit = Edit(outputs={output_kind(key, generated=True): {SITE: REMOVED}})
    changer.store(lambda old: changer.prepare(old, edit), f"revoke the token {tokens.MANAGERS}", None)
