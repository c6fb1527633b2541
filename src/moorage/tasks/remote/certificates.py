"""The `certificate` task: a private key, its certificate, and the certificate of the authority that signed it.

Each of the three files is an item. The controller makes the first two when the host asks, and keeps neither. Their
marks have what was `issued`, so that the host needs to read neither format.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from typing import Any

from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.tasks.remote.declaration import CONTENT, PATH, Args, Key, lazily, list_of, matching, one_of
from moorage.tasks.remote.file_access import ACCESS_KEYS
from moorage.tasks.remote.file_state import path_of, sha256_of
from moorage.tasks.remote.files import FILE
from moorage.tasks.remote.task_item import BLOCKED, Finding, TaskItem

KEY, CERTIFICATE, AUTHORITY = "privatekey_path", "path", "ca_path"
ECC, RSA = "ECC", "RSA"
_RENEWED_AFTER = 2 / 3
_DUE = "due"


def _issued(task_item: TaskItem, key: str) -> dict[str, Any]:
    """What was issued for a mark's file, if that is still what the file holds."""
    issued: dict[str, Any] = (task_item.context.marks.get(key) or {}).get("issued", {})
    path = path_of(key)
    return issued if issued and os.path.isfile(path) and sha256_of(path) == issued["sha256"] else {}


def _public_key(task_item: TaskItem) -> str:
    return str(_issued(task_item, FILE_PREFIX + task_item.args[KEY]).get("public_key", ""))


def _reason_to_issue(task_item: TaskItem) -> str:
    issued = _issued(task_item, task_item.key)
    if not issued:
        return "it is not the one that was issued"
    if task_item.args["part"] == KEY:
        return "" if issued.get("type", ECC) == task_item.args.get("type", ECC) else "its type changes"
    if issued["public_key"] != _public_key(task_item):
        return "its key changes"
    if issued["digest"] != task_item.digest:
        return "its names, its lifetime or its authority change"
    if time.time() > issued["renew_at"]:
        return f"it expires on {time.strftime('%Y-%m-%d', time.gmtime(issued['expires_at']))}"
    return ""


def _as_file(task_item: TaskItem, sha256: str, content: str = "") -> TaskItem:
    args = task_item.args
    file: Args = {key: args[key] for key in ("path", "owner", "group", "cwd") if key in args}
    file.update(state="file", sha256=sha256, content=content, mode=0o644, masked=None)
    if args["part"] == KEY:
        file.update(mode=args["mode"], masked="")
    return TaskItem(task_item.context, task_item.job, {"key": task_item.key, "label": task_item.label, "args": file})


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _look(task_item: TaskItem) -> Finding | None:
    if task_item.args["part"] == AUTHORITY:
        finding = FILE.look(_as_file(task_item, _sha256(task_item.args["ca"])))
    elif reason := _reason_to_issue(task_item):
        finding = FILE.look(_as_file(task_item, _DUE))
        if finding and finding.action not in ("create", BLOCKED):
            finding = finding._replace(detail=reason)
    else:
        finding = FILE.look(_as_file(task_item, task_item.mark["issued"]["sha256"]))
    return finding and finding._replace(old=None)


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args = task_item.args
    if args["part"] == AUTHORITY:
        return FILE.act(_as_file(task_item, _sha256(args["ca"]), args["ca"]), finding)
    if not _reason_to_issue(task_item):
        return FILE.act(_as_file(task_item, task_item.mark["issued"]["sha256"]), finding)
    answer = json.loads(task_item.ask("" if args["part"] == KEY else _public_key(task_item)))
    issued = {"sha256": _sha256(answer["pem"]), "public_key": answer["public_key"], "digest": task_item.digest}
    issued["type"] = args.get("type", ECC)
    # These are by the host's own clock, which may differ from the controller's.
    now, lifetime = time.time(), answer.get("lifetime", 0)
    times = {"renew_at": now + _RENEWED_AFTER * lifetime, "expires_at": now + lifetime}
    task_item.note(issued={**issued, **times}, state=task_item.mark.get("state", "file"))
    return FILE.act(_as_file(task_item, issued["sha256"], answer["pem"]), finding)


def _label(args: Args) -> str:
    return str(args.get(CERTIFICATE) or args.get(AUTHORITY))


_NAME = matching(
    r"(DNS:|IP:)?[A-Za-z0-9_*:][A-Za-z0-9_.:-]{0,252}", "a host's name in ASCII, or an address", "www.example.org"
)

CERTIFICATE_TASK = FILE._replace(
    keys={
        "authority": Key(
            CONTENT, "The authority's private key and certificate, in PEM", required=True, on_controller=True
        ),
        CERTIFICATE: Key(PATH, "The certificate's file"),
        KEY: Key(PATH, "Its private key's file"),
        AUTHORITY: Key(PATH, "A file for the authority's certificate", in_digest=False),
        "subject_alt_name": Key(list_of(_NAME), "The names and addresses that it is for"),
        "common_name": Key(matching(r"[ -~]{1,64}", "up to 64 ASCII characters", "app"), "By default its first name"),
        "type": Key(one_of(ECC, RSA), "The key's type: ECC by default, or RSA"),
        "days": Key(
            matching(r"[1-9][0-9]{0,3}", "a number of days", "90"), "Its lifetime", default="90", harmless=True
        ),
        "mode": ACCESS_KEYS["mode"]._replace(meaning="The private key's permissions", default=0o600, in_digest=False),
        "owner": ACCESS_KEYS["owner"]._replace(in_digest=False),
        "group": ACCESS_KEYS["group"]._replace(in_digest=False),
    },
    label=_label,
    verb="create",
    look=_look,
    act=_act,
    complete=lazily("moorage.tasks.authority:complete"),
    supply=lazily("moorage.tasks.authority:issue"),
    part_keys=(KEY, CERTIFICATE, AUTHORITY),
    attached=None,
    takes_input=False,
    writes_file=False,
)
