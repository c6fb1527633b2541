"""Nova's SSH key pairs."""

import builtins
from collections.abc import Sequence

from msgspec.structs import replace

from moorage.base.values import Secret
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi


class KeyPair(Record, frozen=True, kw_only=True):
    """An SSH key that servers can be given.

    `private_key` is set only on the record that the create of a new key returns.
    """

    public_key: str = ""
    fingerprint: str = ""
    private_key: Secret | None = None


def _key_itself(line: str) -> str:
    words = line.split()
    if "PRIVATE KEY" in line or len(words) < 2:
        raise ValueError("the one line of a .pub file")
    return " ".join(words[:2]) if words[0].startswith(("ssh-", "ecdsa-", "sk-")) else line.strip()


class KeyPairs(Collection[KeyPair]):
    """With no `public_key`, an Ed25519 key is made here: its private half never goes to the cloud."""

    _declared = ResourceApi(
        KeyPair, "key pair", "compute", "/os-keypairs", "keypair", "keypairs",
        wire={"id": "name"},
        canonical={"public_key": _key_itself},
        fixed="name public_key",
        found_by_name=True,
        queries="",
        holds="nothing",
        secret_without="public_key",
    )  # fmt: skip

    def _records(self, raws: Sequence[Raw]) -> builtins.list[KeyPair]:
        return super()._records([raw.get("keypair", raw) for raw in raws])

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> KeyPair:
        if "public_key" in wanted:
            return super()._create(wanted, wait)
        from cryptography.hazmat.primitives import serialization as forms
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        key = Ed25519PrivateKey.generate()
        public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
        private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption())
        made = super()._create({**wanted, "public_key": public.decode()}, wait)
        return replace(made, private_key=Secret(private.decode()))
