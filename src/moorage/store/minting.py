"""Making, listing and revoking the tokens in a store."""

import math
import re
import time
from collections.abc import Sequence

from moorage.base.errors import Absent, Fault, refusal
from moorage.store.sections import TOKENS
from moorage.store.store import Store
from moorage.store.table import REMOVED
from moorage.store.tokens import OWNER, Token, digest_of

_ROLE = re.compile(r"admin|operator|reader|(owner|host):[\w.-]{1,250}", re.ASCII)
_KEY = re.compile(r"[\w-]+\.[\w-]+", re.ASCII)
_LONGEST_NAME = 64
_LONGEST_LIFE = 100 * 365 * 86400


def mint(
    store: Store, role: str, name: str = "", lifetime: float | None = None, allowed: Sequence[str] = ()
) -> tuple[str, Token]:
    """A new token's text, which cannot be had again, and its record."""
    import secrets

    if not _ROLE.fullmatch(role):
        raise refusal(f"there is no role {role!r}", "choose admin, operator, reader, owner:COMPONENT or host:NAME")
    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise refusal(f"a token's name has up to {_LONGEST_NAME} printable characters", "name whoever will use it")
    if lifetime is not None and not (math.isfinite(lifetime) and 0 < lifetime <= _LONGEST_LIFE):
        raise refusal("a token's lifetime must be above zero, and at most 100 years", "give a lifetime such as 90 days")
    if allowed and not role.startswith(f"{OWNER}:"):
        raise refusal(
            "only an owner's token can be allowed to read named secrets", "leave them out, or choose owner:COMPONENT"
        )
    for key in (key for key in allowed if not _KEY.fullmatch(key)):
        raise refusal(f"{key!r} names no setting", "write COMPONENT.SETTING")
    identifier = secrets.token_hex(6)
    now = time.time()
    text = f"moor_{identifier}_{secrets.token_urlsafe(32)}"
    expires = None if lifetime is None else now + lifetime
    token = Token(identifier, name or f"token {identifier}", role, digest_of(text), now, expires, tuple(allowed))
    store.record({TOKENS: {identifier: token}})
    return text, token


def listed(store: Store) -> list[Token]:
    return sorted(store.ledger(TOKENS, Token).whole().values(), key=lambda token: token.created)


def revoke(store: Store, identifier: str) -> Token:
    if not (token := store.ledger(TOKENS, Token).get(identifier)):
        # What was given is not repeated: it may be the token itself.
        raise Absent(Fault(None, "no token has that id", "see `moorage token ls`"))
    store.record({TOKENS: {identifier: REMOVED}})
    assert isinstance(token, Token)
    return token
