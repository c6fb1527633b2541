"""Making a key, and encrypting a site's secrets again to its recipients."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from moorage.base import age
from moorage.base.age_identities import Identities, identity_path, parse_identities
from moorage.base.errors import InputError, Position, refusal
from moorage.base.text import read_bytes, read_text
from moorage.loader.loading import load
from moorage.results.secrets import MadeKey, Reencrypted
from moorage.store.drafts import drafting

_TOKEN = re.compile(r"age(?:\+json)?:YWdl[A-Za-z0-9+/=]*")


def make_identity() -> MadeKey:
    """Make this user's key. One that exists is never replaced, and only its public half is given."""
    import pyrage

    path = identity_path()
    created = not os.path.lexists(path)
    if created:
        key = pyrage.x25519.Identity.generate()
        with _writing(str(path)):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with drafting(path, ".moorage-identity-", replace=False) as draft:
                draft.write(f"# public key: {key.to_public()}\n{key}\n".encode())
    key = parse_identities(read_text(path, str(path)), str(path))[0].key
    if not isinstance(key, pyrage.x25519.Identity):
        raise refusal(f"{path} is an SSH key", "give the line of its .pub file as your public key")
    return MadeKey(recipient=str(key.to_public()), path=str(path), created=created)


def write_file(path: Path, content: bytes, mode: int) -> None:
    """Replace a file as a whole, through any symbolic link."""
    with _writing(str(path)), drafting(Path(os.path.realpath(path)), ".moorage-secret-", replace=True) as draft:
        os.fchmod(draft.fileno(), mode)
        draft.write(content)


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refusal(f"cannot write {name}: {error.strerror}", "check the path and its permissions") from None


@contextmanager
def placed(at: Position) -> Iterator[None]:
    """Give a place to the faults of decrypting, which has none of its own."""
    try:
        yield
    except InputError as error:
        raise InputError(*(fault._replace(at=fault.at or at) for fault in error.faults)) from None


def reencrypt(site: Path, may_lock_out: Callable[[], bool]) -> Reencrypted:
    """Nothing is written unless everything could be decrypted. `may_lock_out` is asked if this user is no recipient."""
    loaded = load(site)
    if loaded.edit.faults:
        raise InputError(*loaded.edit.faults)
    recipients = list(loaded.recipients.values())
    identities = Identities()
    probe = age.encrypt(b"", recipients)
    tokens = {}
    for token, places in loaded.encrypted_values.items():
        with placed(places[0]):
            plaintext = identities.decrypt(age.ciphertext_of(token))
        tokens[token] = age.as_token(age.encrypt(plaintext, recipients), is_json=age.holds_json(token))
    contents = {}
    for name in sorted({at.file for places in loaded.encrypted_values.values() for at in places}):
        expected = {token for token, places in loaded.encrypted_values.items() if name in (at.file for at in places)}
        contents[name] = _with_tokens(read_bytes(site / name, name), name, {token: tokens[token] for token in expected})
    for name in loaded.encrypted_files:
        content = read_bytes(site / name, name)
        with placed(Position(name)):
            plaintext = identities.decrypt(age.unarmored(content, name))
        contents[name] = age.encrypt(plaintext, recipients, armored=age.is_armored(content))
    if contents and not _can_decrypt(identities, probe) and not may_lock_out():
        raise refusal("nothing was encrypted again", "add your own public key to 'recipients'")
    for name, content in contents.items():
        write_file(site / name, content, (site / name).stat().st_mode & 0o777)
    count = len(tokens) + len(loaded.encrypted_files)
    return Reencrypted(secrets=count, files=sorted(contents), recipients=list(loaded.recipients))


def _with_tokens(content: bytes, name: str, tokens: dict[str, str]) -> bytes:
    """A file with new encrypted values in place of the old, and with its comments and line ends as they were."""
    encoding = json.detect_encoding(content)
    text = content.decode(encoding)
    if tokens.keys() - set(_TOKEN.findall(text)):
        raise refusal(
            f"an encrypted value in {name} is written with escapes", "write it on one line, as it was printed"
        )
    return _TOKEN.sub(lambda match: tokens.get(match[0], match[0]), text).encode(encoding)


def _can_decrypt(identities: Identities, ciphertext: bytes) -> bool:
    try:
        identities.decrypt(ciphertext)
    except InputError:
        return False
    return True
