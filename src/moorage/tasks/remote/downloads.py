"""The `download` task: a file that the host fetches by HTTP, and that must have a given checksum."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import contextmanager
from typing import Any, Iterable, Iterator

from moorage.hosts.remote.files import remove_file, write_draft
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import LINE, PATH, SECONDS, Args, Key, Refused, matching
from moorage.tasks.remote.file_access import ACCESS_KEYS
from moorage.tasks.remote.file_state import chunks_of, sha256_of
from moorage.tasks.remote.files import FILE
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, Finding, TaskItem

_URL = matching(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", "an http or https URL without a login", "https://HOST/app.tgz")
_CHECKSUM = matching(r"sha256:[0-9a-fA-F]{64}|sha512:[0-9a-fA-F]{128}", "sha256:HEX or sha512:HEX", "sha256:9f86d0…")
DOWNLOAD_KEYS = {
    "url": Key(_URL, "Where the host fetches it"),
    "checksum": Key(_CHECKSUM, "What its checksum must be, as sha256:HEX or sha512:HEX"),
    "url_username": Key(LINE, "A user for HTTP's basic authentication", in_digest=False),
    "url_password": Key(LINE, "That user's password", in_digest=False, harmless=True),
    "ca_path": Key(PATH, "A file on the host with the authorities to trust, in place of the system's", in_digest=False),
    "timeout": Key(SECONDS, "How long the download may take", default=1800.0, in_digest=False, harmless=True),
}

_LONGEST_SILENCE = 30
_CHUNK = 1 << 20
_UNKNOWN = "unknown"
_WRITES = ("create", "update", "replace")
_VERIFY = "verify"


def check_download(args: Args) -> None:
    if "url" in args and "checksum" not in args:
        raise Refused("a 'url' needs a 'checksum'", "add the one that its publisher gives, as sha256:HEX")
    if ("url_username" in args) != ("url_password" in args):
        raise Refused("'url_username' and 'url_password' go together", "give both or neither")
    if "checksum" in args:
        args["checksum"] = args["checksum"].lower()


def _spool_of(task_item: TaskItem) -> str:
    return os.path.join(task_item.context.folder, "spool")


@contextmanager
def spooled(task_item: TaskItem, chunks: Iterable[bytes]) -> Iterator[str]:
    """A private file with this content, so that all of it is checked before anything else is touched."""
    try:
        write_draft(_spool_of(task_item), chunks, 0o600)
        yield _spool_of(task_item)
    finally:
        clear_spool(task_item)


def clear_spool(task_item: TaskItem) -> None:
    remove_file(_spool_of(task_item))


def downloaded(args: Args) -> Iterator[bytes]:
    """The content at the URL. After its last chunk, this fails unless the checksum is right."""
    from http.client import HTTPException
    from urllib.error import HTTPError

    # A query may hold a token.
    url = args["url"].partition("?")[0]
    algorithm = args["checksum"].partition(":")[0]
    digest = hashlib.new(algorithm)
    deadline = time.monotonic() + args["timeout"]
    try:
        with _opened(args) as response:
            while chunk := response.read1(_CHUNK):
                if time.monotonic() > deadline:
                    raise Failure(f"downloading {url} took more than {args['timeout']:g} s; raise its 'timeout'")
                digest.update(chunk)
                yield chunk
            if response.length:
                raise Failure(f"the download of {url} was cut off, {response.length} bytes before its end")
    except HTTPError as error:
        raise Failure(f"cannot download {url}: the server answers {error.code} {error.reason}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error) if isinstance(error, OSError) else type(error).__name__
        raise Failure(f"cannot download {url}: {cause}") from None
    if (found := f"{algorithm}:{digest.hexdigest()}") != args["checksum"]:
        raise Failure(f"{url} has the checksum {found}, and {args['checksum']} was expected; nothing was changed")


def _opened(args: Args) -> Any:
    import base64
    import ssl
    import urllib.request as http

    request = http.Request(args["url"], headers={"User-Agent": "moorage"})
    if "url_username" in args:
        login = base64.b64encode(f"{args['url_username']}:{args['url_password']}".encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {login}")
    trusted = os.path.expanduser(args["ca_path"]) if "ca_path" in args else None
    # With only these handlers, a redirect cannot lead to another protocol.
    opener = http.OpenerDirector()
    opener.add_handler(http.HTTPSHandler(context=ssl.create_default_context(cafile=trusted)))
    for handler in (http.ProxyHandler, http.HTTPHandler, http.HTTPRedirectHandler, http.UnknownHandler):
        opener.add_handler(handler())
    opener.add_handler(http.HTTPDefaultErrorHandler())
    opener.add_handler(http.HTTPErrorProcessor())
    return opener.open(request, timeout=min(_LONGEST_SILENCE, args["timeout"]))


def _complete(args: Args) -> Args:
    check_download(args)
    algorithm, _, checksum = args["checksum"].partition(":")
    return {**args, "state": "file", "sha256": checksum if algorithm == "sha256" else _UNKNOWN}


def _has_checksum(path: str, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    digest = hashlib.new(algorithm)
    for chunk in chunks_of(path):
        digest.update(chunk)
    return digest.hexdigest() == expected


def _look(task_item: TaskItem) -> Finding | None:
    args, path = task_item.args, os.path.expanduser(task_item.args["path"])
    # The code for files knows content by its SHA-256.
    if args["sha256"] == _UNKNOWN and os.path.isfile(path) and _has_checksum(path, args["checksum"]):
        args["sha256"] = sha256_of(path)
    finding = FILE.look(task_item)
    if finding and finding.action in (*_WRITES, BLOCKED):
        return finding._replace(old=None)
    if "url" not in task_item.mark:
        return finding or Finding(ADOPT)
    if task_item.mark["url"] == _url_digest(args):
        return finding
    details = ["its URL is new, and must have the content that is there", finding.detail if finding else ""]
    return Finding(_VERIFY, ", ".join(filter(None, details)))


def _url_digest(args: Args) -> str:
    """A URL may hold a token."""
    return hashlib.sha256(args["url"].encode()).hexdigest()


def _act(task_item: TaskItem, finding: Finding) -> bool:
    if finding.action == _VERIFY:
        changed = _verify(task_item)
    elif finding.action in _WRITES:
        changed = _write(task_item, finding)
    else:
        changed = FILE.act(task_item, finding)
    task_item.note(url=_url_digest(task_item.args))
    return changed


def _verify(task_item: TaskItem) -> bool:
    """A new URL with the old checksum is a mirror, or else a new version whose checksum was forgotten."""
    for _ in downloaded(task_item.args):
        pass
    finding = FILE.look(task_item)
    return finding is not None and FILE.act(task_item, finding)


def _write(task_item: TaskItem, finding: Finding) -> bool:
    with spooled(task_item, downloaded(task_item.args)) as spool:
        task_item.args["spooled"] = spool
        if task_item.args["sha256"] == _UNKNOWN:
            task_item.args["sha256"] = sha256_of(spool)
        return FILE.act(task_item, finding)


def _forget(task_item: TaskItem) -> None:
    clear_spool(task_item)
    FILE.forget(task_item)


DOWNLOAD = FILE._replace(
    keys={
        "path": Key(PATH, "The file to write", required=True),
        **DOWNLOAD_KEYS,
        "url": DOWNLOAD_KEYS["url"]._replace(required=True),
        **ACCESS_KEYS,
    },
    verb="download",
    look=_look,
    act=_act,
    forget=_forget,
    complete=_complete,
    timeout=lambda args: float(args["timeout"] + 300),
    attached=None,
    takes_input=False,
)
