"""The key that secrets are encrypted under. It lives outside the store and the site."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from moorage.base.errors import InputError
from moorage.base.text import read_text
from moorage.store.driver import StoreError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_KEY_BYTES = 64
_PADDING = 32
_KEY_TEXT = r"[A-Za-z0-9+/]{86}=="
_CURE = "restore it from your backup, or name it with MOORAGE_KEY_FILE"
_IF_LOST = "if it is lost for good, save `moorage export`, move the store away, and run `moorage recover`"


def key_path() -> Path:
    if named := os.environ.get("MOORAGE_KEY_FILE"):
        # CI systems hand out secrets as variables. Taken for a path, the key would be printed in the job's log.
        if re.fullmatch(_KEY_TEXT, "".join(named.split())):
            raise StoreError("MOORAGE_KEY_FILE holds the key itself; write that to a file, and give the file's path")
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "moorage" / "key"


class Keyring:
    """Encrypts with AES-SIV, so that an unchanged secret gives an unchanged blob."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.expected = ""
        """The fingerprint of the key that the store's secrets are under, if it has any."""
        self.used = ""
        """The fingerprint of the key that was loaded, if one was."""
        self._notify = notify
        self._cipher: AESSIV | None = None

    def seal(self, value: Any) -> bytes:
        text = msgspec.json.encode(value)
        return self._load().encrypt(text + b" " * (-len(text) % _PADDING), None)

    def open(self, token: bytes) -> Any:
        from cryptography.exceptions import InvalidTag

        try:
            return msgspec.json.decode(self._load().decrypt(token, None))
        except InvalidTag:
            raise _wrong_key() from None

    def _load(self) -> "AESSIV":
        cipher = self._cipher
        if not cipher or self.expected not in ("", self.used):
            from cryptography.hazmat.primitives.ciphers.aead import AESSIV

            key = self._read()
            fingerprint = _fingerprint(key)
            if self.expected not in ("", fingerprint):
                raise _wrong_key()
            self.used = fingerprint
            self._cipher = cipher = AESSIV(key)
        return cipher

    def _read(self) -> bytes:
        import base64

        path = key_path()
        if not os.path.exists(path):
            if self.expected:
                raise StoreError(f"this store holds secrets, and their key {path} is missing; {_CURE}; {_IF_LOST}")
            if _make_key(path):
                self._notify(f"Made the key for secrets: {path}. Back it up: without it they cannot be read.")
        try:
            key = base64.b64decode("".join(read_text(path, str(path)).split()), validate=True)
        except InputError as error:
            raise StoreError(str(error)) from None
        except ValueError:
            key = b""
        if len(key) != _KEY_BYTES:
            raise StoreError(f"{path} is not a key, which is {_KEY_BYTES} bytes in base64; {_CURE}")
        return key


def fingerprint_at_hand() -> str:
    """The fingerprint of the key that is in its place, or nothing. No key is made."""
    return _fingerprint(Keyring(lambda message: None)._read()) if os.path.exists(key_path()) else ""


def _fingerprint(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:16]


def _wrong_key() -> StoreError:
    return StoreError(f"{key_path()} is not the key of this store's secrets; {_CURE}")


def _make_key(path: Path) -> bool:
    """Make the key's file, which appears whole or not at all. If two processes do so at once, only one key is kept."""
    import base64

    from moorage.store.drafts import drafting

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with drafting(path, ".moorage-key-", replace=False) as draft:
                draft.write(base64.b64encode(os.urandom(_KEY_BYTES)) + b"\n")
        except FileExistsError:
            return False
    except OSError as error:
        raise StoreError(f"cannot make the key {path}: {error.strerror}; name another with MOORAGE_KEY_FILE") from None
    return True
