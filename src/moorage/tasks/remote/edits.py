"""Changing some lines of a file that others own, and putting back what was there.

An edit's mark has its `args`, the lines that it has `written`, and those that they `displaced`. While a write is under
way, `former` has our lines from before it. `shared` has what the file's edits have done to it beside their own lines.
`source` has the lines from which ours were derived, and `digest` tells whether `args` are still the task's.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from contextlib import nullcontext
from typing import Any, Callable, Collection, ContextManager, NamedTuple

from moorage.hosts.remote.files import draft_of, remove_file, write_draft
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import BOOLEAN, PATH, Args, Key, TaskDriver, one_of
from moorage.tasks.remote.file_access import VALIDATE
from moorage.tasks.remote.file_changes import validate
from moorage.tasks.remote.file_removal import make_parent, prune_folders, spare_draft
from moorage.tasks.remote.registry import driver_of_mark
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LEAVE, Finding, TaskItem
from moorage.tasks.remote.text_file import Place, TextFile, displaced_by, read_text_file, replaced, with_displaced
from moorage.tasks.remote.writing import Access, access_of, is_irreplaceable, put

EDIT_KEYS = {
    "path": Key(PATH, "The file to edit", required=True),
    "state": Key(one_of("present", "absent"), "Whether the file has it", default="present", harmless=True),
    "create": Key(BOOLEAN, "Whether to make the file if it is missing", harmless=True),
    "validate": VALIDATE,
}


def edit_identity(driver: str, path: str, *what: str) -> str:
    """`what` tells the edits of one file apart. It may be a secret, or hold spaces."""
    return f"{driver} {path} {hashlib.sha256(json.dumps(what).encode()).hexdigest()[:16]}"


def _path(args: Args) -> str:
    return os.path.realpath(os.path.expanduser(str(args["path"])))


class Editor(NamedTuple):
    wanted: Callable[[Args], list[str]]
    """The lines that the file is to have."""
    place: Callable[[list[str], Args, list[str]], Place]
    """Finds the edit among a file's lines. It is also given those that it wrote before."""
    tidy: Callable[[list[str], dict[str, Any]], list[str]] = lambda lines, shared: lines
    """Takes out the `opening` of a place, which `shared` has, once nothing needs it."""
    path: Callable[[Args], str] = _path
    acting: Callable[[Args], ContextManager[object]] = lambda args: nullcontext()
    """Surrounds each access to the file, and may give up root's rights for it."""
    prepare: Callable[[TaskItem, str], None] = lambda task_item, path: make_parent(task_item.context, path)
    """Makes the directory for a new file."""
    new_mode: Callable[[Args], int] = lambda args: 0o600 if args.get("holds_secret") else 0o644
    restores_absent: bool = True
    """Whether lines that `state: absent` took out come back when the task goes."""
    derived: Callable[[Args, list[str]], list[str] | None] = lambda args, source: None
    """The lines that the file is to have, if they are made from those that they replace. With none, nothing changes."""

    def driver(self, **declared: Any) -> TaskDriver:
        host_side = {"look": self.look, "act": self.act, "foresee": self.foresee, "remove": self.remove}
        traits = {"verb": "update", "forget": self.forget, "takes_over": True, "disturbed": self.disturbed}
        return TaskDriver(**{**traits, **host_side, **declared})

    def look(self, task_item: TaskItem) -> Finding | None:
        args, mark = task_item.args, task_item.mark
        file = self._read(args)
        if file.mode is None and self._wanted(args) and not args.get("create"):
            raise Failure(f"{args['path']} does not exist; add 'create: true', or make it with an earlier task")
        place = self.place(file.lines, args, _ours(mark))
        current = file.at(place)
        wanted = self._fitted(args, mark, current, place)
        if current == wanted or (wanted and place.equivalent):
            return None if mark.get("digest") == task_item.digest and "former" not in mark else Finding(ADOPT)
        if rival := _rival(task_item, file, replaced(file.lines, place, wanted)):
            cure = "keep one of the two tasks, or make each match only its own lines"
            return Finding(BLOCKED, f"it would undo {rival}, which manages the same lines of {args['path']}; {cure}")
        public = file.mode is None or bool(file.mode & stat.S_IROTH)
        if args.get("holds_secret") and wanted and file.mode is not None and public:
            cure = 'give it mode: "0600" with an earlier file task'
            raise Failure(f"{args['path']} would hold a secret, and every user can read it; {cure}")
        action = "update" if current else "add"
        detail = "changed on the host" if mark.get("written") is not None and not _is_ours(current, mark) else ""
        quotable = public and not args.get("holds_secret") and not mark.get("secret")
        new = _printable(wanted) if quotable and wanted != self._wanted(args) else None
        return Finding(action if wanted else "remove", detail, _printable(current), not public, new=new)

    def act(self, task_item: TaskItem, finding: Finding) -> bool:
        args = task_item.args
        file = self._read(args)
        self._take_over(task_item, file)
        mark = task_item.mark
        place = self.place(file.lines, args, _ours(mark))
        current = file.at(place)
        secret = bool(args.get("holds_secret"))
        if finding.action == ADOPT:
            written = current if _is_ours(current, mark) else mark.get("written")
            task_item.note(
                args=args, path=file.path, written=written, secret=secret, digest=task_item.digest, first=False
            )
            task_item.drop("former")
            return False
        wanted = self._fitted(args, mark, current, place)
        shared = {**_shared(task_item, file.path), **file.changes_by_writing(), **place.openings()}
        facts = {
            "args": args,
            "path": file.path,
            "digest": task_item.digest,
            "written": wanted,
            "source": _source(mark, current),
            "former": current if _is_ours(current, mark) else None,
            "first": _is_unwritten(mark) and not _is_ours(current, mark),
            "displaced": self._displaced(mark, file, place, wanted),
            "shared": shared,
            "secret": secret or bool(mark.get("secret")),
        }
        if file.mode is None:
            self.prepare(task_item, file.path)
        self._write(task_item, args, file, file.encoded(replaced(file.lines, place, wanted)), facts)
        task_item.note(secret=secret, first=False)
        task_item.drop("former")
        return True

    def foresee(self, task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
        mark = task_item.mark
        if mark.get("written") is None:
            return None
        file = self._read(mark["args"])
        current = file.at(self.place(file.lines, mark["args"], _ours(mark)))
        returning = [text for _, text, _ in mark["displaced"]]
        if mark["written"] == [] and not (current and _is_ours(current, mark)):
            returning = [text for text in returning if text not in current]
            if not returning:
                return None
        elif not current or current == returning:
            return None
        elif not _is_ours(current, mark):
            return Finding(LEAVE, "it was changed on the host")
        if file.mode is None:
            return None
        if not returning:
            return Finding("remove")
        quotable = file.mode & stat.S_IROTH and not mark["secret"] and len(returning) == 1
        return Finding("restore", f"to: {_printable(returning).strip()}" if quotable else "as it was before")

    def remove(self, task_item: TaskItem) -> bool:
        mark, args = task_item.mark, task_item.mark["args"]
        file = self._read(args)
        place = self.place(file.lines, args, _ours(mark))
        displaced = mark["displaced"]
        if not _is_ours(file.at(place), mark):
            displaced = [entry for entry in displaced if entry[1] not in file.at(place)]
            place = place._replace(found=[])
        shared = _shared(task_item, file.path)
        lines = self.tidy(with_displaced(file.lines, place, displaced), shared)
        if shared.get("created") and not lines:
            task_item.changing()
            with self.acting(args):
                os.unlink(file.path)
        else:
            unterminated = lines[-1:] == [shared.get("unterminated")]
            self._write(task_item, args, file, file.encoded(lines, terminated=not unterminated), {})
        return True

    def disturbed(self, mark: Args, before: list[str], after: list[str]) -> bool:
        held = self._held(mark, before)
        if held is None:
            return False
        return self._held(mark, after) not in (held, self._wanted(mark["args"]), mark.get("written") or held)

    def _held(self, mark: dict[str, Any], lines: list[str]) -> list[str] | None:
        """The lines that an edit takes for its own. None if it cannot tell."""
        try:
            return [lines[number] for number in self.place(lines, mark["args"], _ours(mark)).found]
        except Failure:
            return None

    def forget(self, task_item: TaskItem) -> None:
        if path := task_item.mark.get("path"):
            remove_file(draft_of(path))
            remove_file(spare_draft(task_item))
            if not os.path.lexists(path):
                prune_folders(task_item, path)

    def _wanted(self, args: Args) -> list[str]:
        return [] if args.get("state") == "absent" else self.wanted(args)

    def _fitted(self, args: Args, mark: dict[str, Any], current: list[str], place: Place) -> list[str]:
        """The lines that are wanted in place of the current ones."""
        derived = self.derived(args, _source(mark, current))
        if derived is None:
            return [place.indentation + line for line in self._wanted(args)]
        return derived or self.derived(args, current) or current

    def _read(self, args: Args) -> TextFile:
        path = self.path(args)
        with self.acting(args):
            return read_text_file(path)

    def _displaced(self, mark: dict[str, Any], file: TextFile, place: Place, wanted: list[str]) -> list[Any]:
        """What we first replace is kept. A later change of our lines is drift, which the plan shows and repairs."""
        known: list[Any] = mark.get("displaced", [])
        if not wanted and not self.restores_absent:
            return []
        if _is_ours(file.at(place), mark):
            return known
        found = displaced_by(file.lines, place)
        if _is_unwritten(mark):
            return found
        if not wanted:
            texts = [text for _, text, _ in known]
            return known + [entry for entry in found if entry[1] not in texts and entry[1] not in _ours(mark)]
        return known

    def _take_over(self, task_item: TaskItem, file: TextFile) -> None:
        """If an edit that is about to go wrote these very lines, what it displaced is now this one's to put back."""
        marks = task_item.context.marks
        for key in task_item.job.get("leaving", ()):
            other = marks.get(key) or {}
            if other.get("path") != file.path or not other.get("written"):
                continue
            if file.at(self.place(file.lines, task_item.args, _ours(task_item.mark))) == other["written"]:
                facts = {name: other[name] for name in ("path", "written", "displaced", "shared", "secret")}
                task_item.note(args=task_item.args, source=other.get("source"), **facts)
                marks.set(key, dict(other, written=None))

    def _write(self, task_item: TaskItem, args: Args, file: TextFile, content: bytes, facts: dict[str, Any]) -> None:
        """`facts` are added to the mark just before the change."""
        if "validate" in args and facts:
            _try_out(task_item, file, content)
        task_item.changing()
        if facts:
            task_item.note(**facts)
        with self.acting(args):
            access = Access(self.new_mode(args)) if file.mode is None else access_of(file.path)
            in_place = file.mode is not None and (is_irreplaceable(file.path) or os.stat(file.path).st_nlink > 1)
            spare = spare_draft(task_item) if in_place else ""
            put(file.path, [content], access, lambda draft: file.require_unchanged(), spare)


def _rival(task_item: TaskItem, file: TextFile, lines: list[str]) -> str:
    """The task, if any, whose edit these new lines would undo. One that is about to change or go has no claim."""
    for key, digest in task_item.job.get("staying", {}).items():
        mark = task_item.context.marks.get(key) or {}
        if key == task_item.key or mark.get("path") != file.path or mark.get("digest") != digest:
            continue
        driver = driver_of_mark(mark)
        if driver and driver.disturbed and driver.disturbed(mark, file.lines, lines):
            return "{component}.{task}".format(**mark)
    return ""


def _source(mark: dict[str, Any], current: list[str]) -> list[str]:
    """What stands, or stood, where our lines go."""
    if not current or not _is_ours(current, mark):
        return current
    return mark.get("source") or [text for _, text, _ in mark["displaced"]]


def _try_out(task_item: TaskItem, file: TextFile, content: bytes) -> None:
    draft = draft_of(file.path) if os.access(os.path.dirname(file.path), os.W_OK) else spare_draft(task_item)
    try:
        write_draft(draft, [content], 0o600)
        validate(task_item, draft)
    finally:
        remove_file(draft)


def _printable(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape").decode(errors="replace")


def _ours(mark: dict[str, Any]) -> list[str]:
    return [*(mark.get("written") or ()), *(mark.get("former") or ())]


def _is_unwritten(mark: dict[str, Any]) -> bool:
    """Whether no write of this edit is known to have taken place. `first` is set while its first is under way."""
    return mark.get("written") is None or bool(mark.get("first"))


def _is_ours(lines: list[str], mark: dict[str, Any]) -> bool:
    return lines in (mark.get("written"), mark.get("former"))


def _shared(task_item: TaskItem, path: str) -> dict[str, Any]:
    shared: dict[str, Any] = {}
    for mark in task_item.context.marks.entries.values():
        if isinstance(mark, dict) and mark.get("path") == path:
            shared.update(mark.get("shared", {}))
    return shared
