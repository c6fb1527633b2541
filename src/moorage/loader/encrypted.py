"""Encrypted values in a site's files, and the recipients to whom they are encrypted."""

import glob
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from moorage.base import age
from moorage.base.errors import Fault, Faults, InputError, Position, refusal
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.site_state import is_in_state_folder
from moorage.base.text import read_bytes
from moorage.base.values import Pending, Secret
from moorage.views.language.scope import BROKEN
from moorage.views.model import Template

Decrypt = Callable[[str], str | Pending]
"""Gives the plaintext of an encrypted value, or raises `InputError`."""

WITHHELD = Pending("the key for encrypted values")
_LINK = re.compile(r"\{\{.*?\}\}|\{%.*%\}", re.DOTALL)
_Steps = tuple[str | int, ...]


def withhold(token: str) -> Pending:
    return WITHHELD


class Decrypter:
    """Turns each value or default of a document that is encrypted, wholly or in part, into a `Secret`."""

    def __init__(self, decrypt: Decrypt) -> None:
        self._decrypt = decrypt
        self._plaintexts: dict[str, Any] = {}
        self.faults: dict[str, Fault] = {}
        """By message, so that a missing key is reported once and not for each of hundreds of values."""
        self.places: dict[str, list[Position]] = {}
        """Where each encrypted value stands."""

    def decrypt_in(self, document: Fields) -> None:
        _refuse_inside_texts(document.data, document.at, document.faults)
        self._visit(document.data, (), document.at, document.faults)

    def _visit(self, node: Any, path: _Steps, at: Position, faults: Faults) -> None:
        if age.is_encrypted(node):
            cure = "make it the default of a setting, and link to that"
            faults.add(at, "an encrypted value can stand only under 'set', or as a setting's default", cure)
        for step, child, place in list(_children(node, at)):
            if not _holds_a_value((*path, step)):
                self._visit(child, (*path, step), place, faults)
                continue
            plaintexts: list[Any] = []
            value = self._decrypted(child, place, plaintexts)
            if plaintexts:
                node[step] = next((each for each in plaintexts if type(each) is Pending), None) or Secret(value)

    def _decrypted(self, node: Any, at: Position, plaintexts: list[Any]) -> Any:
        """A copy of a value with its encrypted parts decrypted. Those are added to `plaintexts`."""
        if age.is_encrypted(node):
            plaintexts.append(self._plaintext(str(node).rstrip(), at))
            return plaintexts[-1]
        inner = {step: self._decrypted(child, place, plaintexts) for step, child, place in _children(node, at)}
        if isinstance(node, list):
            return list(inner.values())
        return inner if isinstance(node, dict) else node

    def _plaintext(self, token: str, at: Position) -> Any:
        self.places.setdefault(token, []).append(at)
        if token not in self._plaintexts:
            self._plaintexts[token] = BROKEN
            try:
                age.ciphertext_of(token)
                self._plaintexts[token] = _parsed(token, self._decrypt(token))
            except InputError as error:
                self.faults.setdefault(error.faults[0].message, error.faults[0]._replace(at=at))
        return self._plaintexts[token]


def _refuse_inside_texts(node: Any, at: Position, faults: Faults) -> None:
    """Only a whole value is decrypted, so its ciphertext would be used in place of the secret."""
    if isinstance(node, str) and age.holds_encrypted(node) and not age.is_encrypted(node):
        cure = 'make it the default of a setting of its own, and link to that, as in "pg://app:{{ self.password }}@db"'
        faults.add(at, "an encrypted value cannot stand inside a longer text", cure)
    for step, child, place in _children(node, at):
        if age.holds_encrypted(step):
            faults.add(
                place, "an encrypted value cannot be a key", "make it the default of a setting, and link to that"
            )
        _refuse_inside_texts(child, place, faults)


def _children(node: Any, at: Position) -> Iterator[tuple[str | int, Any, Position]]:
    if not isinstance(node, dict | list):
        return
    steps: Iterable[Any] = node if isinstance(node, dict) else range(len(node))
    lines = getattr(node, "lines", None)
    for step in steps:
        yield step, node[step], Position(at.file, lines[step]) if lines else at


def _holds_a_value(path: _Steps) -> bool:
    """The path is from the top of a site file, or of a file that `use` names."""
    match path:
        case ("values", int(), "set", _) | ("settings", _, "default"):
            return True
        case ("components", _, *inner):
            return inner[:1] != ["values"] and _holds_a_value(tuple(inner))
    return False


def _parsed(token: str, plaintext: str | Pending) -> Any:
    if isinstance(plaintext, Pending) or not age.holds_json(token):
        return plaintext
    try:
        return json.loads(plaintext)
    except (ValueError, RecursionError):
        raise refusal("this encrypted value is not JSON", "start it with age: in place of age+json:") from None


def read_recipients(fields: Fields | None) -> dict[str, str]:
    """The public keys by name. One with a fault is left out."""
    if not fields:
        return {}
    recipients: dict[str, str] = {}
    for name in fields.data:
        key = age.public_part(fields.text(name))
        try:
            age.parse_recipient(fields.text(name).strip())
        except InputError as error:
            fields.fault(name, f"recipient {name}: {error.faults[0].message}", error.faults[0].cure)
            continue
        if same := [other for other, its_key in recipients.items() if its_key == key]:
            fields.fault(name, f"the recipients {same[0]} and {name} have the same key", "remove one of them")
        else:
            recipients[name] = key
    return recipients


def encrypted_files(site: Path, templates: Iterable[Template]) -> dict[str, Position]:
    """The files that settings name with `from: {encrypted: FILE}`. A link in a path stands for any text."""
    found: dict[str, Position] = {}
    for setting in (setting for template in templates for setting in template.settings.values()):
        if setting.source and (path := setting.source.request.get("encrypted")):
            folder = Folder(site, Faults(), setting.source.folder)
            for name in folder.matches("*".join(map(glob.escape, _LINK.split(path)))):
                if not is_in_state_folder(name) and (not _LINK.search(path) or _ciphertext_in(site, name)):
                    found.setdefault(name, setting.at)
    return found


def _ciphertext_in(site: Path, name: str) -> bytes:
    with suppress(InputError):
        return age.unarmored(read_bytes(site / name, name), name)
    return b""


def warn_of_other_recipients(
    recipients: Iterable[str], values: dict[str, list[Position]], files: dict[str, Position], folder: Folder
) -> None:
    """A header does not say whose age keys it has, so this sees only a different number of them, or other SSH keys."""
    ciphertexts = [(at, _ciphertext_in(folder.site, name)) for name, at in files.items()]
    for token, places in values.items():
        with suppress(InputError):
            ciphertexts.append((places[0], age.ciphertext_of(token)))
    wanted = age.stanzas_for(recipients)
    if stale := sorted(at for at, ciphertext in ciphertexts if ciphertext and age.stanzas_in(ciphertext) != wanted):
        which = f"this secret and {len(stale) - 1} more are" if len(stale) > 1 else "this secret is"
        message = f"{which} encrypted to other keys than those of 'recipients'"
        folder.faults.warn(stale[0], message, "run `moorage secret reencrypt`")
