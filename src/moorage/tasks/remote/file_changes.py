"""Making, writing and adjusting files, directories and links."""

from __future__ import annotations

import errno
import os
import stat
from typing import Any

from moorage.hosts.remote.files import draft_of, make_folder, remove_file, sync_folder
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.file_access import holds_a_secret, id_of, mode_for
from moorage.tasks.remote.file_removal import forget, make_parent, spare_draft, unlink
from moorage.tasks.remote.file_state import is_as_left, mark_about, path_of, target_path, was_filled
from moorage.tasks.remote.originals import is_in_place, is_kept, keep_aside, original_at
from moorage.tasks.remote.task_item import ADOPT, PROTECT, Finding, TaskItem
from moorage.tasks.remote.transfer import content_of
from moorage.tasks.remote.writing import Access, access_of, can_give, is_irreplaceable, put, put_link

_CAPABILITIES = "security.capability"


def act(task_item: TaskItem, finding: Finding) -> bool:
    path, state, action = target_path(task_item), task_item.args["state"], finding.action
    if task_item.mark and not mark_about(task_item, path):
        forget(task_item)
        task_item.context.marks.set(task_item.key, None)
    if action in ("remove", "replace"):
        task_item.changing()
        if not unlink(path):
            raise Failure(f"the directory {task_item.label} is not empty; remove what is in it first")
        if state == "absent":
            return True
        action = "create"
    # It counts as ours only from the moment before it is made: if that fails, someone else may make it.
    still_ours = action != "create" and task_item.mark.get("created", False) and task_item.mark["state"] == state
    task_item.note(created=still_ours, state=state, **({"real": path} if path != path_of(task_item.key) else {}))
    if action == ADOPT:
        if holds_a_secret(task_item.args):
            task_item.note(secret=True)
        return False
    if action in ("adjust", PROTECT):
        _adjust(task_item, path, announce=action != PROTECT)
    elif state == "file":
        _write(task_item, path, action == "create")
    else:
        _make(task_item, path, action == "create")
    if (withheld := task_item.args.get("withheld", 0)) != task_item.mark.get("withheld", 0):
        task_item.note(withheld=withheld)
    return True


def _adjust(task_item: TaskItem, path: str, announce: bool) -> None:
    remove_file(draft_of(path))
    if task_item.args["state"] == "link":
        return
    found = access_of(path)
    found = found._replace(mode=task_item.mark.get("owed_mode") or found.mode)
    access = _access_for(task_item.args, task_item.mark, found, writing=False)
    if announce:
        task_item.changing()
    if access.owner != found.owner:
        # A new owner or group drops the setuid and setgid bits, and capabilities.
        if access.mode & (stat.S_ISUID | stat.S_ISGID):
            task_item.note(owed_mode=access.mode)
        os.chown(path, *access.owner)
        if found.attributes and _CAPABILITIES in found.attributes:
            os.setxattr(path, _CAPABILITIES, found.attributes[_CAPABILITIES])
    if stat.S_IMODE(os.stat(path).st_mode) != access.mode:
        os.chmod(path, access.mode)
    task_item.note(owed_mode=None, secret=bool(task_item.mark.get("secret")) or holds_a_secret(task_item.args))
    sync_folder(os.path.dirname(path))


def _make(task_item: TaskItem, path: str, new: bool) -> None:
    """A directory, or a link."""
    access = _access_for(task_item.args, {}, None, writing=False)
    make_parent(task_item.context, path)
    if new and not os.access(os.path.dirname(path), os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    _keep_original(task_item, path)
    task_item.changing()
    created = new or task_item.mark["created"]
    if task_item.args["state"] == "link":
        target = task_item.args["target"]
        task_item.note(created=created, target=target if new else os.readlink(path), coming=target)
        put_link(path, target)
        task_item.note(target=target, coming=None)
    else:
        task_item.note(created=created)
        make_folder(path, access.mode)
        if access.owner != (-1, -1):
            os.chown(path, *access.owner)
        os.chmod(path, access.mode)
    sync_folder(os.path.dirname(path))


def _write(task_item: TaskItem, path: str, new: bool) -> None:
    args, secret = task_item.args, holds_a_secret(task_item.args)
    regular = not new and not os.path.islink(path)
    if regular and was_filled(task_item.mark, os.stat(path)):
        task_item.note(created=False)
    found = access_of(path) if os.path.isfile(path) else None
    if found and not regular and not can_give(found.owner):
        found = found._replace(owner=(-1, -1))
    access = _access_for(args, task_item.mark, found, writing=True)
    in_place = regular and (args.get("in_place", False) or is_irreplaceable(path))
    written = {"sha256": args["sha256"], "masked": args["masked"], "executable": args.get("executable")}
    written["secret_tags"] = args.get("secret_tags")
    make_parent(task_item.context, path)

    def before_it_counts(draft: str) -> None:
        validate(task_item, draft)
        _keep_original(task_item, path)
        task_item.changing()
        # Where there is no old content to keep, this one mark does for both sides of the change.
        known = dict(written, created=True) if new else {"coming": args["sha256"]}
        task_item.note(secret=bool(task_item.mark.get("secret")) or secret, **known)

    put(path, content_of(task_item), access, before_it_counts, spare_draft(task_item) if in_place else "")
    task_item.note(**written, secret=secret, **({} if new else {"coming": None, "in_place": in_place}))


def validate(task_item: TaskItem, draft: str) -> None:
    if words := task_item.args.get("validate"):
        try:
            run([word.replace("%s", draft) for word in words], cwd=task_item.args["cwd"])
        except Failure as failure:
            message = f"the new {task_item.label} was refused, and not put in place: {failure}"
            raise Failure(message, failure.output) from None


def _keep_original(task_item: TaskItem, path: str) -> None:
    """Only the first thing that we replace is kept. Later edits are drift, which the plan shows and repairs."""
    original = task_item.mark.get("original")
    if not os.path.lexists(path) or task_item.mark["created"]:
        return
    if original and is_kept(task_item.context, original):
        return
    if not is_as_left(path, task_item.mark):
        if not (original and is_in_place(path, original)):
            original = original_at(path)
        task_item.note(original=original)
        keep_aside(task_item.context, path, original)


def _access_for(args: dict[str, Any], mark: dict[str, Any], found: Access | None, writing: bool) -> Access:
    user, group = id_of(args, "owner"), id_of(args, "group")
    if not found:
        return Access(mode_for(args, mark, None, writing), (user, group))
    owner = (found.owner[0] if user < 0 else user, found.owner[1] if group < 0 else group)
    return Access(mode_for(args, mark, found.mode, writing), owner, found.attributes)
