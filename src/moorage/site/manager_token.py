"""The token of Ceph's manager module. Moorage must be able to hand it out again, so it is a generated secret."""

from moorage.base.errors import MoorageError
from moorage.base.values import Secret
from moorage.site.workspace import Workspace
from moorage.store import tokens
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.model import SITE
from moorage.views.stored import Views

_COMPONENT = "ceph"


def token_in(revision: Revision) -> tokens.Token | None:
    """None also without the key for secrets, for all other tokens must go on working."""
    views = Views.of(revision)
    if _COMPONENT not in views.templates:
        return None
    from moorage.ceph.templates import MANAGER_TOKEN

    if type(secret := (views.view(_COMPONENT, SITE) or {}).get(MANAGER_TOKEN)) is not Secret:
        return None
    try:
        return tokens.of_managers(secret.reveal())[1]
    except MoorageError:
        return None


def renew(workspace: Workspace) -> None:
    from moorage.ceph.templates import MANAGER_TOKEN
    from moorage.engine.commit import Edit
    from moorage.site.changing import Changer
    from moorage.views.stored import output_kind

    changer = Changer(workspace)
    edit = Edit(outputs={output_kind(f"{_COMPONENT}.{MANAGER_TOKEN}", generated=True): {SITE: REMOVED}})
    changer.store(lambda old: changer.prepare(old, edit), f"revoke the token {tokens.MANAGERS}", None)
