"""Reading `git+URL@REF#PATH`."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from moorage.base.errors import refusal

GIT = "git+"
_FORM = "write it as in git+https://HOST/REPO@v1.2#FILE.yaml"
_REF = re.compile(r"\w[\w./+-]{0,200}", re.ASCII)
_HOST = re.compile(r"(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?", re.ASCII)
_LOOPBACK = re.compile(r"localhost|127(\.[0-9]+){3}|::1")


class GitAddress(NamedTuple):
    url: str
    ref: str
    path: str

    @property
    def version(self) -> str:
        """What the lock file pins."""
        return f"{GIT}{self.url}@{self.ref}"

    @property
    def repository_name(self) -> str:
        return re.sub(r"[^\w-]", "_", posixpath.basename(self.url.rstrip("/")).removesuffix(".git"), flags=re.A)[:64]


def read_address(text: str) -> GitAddress:
    """No message quotes the text, which may hold a password."""
    located, _, path = text.removeprefix(GIT).partition("#")
    try:
        parts = urlsplit(located)
    except ValueError:
        raise refusal("this is not the URL of a git repository", _FORM) from None
    if parts.scheme not in ("https", "ssh", "file", "http", "git") or not text.isprintable():
        raise refusal("a module's URL must start with git+https://, git+ssh:// or git+file://", _FORM)
    if "@" in parts.netloc and (parts.scheme != "ssh" or ":" in parts.netloc.rpartition("@")[0]):
        raise refusal("a module's URL cannot hold a login", "give that to git, through a credential helper")
    has_host = not parts.netloc if parts.scheme == "file" else _HOST.fullmatch(parts.netloc)
    if not has_host or not parts.path.startswith("/") or parts.query:
        raise refusal("this is not the URL of a git repository", f"{_FORM}, or git+ssh://git@HOST/REPO@…")
    if parts.scheme in ("http", "git") and not _LOOPBACK.fullmatch(parts.hostname or ""):
        raise refusal(f"anybody on the way could change a module that comes by {parts.scheme}://", "use https or ssh")
    url, _, ref = located.rpartition("@")
    if "@" not in parts.path or not _REF.fullmatch(ref):
        raise refusal("a module's URL must name a tag, a branch or a commit after '@'", _FORM)
    path = posixpath.normpath(path)
    if path in (".", "..") or path.startswith(("/", "../")):
        raise refusal("a module's URL must name a file in the repository after '#'", _FORM)
    return GitAddress(url, ref, path)
