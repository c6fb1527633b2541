"""Encrypting the other tool's secrets to the site's recipients."""

import json
import re
from collections.abc import Iterable
from typing import Any

from moorage.base import age
from moorage.base.age_identities import Identities
from moorage.base.errors import refusal


class Sealer:
    """Encrypts values, and remembers their plaintexts. So a site can be checked by one who is not its recipient."""

    def __init__(self, recipients: Iterable[str]) -> None:
        """Each recipient is a public key, or `NAME=KEY`. With none, the user's own key is taken once one is needed."""
        self.recipients: dict[str, str] = {}
        for number, given in enumerate(recipients, 1):
            named = re.fullmatch(r"([\w.@-]+)=(.+)", given.strip())
            name, key = named.groups() if named else (f"key{number}", given.strip())
            age.parse_recipient(key)
            if age.public_part(key) not in self.recipients.values():
                self.recipients[name] = age.public_part(key)
        self._plaintexts: dict[str, str] = {}

    def seal(self, value: Any) -> str:
        if not self.recipients:
            self.recipients = {"me": _own_public_key()}
        token = age.encrypt_value(value, self.recipients.values())
        self._plaintexts[token] = value if isinstance(value, str) else json.dumps(value)
        return token

    def open(self, token: str) -> str:
        if token not in self._plaintexts:
            raise refusal("this text would be taken for an encrypted value")
        return self._plaintexts[token]


def _own_public_key() -> str:
    for identity in Identities().own:
        if hasattr(identity.key, "to_public"):
            return str(identity.key.to_public())
    cure = "make a key with `moorage secret keygen`, or name the team's with --recipient"
    raise refusal("there are secrets to import, and no key to encrypt them to; nothing was written", cure)
