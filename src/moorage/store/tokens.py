"""The tokens that a server accepts. The ledger holds only their hashes."""

import hashlib
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from moorage.base.errors import Fault, Unauthorized
from moorage.base.moments import moment
from moorage.store.sections import SESSIONS, TOKENS
from moorage.store.table import REMOVED, Table

DEFAULT_LIFETIME = 90 * 86400.0
ADMIN = "admin"
OPERATOR = "operator"
READER = "reader"
OWNER = "owner"
HOST = "host"
ORCHESTRATOR = "orchestrator"
MANAGERS = "ceph-mgr"
"""The role and the id of the one token that is not minted: that of Ceph's manager module."""

_TEXT = r"moor_([0-9a-f]{12}|ceph-mgr)_[A-Za-z0-9_-]{43}"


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


def of_managers(secret: str) -> tuple[str, Token]:
    text = f"moor_{MANAGERS}_{secret}"
    return text, Token(MANAGERS, MANAGERS, ORCHESTRATOR, digest_of(text))


def expired(ledger: Mapping[str, Table[Any]], now: float) -> dict[str, dict[str, Any]]:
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
    token = tokens.get(match[1]) if (match := re.fullmatch(_TEXT, text)) else None
    if not token or token.digest != digest_of(text):
        raise Unauthorized(Fault(None, "the token is unknown, or has been revoked", "ask an admin for a new one"))
    if token.expires and token.has_expired(time.time()):
        raise Unauthorized(Fault(None, f"the token expired at {moment(token.expires)}", "ask an admin for a new one"))
    return token


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
