"""The private keys with which this user decrypts, which age calls identities."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from moorage.base.age import ciphertext_of, stanzas_in
from moorage.base.errors import InputError, listing, refusal
from moorage.base.text import read_text

KEY_VARIABLE = "MOORAGE_IDENTITY"
FILE_VARIABLE = "MOORAGE_IDENTITY_FILE"
_AGE_KEY = "AGE-SECRET-KEY-"
_SSH_FILES = {b"ssh-ed25519": "id_ed25519", b"ssh-rsa": "id_rsa"}
_JOIN = "have someone who can decrypt add your public key to 'recipients' and run `moorage secret reencrypt`"
_WITHOUT_PASSPHRASE = "use a key without one: `moorage secret keygen` makes it"


class Identity(NamedTuple):
    key: Any
    origin: str
    """The file or the variable that it came from."""


def identity_path() -> Path:
    if named := os.environ.get(FILE_VARIABLE):
        # Taken for a path, the key would be printed in a CI job's log.
        if _AGE_KEY in named or "PRIVATE KEY" in named:
            raise refusal(f"{FILE_VARIABLE} holds the key itself", f"give a path, or put the key in {KEY_VARIABLE}")
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "moorage" / "identity"


def parse_identities(text: str, origin: str) -> list[Identity]:
    """An SSH private key, or age's keys, one on each line. No message quotes the text."""
    import pyrage

    if "BEGIN AGE ENCRYPTED FILE" in text:
        raise refusal(f"{origin} is protected by a passphrase", _WITHOUT_PASSPHRASE)
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    try:
        if "PRIVATE KEY-----" in text:
            keys = [pyrage.ssh.Identity.from_buffer("".join(f"{line}\n" for line in lines).encode())]
        else:
            keys = [pyrage.x25519.Identity.from_str(line) for line in lines]
    except pyrage.IdentityError as error:
        if "crypted" in str(error):  # "must be decrypted first", or "EncryptedPem"
            raise refusal(f"{origin} is protected by a passphrase", _WITHOUT_PASSPHRASE) from None
        keys = []
    if not keys:
        cure = f"it must hold lines that start with {_AGE_KEY}1, or an ed25519 or RSA key of SSH"
        raise refusal(f"{origin} is not a private key for age", cure)
    return [Identity(key, origin) for key in keys]


class Identities:
    """Decrypts with this user's keys, which are read when they are first needed."""

    def __init__(self) -> None:
        self._ssh: dict[str, list[Identity] | InputError] = {}

    @cached_property
    def own(self) -> list[Identity]:
        """Those of the variable, or else of the file."""
        if text := os.environ.get(KEY_VARIABLE, "").strip():
            return parse_identities(text, KEY_VARIABLE)
        path = identity_path()
        return parse_identities(read_text(path, str(path)), str(path)) if os.path.exists(path) else []

    def decrypt(self, ciphertext: bytes) -> bytes:
        import pyrage

        ssh_keys, unusable = self._ssh_keys_for(ciphertext)
        identities = [*self.own, *ssh_keys]
        try:
            if identities:
                return bytes(pyrage.decrypt(ciphertext, [each.key for each in identities]))
        except (pyrage.DecryptError, OSError) as error:
            if "No matching keys" not in str(error):
                raise refusal("the encrypted data is damaged", "restore it from git, or encrypt it again") from None
        if unusable:
            raise unusable[0]
        if identities:
            origins = listing(dict.fromkeys(each.origin for each in identities))
            raise refusal(f"this is not encrypted to your key ({origins})", _JOIN)
        cure = f"name yours with {FILE_VARIABLE}, or run `moorage secret keygen` and {_JOIN}"
        raise refusal(f"there is no key to decrypt with: {identity_path()} is missing", cure)

    def decrypt_text(self, token: str) -> str:
        """The plaintext of an encrypted value."""
        try:
            return self.decrypt(ciphertext_of(token)).decode()
        except UnicodeDecodeError:
            raise refusal("the encrypted value is not UTF-8 text", "encrypt its base64 instead") from None

    def _ssh_keys_for(self, ciphertext: bytes) -> tuple[list[Identity], list[InputError]]:
        """The usual keys in ~/.ssh, and why any cannot be used. They are read only if no variable names a key."""
        if os.environ.get(KEY_VARIABLE) or os.environ.get(FILE_VARIABLE):
            return [], []
        names = sorted({_SSH_FILES[kind] for it in stanzas_in(ciphertext) if (kind := it.split()[0]) in _SSH_FILES})
        for name in set(names) - self._ssh.keys():
            path = Path.home() / ".ssh" / name
            try:
                self._ssh[name] = parse_identities(read_text(path, str(path)), str(path)) if path.exists() else []
            except InputError as error:
                self._ssh[name] = error
        found = [self._ssh[name] for name in names]
        keys = [key for each in found if isinstance(each, list) for key in each]
        return keys, [each for each in found if isinstance(each, InputError)]
