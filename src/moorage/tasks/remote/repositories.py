"""The `repository` task: a signed source of packages, for apt or dnf. Its mark has the SHA-256 of each file."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Collection

from moorage.hosts.remote.files import discard, read_file
from moorage.hosts.remote.package_manager import FETCH_TIMEOUT, Repository
from moorage.hosts.remote.packages import is_about, require_manager, set_repository, write_repository_files
from moorage.hosts.remote.system import Failure, require_root
from moorage.tasks.remote.declaration import Args, Attached, Key, TaskDriver, list_of, matching
from moorage.tasks.remote.task_item import LEAVE, Finding, TaskItem, some_of
from moorage.tasks.remote.transfer import content_of

# A user and password are refused, as every user of the host can read the source.
_URL = matching(
    r"https?://[\w.:\[\]-]+(/[\w.~+%$:{}/-]*)?|file:/[\w.~+%$/-]*",
    "an http, https or file URL without a login",
    "https://HOST/debian",
)
_WORD = matching(r"[\w./][\w./-]{0,63}", "one word", "main")
_BEGIN, _END = "-----BEGIN PGP PUBLIC KEY BLOCK-----", "-----END PGP PUBLIC KEY BLOCK-----"
# The first byte of a public key's packet, in the old and the new format.
_PUBLIC_KEY_TAGS = (b"\x98", b"\x99", b"\x9a", b"\xc6")


def armoured(key: bytes) -> str:
    """Only the public keys in a file, which may be text or binary."""
    if blocks := re.findall(f"{_BEGIN}.*?{_END}", key.decode(errors="replace").replace("\r", ""), re.DOTALL):
        return "".join(f"{block}\n" for block in blocks)
    if not key.startswith(_PUBLIC_KEY_TAGS):
        raise Failure("'key_file' holds no public OpenPGP key; export one with `gpg --armor --export`")
    body = "\n".join(re.findall(".{1,64}", base64.b64encode(key).decode()))
    return f"{_BEGIN}\n\n{body}\n={base64.b64encode(_crc24(key)).decode()}\n{_END}\n"


def _crc24(data: bytes) -> bytes:
    """As RFC 4880 defines it."""
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _ in range(8):
            crc <<= 1
            if crc & 0x1000000:
                crc ^= 0x1864CFB
    return crc.to_bytes(3, "big")


def _label(args: Args) -> str:
    return f"moorage.{args['name']}"


def _sha256(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def _edited(mark: Args) -> list[str]:
    return [path for path, ours in mark.get("written", {}).items() if _sha256(read_file(path)) not in ours]


def _look(task_item: TaskItem) -> Finding | None:
    mark = task_item.mark
    if not mark.get("url"):
        return Finding("add")
    if mark.get("digest") != task_item.digest:
        return Finding("update", "" if mark["url"] == task_item.args["url"] else f"it was {mark['url']}")
    edited = _edited(mark)
    return Finding("update", f"changed on the host: {some_of(edited)}") if edited else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, mark, manager = task_item.args, task_item.mark, require_manager()
    require_root("change the sources of packages")
    key = armoured(b"".join(content_of(task_item)))
    repository = Repository(args["url"], key, args.get("suite", ""), " ".join(args.get("components", ())))
    files = manager.repository_files(_label(args), repository)
    before = {path: read_file(path) for path in files}
    if not mark and any(content is not None for content in before.values()):
        raise Failure(f"another site or program has written {some_of(list(files))}; give the repository another name")
    known = mark.get("written", {})
    task_item.note(digest="", written={path: [*known.get(path, ()), _sha256(it)] for path, it in files.items()})
    task_item.changing()
    set_repository(manager, _label(args), repository)
    trouble = manager.refresh()
    if is_about(trouble, _label(args), args["url"]):
        write_repository_files(before)
        task_item.context.marks.set(task_item.key, mark or None)
        cure = "check its URL, suite and key"
        raise Failure(f"{manager.name} cannot use the repository {args['name']}, so it was taken back; {cure}", trouble)
    task_item.settle(url=args["url"], written={path: [_sha256(content)] for path, content in files.items()})
    return True


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    there = [path for path in task_item.mark["written"] if read_file(path) is not None]
    if edited := [path for path in _edited(task_item.mark) if path in there]:
        return Finding(LEAVE, f"changed on the host: {some_of(edited)}")
    return Finding("remove") if there else None


def _remove(task_item: TaskItem) -> bool:
    task_item.changing()
    for path in reversed(list(task_item.mark["written"])):
        discard(path)
    return True


REPOSITORY = TaskDriver(
    keys={
        "name": Key(matching(r"[a-z0-9][a-z0-9_-]{0,63}", "a name in lower case", "nginx"), "Its name", required=True),
        "url": Key(_URL, "Its address", required=True),
        "suite": Key(_WORD, "For apt, its suite. By default the host's codename"),
        "components": Key(list_of(_WORD), "For apt, its components. By default main"),
    },
    either=("key_file",),
    attached=Attached("key_file", "The public key that signs it"),
    label=lambda args: f"repository {args['name']}, {args['url']}",
    verb="add",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    timeout=lambda args: 2.0 * FETCH_TIMEOUT,
    identity=lambda args: f"repository {args['name']}",
)
