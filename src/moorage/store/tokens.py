"""The tokens that a server accepts. The ledger holds only their hashes."""

import hashlib
import math
import re
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from moorage.base.errors import Absent, Fault, Unauthorized, refusal
from moorage.base.moments import moment
from moorage.store.sections import SESSIONS, TOKENS
from moorage.store.table import REMOVED, Table

if TYPE_CHECKING:
    from moorage.store.store import Edits, Store

DEFAULT_LIFETIME = 90 * 86400.0
ADMIN = "admin"
OPERATOR = "operator"
READER = "reader"
OWNER = "owner"
HOST = "host"
ORCHESTRATOR = "orchestrator"
MANAGERS = "ceph-mgr"
"""The role and the id of the one token that is not minted: that of Ceph's manager module."""

_ROLE = re.compile(r"admin|operator|reader|(owner|host):[\w.-]{1,250}", re.ASCII)
_TEXT = re.compile(r"moor_([0-9a-f]{12}|ceph-mgr)_[\w-]{43}", re.ASCII)
_KEY = re.compile(r"[\w-]+\.[\w-]+", re.ASCII)
_LONGEST_NAME = 64
_LONGEST_LIFE = 100 * 365 * 86400


class Token(msgspec.Struct, frozen=True):
    id: str
    name: str
    role: str
    digest: str = ""
    created: float = 0.0
    expires: float | None = None
    secrets: tuple[str, ...] = ()
    """The secrets of others that an owner may link to."""

    @property
    def kind(self) -> str:
        return self.role.partition(":")[0]

    @property
    def subject(self) -> str:
        """The component or the host that the role is for."""
        return self.role.partition(":")[2]

    @property
    def author(self) -> str:
        return f"{self.name} ({self.role})"

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now


class Session(msgspec.Struct, frozen=True):
    """A browser's login, which is kept under the hash of its cookie."""

    token: str
    expires: float


def mint(
    store: "Store", role: str, name: str = "", lifetime: float | None = None, allowed: Sequence[str] = ()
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
    token = Token(identifier, name or f"token {identifier}", role, _digest(text), now, expires, tuple(allowed))
    store.record({TOKENS: {identifier: token}})
    return text, token


def of_managers(secret: str) -> tuple[str, Token]:
    text = f"moor_{MANAGERS}_{secret}"
    return text, Token(MANAGERS, MANAGERS, ORCHESTRATOR, _digest(text))


def listed(store: "Store") -> list[Token]:
    return sorted(store.ledger(TOKENS, Token).whole().values(), key=lambda token: token.created)


def revoke(store: "Store", identifier: str) -> Token:
    if not (token := store.ledger(TOKENS, Token).get(identifier)):
        # What was given is not repeated: it may be the token itself.
        raise Absent(Fault(None, "no token has that id", "see `moorage token ls`"))
    store.record({TOKENS: {identifier: REMOVED}})
    assert isinstance(token, Token)
    return token


def expired(ledger: Mapping[str, Table[Any]], now: float) -> "Edits":
    """The edits that take out the tokens and sessions which can no longer be used."""
    tokens = ledger.get(TOKENS, Table()).of(Token).whole()
    sessions = ledger.get(SESSIONS, Table()).of(Session).whole()
    usable = {name for name, token in tokens.items() if not token.has_expired(now)}
    ended = [name for name, session in sessions.items() if session.expires <= now or session.token not in usable]
    return {TOKENS: dict.fromkeys(tokens.keys() - usable, REMOVED), SESSIONS: dict.fromkeys(ended, REMOVED)}


def verified(text: str, tokens: Mapping[str, Token]) -> Token:
    """The record of a valid token.

    A token has 256 random bits, so it needs neither a slow hash nor a constant-time comparison.
    """
    token = tokens.get(match[1]) if (match := _TEXT.fullmatch(text)) else None
    if not token or token.digest != _digest(text):
        raise Unauthorized(Fault(None, "the token is unknown, or has been revoked", "ask an admin for a new one"))
    if token.expires and token.has_expired(time.time()):
        raise Unauthorized(Fault(None, f"the token expired at {moment(token.expires)}", "ask an admin for a new one"))
    return token


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
