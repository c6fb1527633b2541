"""Files, directories and links."""

from __future__ import annotations

import base64
import errno
import grp
import hashlib
import os
import pwd
import stat
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import draft_of, make_folder, remove_file, replace_file, sync_folder
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.piece import PREFIX, Driver, Finding, Piece

LONGEST_DIFF = 256 << 10
_FOLDER = "folder "


def _path(piece: Piece) -> str:
    return os.path.expanduser(piece.key.split(" ", 2)[2])


def _status(path: str, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path) if follow and os.path.isdir(path) else os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _look(piece: Piece) -> Finding | None:
    path, state = _path(piece), piece.args["state"]
    status = _status(path, state == "directory")
    if state == "absent":
        return Finding("remove") if status else None
    if not status:
        return Finding("create", "", "")
    if piece.mark.get("created") and piece.mark["state"] != state:
        return Finding("replace", f"it was a {piece.mark['state']}", "")
    if state == "directory" and not stat.S_ISDIR(status.st_mode):
        raise Failure(f"{piece.label} is there, and is not a directory; move it away")
    if state != "directory" and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        raise Failure(f"{piece.label} is a directory or a device; move it away")
    if state == "link":
        if not stat.S_ISLNK(status.st_mode):
            raise Failure(f"{piece.label} is a file, which a link would destroy; remove it with 'state: absent'")
        if os.readlink(path) != piece.args["target"]:
            return Finding("update", "it points elsewhere")
    if state == "file" and stat.S_ISLNK(status.st_mode):
        if not piece.args["sha256"]:
            raise Failure(f"{piece.label} is a link; name the file that it points to")
        return Finding("update", "it takes the place of a link, whose target stays", "")
    details = [] if state == "link" else _other_attributes(piece, status)
    if state == "file" and piece.args["sha256"] not in ("", found := _sha256(path)):
        edited = ["changed on the host"] if piece.mark.get("sha256", found) != found else []
        return Finding("update", ", ".join(edited + details), _old_text(piece, path, bool(edited)))
    if state != "directory" and os.path.lexists(draft_of(path)):
        details.append("a draft was left beside it")
    return Finding("adjust", ", ".join(details)) if details else None


def _sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()


def _old_text(piece: Piece, path: str, edited: bool) -> str | None:
    """Of a file that held a secret and is as we wrote it, the masked text that was noted then."""
    if "masked" in piece.mark and piece.mark["masked"] is not None and not edited:
        return str(piece.mark["masked"])
    with open(path, "rb") as file:
        data = file.read(LONGEST_DIFF + 1)
    return None if len(data) > LONGEST_DIFF or b"\0" in data else data.decode(errors="replace")


def _other_attributes(piece: Piece, status: os.stat_result) -> list[str]:
    mode, found = _mode(piece), stat.S_IMODE(status.st_mode)
    details = [] if mode in (None, found) else [f"mode {found:04o} -> {mode:04o}"]
    for key, number in (("owner", status.st_uid), ("group", status.st_gid)):
        try:
            differs = _id(piece.args, key) not in (-1, number)
        except Failure:
            differs = True
        details += [f"{key} {number} -> {piece.args[key]}"] if differs else []
    return details


def _mode(piece: Piece) -> int | None:
    private = piece.args.get("masked") is not None and piece.mark.get("created")
    mode: int | None = piece.args.get("mode", 0o600 if private else None)
    return mode


def _id(args: dict[str, Any], key: str) -> int:
    name = args.get(key)
    if not name or name.isdigit():
        return int(name or -1)
    try:
        return pwd.getpwnam(name).pw_uid if key == "owner" else grp.getgrnam(name).gr_gid
    except KeyError:
        raise Failure(f"the {key} '{name}' does not exist; make it with a user task before this one") from None


