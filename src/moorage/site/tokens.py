"""Making, listing and revoking the tokens that a server accepts."""

from collections.abc import Sequence

from moorage.base.moments import moment
from moorage.results.tokens import NewToken, ShownToken
from moorage.site import manager_token
from moorage.site.workspace import Workspace
from moorage.store import minting, tokens


def shown_token(token: tokens.Token) -> ShownToken:
    return ShownToken(
        id=token.id,
        name=token.name,
        role=token.role,
        created=moment(token.created) if token.created else None,
        expires=moment(token.expires) if token.expires else None,
        secrets=list(token.secrets),
    )


def create(workspace: Workspace, role: str, name: str, lifetime: float | None, secrets: Sequence[str]) -> NewToken:
    text, token = minting.mint(workspace.store, role, name, lifetime, secrets)
    return NewToken(token=text, **shown_token(token))


def listed(workspace: Workspace) -> list[ShownToken]:
    of_managers = manager_token.token_in(workspace.store.revision())
    return [shown_token(token) for token in (of_managers, *minting.listed(workspace.store)) if token]


def revoke(workspace: Workspace, identifier: str) -> ShownToken:
    if identifier == tokens.MANAGERS and (token := manager_token.token_in(workspace.store.revision())):
        manager_token.renew(workspace)
        return shown_token(token)
    return shown_token(minting.revoke(workspace.store, identifier))
