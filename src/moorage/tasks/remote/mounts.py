"""The `mount` task: a file system that is mounted now, and has its line in /etc/fstab.

Beside what an edit notes, its mark has the source that we `mounted`, if we did.
"""

from __future__ import annotations

import os
import re
from typing import Collection, NamedTuple

from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import has_systemd, require_root
from moorage.tasks.remote.declaration import PATH, Args, Key, Refused, matching, one_of
from moorage.tasks.remote.edits import Editor
from moorage.tasks.remote.file_removal import make_parent, prune_folders
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LEAVE, Finding, TaskItem
from moorage.tasks.remote.text_file import Place

_FSTAB = "/etc/fstab"
_FLAGS = {"ro", "nosuid", "nodev", "noexec", "noatime", "nodiratime"}
"""The options that the kernel reports just as they were given."""
_TIMEOUT = 120


class Mounted(NamedTuple):
    source: str
    fstype: str
    flags: Collection[str]


def _escaped(field: str) -> str:
    return re.sub(r"[ \t\\]", lambda match: f"\\{ord(match[0]):03o}", field)


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _line(args: Args) -> str:
    fields = (args["src"], args["path"], args["fstype"], args.get("opts", "defaults"), 0, args.get("passno", 0))
    return " ".join(_escaped(str(field)) for field in fields)


def _place(lines: list[str], args: Args, ours: list[str]) -> Place:
    """A new line goes before those of any mounts below it."""
    rows = {number: line.split() for number, line in enumerate(lines) if not line.lstrip().startswith("#")}
    points = {number: os.path.normpath(_unescaped(row[1])) for number, row in rows.items() if len(row) > 1}
    found = [number for number, point in points.items() if point == args["path"]]
    below = [number for number, point in points.items() if point.startswith(args["path"] + "/")]
    equivalent = len(found) == 1 and [*rows[found[0]], "0", "0"][:6] == _line(args).split()
    return Place(found, min(below, default=len(lines)), equivalent=equivalent)


_EDITOR = Editor(lambda args: [_line(args)], _place, path=lambda args: os.path.realpath(_FSTAB))


def _mounted_at(path: str) -> Mounted | None:
    """The uppermost. The path itself is not touched, since a file server that is down would hang that."""
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    found = None
    for line in os.fsdecode(read_file("/proc/self/mountinfo") or b"").splitlines():
        general, _, specific = (half.split(" ") for half in line.partition(" - "))
        if _unescaped(general[4]) == real:
            found = Mounted(_unescaped(specific[1]), specific[0], set(general[5].split(",")))
    return found


def _is_bind(args: Args) -> bool:
    return not {"bind", "rbind"}.isdisjoint(args["opts"].split(","))


def _has_source(mounted: Mounted, args: Args) -> bool:
    source = args["src"]
    if _is_bind(args):
        return os.path.exists(source) and os.path.samefile(source, args["path"])
    if re.match(r"(PART)?(UUID|LABEL)=", source):
        source = run(["findfs", source], check=False).stdout.strip()
    if source.startswith("/dev/"):
        return bool(os.path.realpath(source) == os.path.realpath(mounted.source))
    if mounted.source.startswith("/dev/loop"):
        backing = read_file(f"/sys/block/{os.path.basename(mounted.source)}/loop/backing_file") or b""
        return bool(os.fsdecode(backing).strip() == os.path.realpath(source))
    return bool(source.rstrip("/") == mounted.source.rstrip("/"))


def _is_ours(mounted: Mounted, mark: Args) -> bool:
    """The kernel may spell a source otherwise than it was given, so what it `shows` is noted too."""
    ours = mark.get("mounted")
    return bool(ours) and (_has_source(mounted, mark["mounted"]) or mounted.source == mark.get("shows"))


def _is_wanted(mounted: Mounted, task_item: TaskItem) -> bool:
    args, mark = task_item.args, task_item.mark
    return _has_source(mounted, args) or (_is_ours(mounted, mark) and mark["mounted"]["src"] == args["src"])


def _wrong_flags(mounted: Mounted, args: Args) -> list[str]:
    options = set(args["opts"].split(","))
    wrong = [f"it lacks {flag}" for flag in sorted((options & _FLAGS).difference(mounted.flags))]
    return wrong + (["it is read-only"] if "rw" in options and "ro" in mounted.flags else [])