def _act(piece: Piece, finding: Finding) -> bool:
    path, state = _path(piece), piece.args["state"]
    if finding.action in ("remove", "replace"):
        piece.changing()
        if not _unlink(path):
            raise Failure(f"the directory {piece.label} is not empty; remove what is in it first")
        if state == "absent":
            return True
        finding = Finding("create")
    owner = _id(piece.args, "owner"), _id(piece.args, "group")
    created = finding.action == "create" or piece.mark.get("created", False)
    # It counts as ours only from the moment before it is made: if that fails, someone else may make it.
    piece.note(created=created and finding.action != "create", state=state)
    _make_folder(piece.context, os.path.dirname(path))
    if state == "file" and finding.action != "adjust":
        _write(piece, path, owner, created)
        return True
    if finding.action == "create" and not os.access(os.path.dirname(path), os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    piece.changing()
    piece.note(created=created)
    remove_file(draft_of(path))
    if state == "link":
        os.symlink(piece.args["target"], draft_of(path))
        os.replace(draft_of(path), path)
    else:
        if finding.action == "create":
            make_folder(path, piece.args.get("mode", 0o755))
        if owner != (-1, -1):
            os.chown(path, *owner)
        if (mode := _mode(piece)) is not None or finding.action == "create":
            os.chmod(path, 0o755 if mode is None else mode)
    sync_folder(os.path.dirname(path))
    return True


def _write(piece: Piece, path: str, owner: tuple[int, int], created: bool) -> None:
    args, mode = piece.args, _mode(piece)
    before, written = _status(path, False), {"sha256": args["sha256"], "masked": args["masked"]}
    if before and stat.S_ISREG(before.st_mode):
        # What is not declared stays as it is.
        mode = stat.S_IMODE(before.st_mode) if mode is None else mode
        kept = (before.st_uid, before.st_gid) if os.geteuid() == 0 or before.st_uid == os.geteuid() else (-1, -1)
        owner = (kept[0] if owner[0] < 0 else owner[0], kept[1] if owner[1] < 0 else owner[1])

    def before_it_counts(draft: str) -> None:
        if args.get("validate"):
            try:
                run([word.replace("%s", draft) for word in args["validate"]], cwd=args["cwd"])
            except Failure as failure:
                raise Failure(
                    f"the new {piece.label} was refused, and not put in place: {failure}", failure.output
                ) from None
        piece.changing()
        # Where there is no old content to describe, this one mark does for both sides of the change.
        known = {} if before else written
        piece.note(created=created, secret=piece.mark.get("secret") or args["masked"] is not None, **known)

    content = base64.b64decode(args["bytes"]) if "bytes" in args else args.get("content", "").encode()
    default = 0o644 if args["masked"] is None else 0o600
    replace_file(path, content, default if mode is None else mode, owner, before_it_counts)
    piece.note(**written, secret=args["masked"] is not None)


def _make_folder(context: Context, path: str) -> None:
    if not os.path.isdir(path):
        _make_folder(context, os.path.dirname(path))
        if os.path.lexists(path) and not os.path.isdir(path):
            raise Failure(f"{path} is there, and is not a directory; move it away")
        context.marks.set(_FOLDER + path, True)
        try:
            make_folder(path)
        except OSError:
            context.marks.set(_FOLDER + path, None)
            raise


def _unlink(path: str) -> bool:
    """False if it is a directory that holds something."""
    if os.path.islink(path) or not os.path.isdir(path):
        remove_file(path)
        return True
    try:
        os.rmdir(path)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY):
            raise
        return False
    return True


def _is_ours(mark: dict[str, Any], status: os.stat_result | None) -> bool:
    """Not if another kind of thing has taken its place, or if we made it empty and something has filled it."""
    if not status or not mark.get("created"):
        return False
    if mark["state"] == "file":
        return stat.S_ISREG(status.st_mode) and (mark.get("sha256") != "" or not status.st_size)
    return stat.S_ISLNK(status.st_mode) if mark["state"] == "link" else stat.S_ISDIR(status.st_mode)


def _remove(piece: Piece) -> bool:
    path, marks = _path(piece), piece.context.marks
    remove_file(draft_of(path))
    ours = _is_ours(piece.mark, _status(path, False))
    if ours:
        piece.changing()
        if piece.mark["state"] == "directory":
            marks.set(_FOLDER + path, True)
        else:
            os.unlink(path)
    others = [os.path.expanduser(key.split(" ", 2)[2]) for key in marks.entries if key.startswith(f"{PREFIX}file ")]
    others.remove(path)
    folder = path
    # A directory that we made goes with the last of our files in it, unless it holds someone else's.
    while folder != os.path.dirname(folder) and not any(f"{other}/".startswith(f"{folder}/") for other in others):
        if marks.get(_FOLDER + folder):
            if os.path.isdir(folder) and not os.path.islink(folder):
                _unlink(folder)
            marks.set(_FOLDER + folder, None)
        folder = os.path.dirname(folder)
    return ours and not os.path.lexists(path)


FILE = Driver(_look, _act, _remove)
