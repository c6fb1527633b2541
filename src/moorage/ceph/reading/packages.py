"""Reading `ceph.release` and `ceph.repository`, which say what the hosts install."""

import json
import re

from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.keys import (
    Section,
    Text,
)
from moorage.ceph.model import Repository
from moorage.ceph.releases import RELEASES, SUPPORTED, numbered, release_of

_VERSION = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){0,2}")
# A user and password are refused, as the address is shown in plans.
_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~+%$/-]*)?|file:/[\w.~+%$/-]*", re.ASCII)
_WORD = re.compile(r"[\w.][\w./-]{0,63}", re.ASCII)
_PUBLIC_KEY = re.compile(r"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL)
_EXAMPLE = "https://packages.example.org/ceph"


class Release(Text):
    """A release of Ceph by name, number or version. A name reads as its number."""

    def read(self, fields: Fields) -> str:
        written = fields.text(self.name)
        if not (version := numbered(written)):
            return ""
        if not _VERSION.fullmatch(version) or not release_of(version):
            names = ", ".join(release.name for release in RELEASES.values())
            cure = f"give a release from {SUPPORTED}, by its name ({names}), its number or a version like 20.2.4"
            fields.fault(self.name, f"Moorage does not support a Ceph release '{written}'", cure)
            return ""
        return version


class RepositoryKeys(Section):
    url = Text("The repository's address", required=True, example=_EXAMPLE)
    key_file = Text("The public key that signs it, as text", required=True, example="release.asc")
    suite = Text("Its suite, for apt")
    component = Text("Its component, for apt")


def read_repository(fields: RepositoryKeys, site: Folder) -> Repository:
    if "url" in fields and not _URL.fullmatch(fields.url):
        fields.wrong("url", "a URL that starts with http, https or file, and has no login", _EXAMPLE)
    for key, example in ((RepositoryKeys.suite, "trixie"), (RepositoryKeys.component, "main")):
        if key.name in fields and not _WORD.fullmatch(key.read(fields)):
            fields.wrong(key.name, "one word", example)
    return Repository(fields.url, _public_keys(fields, site), fields.suite, fields.component)


def _public_keys(fields: RepositoryKeys, site: Folder) -> str:
    """The public keys in `key_file`. The rest of the file is dropped, as it may hold a private key."""
    if "key_file" not in fields:
        return ""
    path = fields.key_file
    if (content := site.beside(fields.at.file).bytes(path, fields.place("key_file"))) is None:
        return ""
    blocks = _PUBLIC_KEY.findall(content.decode(json.detect_encoding(content), "replace"))
    if not blocks:
        fields.fault("key_file", f"{path} holds no public key as text", "export it with `gpg --export --armor`")
    return "".join(f"{line.strip()}\n" for block in blocks for line in block.splitlines())
