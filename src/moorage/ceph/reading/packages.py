"""Reading `ceph.release` and `ceph.repository`, which say what the hosts install."""

import json
import re

from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.ceph.model import Repository
from moorage.ceph.releases import RELEASES, SUPPORTED, numbered, release_of

REPOSITORY_KEYS = ("url", "key_file", "suite", "component")
_VERSION = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){0,2}")
# A login has no place here, as the address is shown in plans.
_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~+%$/-]*)?|file:/[\w.~+%$/-]*", re.ASCII)
_WORD = re.compile(r"[\w.][\w./-]{0,63}", re.ASCII)
_PUBLIC_KEY = re.compile(r"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL)


def read_release(fields: Fields) -> str:
    """A release's name gives its number."""
    if not (version := numbered(fields.text("release"))):
        return ""
    if not _VERSION.fullmatch(version) or not release_of(version):
        names = [release.name for release in RELEASES.values()]
        cure = f"give a release from {SUPPORTED}, by its name ({', '.join(names)}), its number or a version like 20.2.4"
        fields.fault("release", f"Moorage does not support a Ceph release '{fields.text('release')}'", cure)
        return ""
    return version


def read_repository(fields: Fields, site: Folder) -> Repository:
    fields.allow(REPOSITORY_KEYS)
    example = "https://packages.example.org/ceph"
    if fields.require("url", example) and not _URL.fullmatch(fields.text("url")):
        fields.wrong("url", "a URL that starts with http, https or file, and has no login", example)
    for key, example in (("suite", "trixie"), ("component", "main")):
        if key in fields and not _WORD.fullmatch(fields.text(key)):
            fields.wrong(key, "one word", example)
    return Repository(fields.text("url"), _public_keys(fields, site), fields.text("suite"), fields.text("component"))


def _public_keys(fields: Fields, site: Folder) -> str:
    """Nothing else of the file is kept, as it may hold a private key too."""
    if not fields.require("key_file", "release.asc"):
        return ""
    path = fields.text("key_file")
    if (content := site.beside(fields.at.file).bytes(path, fields.place("key_file"))) is None:
        return ""
    blocks = _PUBLIC_KEY.findall(content.decode(json.detect_encoding(content), "replace"))
    if not blocks:
        fields.fault("key_file", f"{path} holds no public key as text", "export it with `gpg --export --armor`")
    return "".join(f"{line.strip()}\n" for block in blocks for line in block.splitlines())
