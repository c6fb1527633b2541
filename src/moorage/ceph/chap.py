"""The CHAP accounts of iSCSI targets: how they are declared, and the settings that hold their passwords."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from moorage.base.errors import Position, refusal
from moorage.base.fields import Fields
from moorage.base.keys import Matching, Section, Text
from moorage.base.values import Secret
from moorage.ceph.given_secrets import TEXT, given_settings, own
from moorage.ceph.model import COMPONENT, Spec
from moorage.engine.protocol import RotationRequest
from moorage.views.model import SITE, Generate, Output, Setting
from moorage.views.stored import output_kind

CHAP = "chap"
MUTUAL = "mutual_chap"
PASSWORD = re.compile(r"[!-+\--~]{12,255}")
"""Printable ASCII, without the spaces and commas that tgt would cut it at."""
_LENGTH = 16
"""Windows' initiator takes no longer password."""
_USER = re.compile(r"\w[\w.:@-]{0,222}", re.ASCII)


class AccountKeys(Section):
    user = Matching("The account's name", _USER, "letters, digits and any of _.:@-", "hypervisors", required=True)
    password = Text("A link to its password; by default one is generated")


class Account(NamedTuple):
    spec: Spec
    kind: str
    """`chap`, with which initiators log in, or `mutual_chap`, with which the target answers them."""
    user: str
    link: str

    @property
    def setting(self) -> str:
        return password_setting(self.spec.name, self.kind)

    @property
    def seed_setting(self) -> str:
        """The setting that holds a random seed from `moorage rotate` until every target has the new password."""
        return f"_rotation:{self.kind}:{self.spec.id}"

    @property
    def key(self) -> str:
        """What users call its password, after `ceph.`."""
        return f"iscsi.{self.spec.id}.{self.kind}.password"


def password_setting(service: str, kind: str) -> str:
    return f"_{kind}:{service.partition('.')[2]}"


def is_password_setting(setting: str) -> bool:
    return setting.startswith((f"_{CHAP}:", f"_{MUTUAL}:"))


def read_accounts(fields: Fields) -> dict[str, Any]:
    """What an iSCSI spec's settings gain from its `chap` and `mutual_chap`."""
    accounts = {kind: _account(AccountKeys.under(fields, kind)) for kind in (CHAP, MUTUAL) if kind in fields}
    if MUTUAL in accounts and CHAP not in accounts:
        fields.fault(MUTUAL, f"'{MUTUAL}' needs '{CHAP}', by which initiators log in first", f"add '{CHAP}'")
    elif MUTUAL in accounts and accounts[MUTUAL]["user"] == accounts[CHAP]["user"]:
        fields.fault(MUTUAL, f"'{CHAP}' and '{MUTUAL}' have one user", "give each its own")
    return accounts


def _account(keys: AccountKeys) -> dict[str, str]:
    # A spec is stored and exported as it is written.
    if "password" in keys and "{{" not in keys.password:
        cure = 'keep it in a secret setting, and link to that: "{{ vault.chap }}"; or leave it out to get a new one'
        keys.fault("password", "a password cannot stand in a spec", cure)
    return {"user": keys.user, "link": keys.password}


def accounts_of(spec: Spec) -> list[Account]:
    return [Account(spec, kind, **spec.settings[kind]) for kind in (CHAP, MUTUAL) if kind in spec.settings]


def all_accounts(specs: Mapping[str, Spec]) -> Iterator[Account]:
    return (account for spec in specs.values() for account in accounts_of(spec))


def settings(at: Position, specs: Mapping[str, Spec]) -> dict[str, Setting]:
    """`ceph.iscsi`, and the private settings behind it."""
    found: dict[str, Setting] = {}
    linked: dict[str, dict[str, Any]] = {}
    for account in all_accounts(specs):
        password = "{{ " + own(account.setting) + " }}"
        linked.setdefault(account.spec.id, {})[account.kind] = {"user": account.user, "password": password}
        if account.link:
            found |= given_settings(account.setting, account.spec.at, account.link)
        else:
            found[account.setting] = Setting(account.spec.at, TEXT, secret=True, generate=Generate("password", _LENGTH))
            found[account.seed_setting] = Setting(account.spec.at, secret=True, output=Output("`moorage rotate`"))
    return found | {"iscsi": Setting(at, {"type": "object"}, link=linked)} if linked else {}


def rotation(specs: Mapping[str, Spec], setting: str, seed: str) -> RotationRequest | None:
    """The request for a new password, if the setting is one."""
    if not (account := next((it for it in all_accounts(specs) if it.key == setting), None)):
        return None
    if account.link:
        raise refusal(f"the site gives {COMPONENT}.{setting}", "change what 'password' links to", account.spec.at)
    kind = output_kind(f"{COMPONENT}.{account.seed_setting}", generated=False)
    notice = f"The next `moorage apply` restarts {account.spec.name} with a new password for {account.user}."
    return RotationRequest(notice, {kind: {SITE: Secret(seed)}})


def derived_password(seed: str) -> str:
    """The same password each time for one secret seed."""
    return base64.b32encode(hashlib.sha256(seed.encode()).digest()).decode()[:_LENGTH]