def _look(task_item: TaskItem) -> Finding | None:
    args, path = task_item.args, task_item.args["path"]
    in_fstab, mounted = _EDITOR.look(task_item), _mounted_at(path)
    edit = in_fstab or Finding("")
    if not mounted:
        if os.path.islink(path):
            return Finding(BLOCKED, f"{path} is a symbolic link; name the directory that it points to")
        if os.path.isdir(path) and os.listdir(path) and not task_item.mark.get("mounted"):
            return edit._replace(action="mount", detail="it hides what is in the directory", needs_grant=True)
        return edit._replace(action="mount")
    if not _is_wanted(mounted, task_item):
        if not _is_ours(mounted, task_item.mark):
            return Finding(BLOCKED, f"{mounted.source} is mounted at {path}; unmount it, or name it as 'src'")
        return edit._replace(action="replace", detail=f"it unmounts {mounted.source}", needs_grant=True)
    wrong = _wrong_flags(mounted, args)
    if wrong or edit.action == "update":
        return edit._replace(action="remount", detail=", ".join(wrong) or edit.detail)
    return in_fstab


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, path = task_item.args, task_item.args["path"]
    if finding.action != ADOPT:
        require_root("mount file systems")
        task_item.changing()
    words = ["--source", args["src"], "--target", path]
    if finding.action == "replace":
        run(["umount", "--", path], timeout=_TIMEOUT)
    if finding.action in ("mount", "replace"):
        task_item.note(mounted={key: args[key] for key in ("src", "path", "opts")}, shows=None)
        make_parent(task_item.context, os.path.join(path, "_"))
        run(["mount", "--types", args["fstype"], "--options", args["opts"], *words], timeout=_TIMEOUT)
        if not _is_bind(args) and (mounted := _mounted_at(path)):
            task_item.note(shows=mounted.source)
    elif finding.action == "remount":
        run(["mount", "--options", f"remount,{args['opts']}", *words], timeout=_TIMEOUT)
    # Only what has mounted gets into fstab, where a bad line would stop the next boot.
    if in_fstab := _EDITOR.look(task_item):
        _EDITOR.act(task_item, in_fstab)
        _tell_systemd()
    return finding.action != ADOPT


def _tell_systemd() -> None:
    if has_systemd():
        run(["systemctl", "daemon-reload"])


def _is_to_unmount(mark: Args) -> bool:
    mounted = _mounted_at(mark["mounted"]["path"]) if mark.get("mounted") else None
    return mounted is not None and _is_ours(mounted, mark)


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    in_fstab = _EDITOR.foresee(task_item, wanted)
    if (in_fstab and in_fstab.action == LEAVE) or not _is_to_unmount(task_item.mark):
        return in_fstab
    return Finding(
        "remove", "it is unmounted" + (f"; fstab goes back {in_fstab.detail}" if in_fstab and in_fstab.detail else "")
    )


def _remove(task_item: TaskItem) -> bool:
    """One that is busy fails here, and keeps its line."""
    task_item.changing()
    if _is_to_unmount(task_item.mark):
        run(["umount", "--", task_item.mark["mounted"]["path"]], timeout=_TIMEOUT)
    if _EDITOR.foresee(task_item, ()):
        _EDITOR.remove(task_item)
        _tell_systemd()
    return True


def _forget(task_item: TaskItem) -> None:
    _EDITOR.forget(task_item)
    if task_item.mark.get("mounted") and not _mounted_at(path := task_item.mark["mounted"]["path"]):
        prune_folders(task_item, path)


def _complete(args: Args) -> Args:
    if not args["path"].startswith("/") or args["fstype"] == "swap":
        raise Refused("it needs a file system, and an absolute 'path'", "give those; swap is not managed")
    return {**args, "create": True}


MOUNT = _EDITOR.driver(
    keys={
        "path": Key(PATH, "The mount point", required=True),
        "src": Key(
            matching(r"[^\s#-][^\r\n]*", "what to mount", "UUID=… or HOST:/export"),
            "What to mount",
            required=True,
            in_arguments=True,
        ),
        "fstype": Key(matching(r"\w[\w.,-]*", "a type of file system", "ext4"), "Its type", required=True),
        "opts": Key(
            matching(r"\S+", "options with commas between", "noatime,nofail"),
            "Its options",
            default="defaults",
            in_arguments=True,
        ),
        "passno": Key(one_of("0", "1", "2"), "When fsck checks it at boot. By default never", harmless=True),
    },
    label=lambda args: f"{args['src']} at {args['path']}",
    verb="mount",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    forget=_forget,
    complete=_complete,
    timeout=lambda args: 3.0 * _TIMEOUT,
    identity=lambda args: f"mount {args['path']}",
    edits_file=lambda args: _FSTAB,
    shown_content=lambda args: f"{_line(args)}\n",
    takes_over=False,
    removal_needs_grant=True,
)
