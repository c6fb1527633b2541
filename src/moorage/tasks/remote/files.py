"""Files, directories and links.

A mark says whether we `created` the thing, or else what `original` we kept aside, and what we last put there: the
`state`, with the content's `sha256` or the link's `target`.
"""

from __future__ import annotations

import base64
import errno
import os
import stat
from typing import Any

from moorage.hosts.remote.files import draft_of, make_folder, remove_file, sync_folder
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.file_access import access_for, differences, holds_a_secret, objection
from moorage.tasks.remote.file_removal import foresee, forget, make_parent, marked_path, remove, spare_draft, unlink
from moorage.tasks.remote.originals import is_in_place, is_kept, keep_aside, original_at
from moorage.tasks.remote.ownership import is_as_left, path_of
from moorage.tasks.remote.piece import ADOPT, BLOCKED, LONGEST_DIFF, PROTECT, Driver, Finding, Piece
from moorage.tasks.remote.writing import access_of, can_give, is_irreplaceable, put, put_link, sha256_of

_CAPABILITIES = "security.capability"


def _path(piece: Piece) -> str:
    path = path_of(piece.key)
    return os.path.realpath(path) if piece.args.get("follow") and os.path.islink(path) else path


def _mark(piece: Piece, path: str) -> dict[str, Any]:
    """Once a link leads elsewhere, what was noted is about another file."""
    return piece.mark if marked_path(piece) == path else {}


def _status(path: str, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path) if follow and os.path.isdir(path) else os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _look(piece: Piece) -> Finding | None:
    path, state = _path(piece), piece.args["state"]
    status, mark = _status(path, state == "directory"), _mark(piece, path)
    if state == "absent":
        return Finding("remove") if status else None
    if not status:
        return Finding("create", "", "")
    if mark.get("created") and mark["state"] != state and is_as_left(path, mark):
        return Finding("replace", f"it was a {mark['state']}", "")
    if state == "directory" and not stat.S_ISDIR(status.st_mode):
        raise Failure(f"{piece.label} is there, and is not a directory; move it away")
    if state != "directory" and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        raise Failure(f"{piece.label} is a directory or a device; move it away")
    if state == "link":
        finding = _look_at_link(piece, path)
    elif state == "directory":
        finding = _adjustment(piece.args, mark, status)
    elif stat.S_ISLNK(status.st_mode):
        finding = _look_over_link(piece, path)
    else:
        finding = _look_at_file(piece, path, status, mark)
    if not finding and state != "directory" and os.path.lexists(draft_of(path)):
        return Finding("adjust", "a draft was left beside it")
    # By its mark, another site can tell that the file is managed.
    return finding or (None if mark else Finding(ADOPT))


def _look_at_link(piece: Piece, path: str) -> Finding | None:
    if not os.path.islink(path):
        raise Failure(f"{piece.label} is a file, which a link would destroy; remove it with 'state: absent'")
    target = os.readlink(path)
    return None if target == piece.args["target"] else Finding("update", f"it points to {target}")


def _look_over_link(piece: Piece, path: str) -> Finding:
    if not piece.args["sha256"]:
        raise Failure(f"{piece.label} is a link; write 'follow: true', or name the file that it points to")
    details = ["it takes the place of a link, whose target stays; 'follow: true' would write there"]
    if os.path.isfile(path):
        if reason := objection(piece.args, {}, os.stat(path)):
            return Finding(BLOCKED, f"{piece.label} {reason}")
        details += differences(piece.args, {}, os.stat(path), writing=True)
    return Finding("update", ", ".join(details), "")


def _look_at_file(piece: Piece, path: str, status: os.stat_result, mark: dict[str, Any]) -> Finding | None:
    args = piece.args
    found = args["sha256"] and sha256_of(path)
    writing = found != args["sha256"]
    if writing and _was_filled(mark, status):
        mark = dict(mark, created=False)
    if reason := objection(args, mark, status):
        return Finding(BLOCKED, f"{piece.label} {reason}")
    if not writing:
        return _adjustment(args, mark, status)
    details = differences(args, mark, status, writing=True)
    edited = mark.get("sha256", found) != found
    if edited:
        details.insert(0, "changed on the host")
    if status.st_nlink > 1 and not args.get("in_place") and not is_irreplaceable(path):
        details.append("its other hard links keep the old content; 'in_place: true' would change them too")
    private = not mark.get("sha256") and not status.st_mode & stat.S_IROTH
    return Finding("update", ", ".join(details), _old_text(mark, path, edited), private)


def _was_filled(mark: dict[str, Any], status: os.stat_result) -> bool:
    """Whether we only made it exist, so that all its content is someone else's."""
    return mark.get("sha256") == "" and not mark.get("coming") and status.st_size > 0


def _adjustment(args: dict[str, Any], mark: dict[str, Any], status: os.stat_result) -> Finding | None:
    mode, details = stat.S_IMODE(status.st_mode), differences(args, mark, status, writing=False)
    if mark.get("owed_mode") not in (None, mode):
        return Finding("adjust", ", ".join([*details, f"its mode was {mark['owed_mode']:04o}"]))
    if not details:
        return None
    only_the_mode = not differences(dict(args, mode=mode), mark, status, writing=False)
    protects = only_the_mode and holds_a_secret(args) and "mode" not in args
    return Finding(PROTECT if protects else "adjust", ", ".join(details))


def _old_text(mark: dict[str, Any], path: str, edited: bool) -> str | None:
    """Of a file that held a secret and is as we wrote it, the masked text that was noted then."""
    if mark.get("masked") is not None and not edited:
        return str(mark["masked"])
    with open(path, "rb") as file:
        data = file.read(LONGEST_DIFF + 1)
    return None if len(data) > LONGEST_DIFF or b"\0" in data else data.decode(errors="replace")


def _act(piece: Piece, finding: Finding) -> bool:
    path, state, action = _path(piece), piece.args["state"], finding.action
    if piece.mark and not _mark(piece, path):
        forget(piece)
        piece.context.marks.set(piece.key, None)
    if action in ("remove", "replace"):
        piece.changing()
        if not unlink(path):
            raise Failure(f"the directory {piece.label} is not empty; remove what is in it first")
        if state == "absent":
            return True
        action = "create"
    # It counts as ours only from the moment before it is made: if that fails, someone else may make it.
    still_ours = action != "create" and piece.mark.get("created", False) and piece.mark["state"] == state
    piece.note(created=still_ours, state=state, **({"real": path} if path != path_of(piece.key) else {}))
    if action == ADOPT:
        if holds_a_secret(piece.args):
            piece.note(secret=True)
        return False
    if action in ("adjust", PROTECT):
        _adjust(piece, path, announce=action != PROTECT)
    elif state == "file":
        _write(piece, path, action == "create")
    else:
        _make(piece, path, action == "create")
    return True


def _adjust(piece: Piece, path: str, announce: bool) -> None:
    remove_file(draft_of(path))
    if piece.args["state"] == "link":
        return
    found = access_of(path)
    found = found._replace(mode=piece.mark.get("owed_mode") or found.mode)
    access = access_for(piece.args, piece.mark, found, writing=False)
    if announce:
        piece.changing()
    if access.owner != found.owner:
        # A new owner or group drops the setuid and setgid bits, and capabilities.
        if access.mode & (stat.S_ISUID | stat.S_ISGID):
            piece.note(owed_mode=access.mode)
        os.chown(path, *access.owner)
        if found.attributes and _CAPABILITIES in found.attributes:
            os.setxattr(path, _CAPABILITIES, found.attributes[_CAPABILITIES])
    if stat.S_IMODE(os.stat(path).st_mode) != access.mode:
        os.chmod(path, access.mode)
    piece.note(owed_mode=None, secret=bool(piece.mark.get("secret")) or holds_a_secret(piece.args))
    sync_folder(os.path.dirname(path))


def _make(piece: Piece, path: str, new: bool) -> None:
    """A directory, or a link."""
    access = access_for(piece.args, {}, None, writing=False)
    make_parent(piece.context, path)
    if new and not os.access(os.path.dirname(path), os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    _keep_original(piece, path)
    piece.changing()
    created = new or piece.mark["created"]
    if piece.args["state"] == "link":
        target = piece.args["target"]
        piece.note(created=created, target=target if new else os.readlink(path), coming=target)
        put_link(path, target)
        piece.note(target=target, coming=None)
    else:
        piece.note(created=created)
        make_folder(path, access.mode)
        if access.owner != (-1, -1):
            os.chown(path, *access.owner)
        os.chmod(path, access.mode)
    sync_folder(os.path.dirname(path))


def _write(piece: Piece, path: str, new: bool) -> None:
    args, secret = piece.args, holds_a_secret(piece.args)
    regular = not new and not os.path.islink(path)
    if regular and _was_filled(piece.mark, os.stat(path)):
        piece.note(created=False)
    found = access_of(path) if os.path.isfile(path) else None
    if found and not regular and not can_give(found.owner):
        found = found._replace(owner=(-1, -1))
    access = access_for(args, piece.mark, found, writing=True)
    in_place = regular and (args.get("in_place", False) or is_irreplaceable(path))
    written = {"sha256": args["sha256"], "masked": args["masked"], "executable": args.get("executable")}
    make_parent(piece.context, path)

    def before_it_counts(draft: str) -> None:
        _validate(piece, draft)
        _keep_original(piece, path)
        piece.changing()
        # Where there is no old content to original_at, this one mark does for both sides of the change.
        known = dict(written, created=True) if new else {"coming": args["sha256"]}
        piece.note(secret=bool(piece.mark.get("secret")) or secret, **known)

    content = base64.b64decode(args["bytes"]) if "bytes" in args else args.get("content", "").encode()
    put(path, [content], access, before_it_counts, spare_draft(piece) if in_place else "")
    piece.note(**written, secret=secret, **({} if new else {"coming": None, "in_place": in_place}))


def _validate(piece: Piece, draft: str) -> None:
    if words := piece.args.get("validate"):
        try:
            run([word.replace("%s", draft) for word in words], cwd=piece.args["cwd"])
        except Failure as failure:
            message = f"the new {piece.label} was refused, and not put in place: {failure}"
            raise Failure(message, failure.output) from None


def _keep_original(piece: Piece, path: str) -> None:
    """Only the first thing that we replace is kept. Later edits are drift, which the plan shows and repairs."""
    original = piece.mark.get("original")
    if not os.path.lexists(path) or piece.mark["created"]:
        return
    if original and is_kept(piece.context, original):
        return
    if not is_as_left(path, piece.mark):
        if not (original and is_in_place(path, original)):
            original = original_at(path)
        piece.note(original=original)
        keep_aside(piece.context, path, original)


FILE = Driver(_look, _act, remove, foresee, forget)
