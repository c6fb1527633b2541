"""The `unarchive` task.

Each item has a manifest in the host's folder, with what it has put at each path. While it is being unpacked, a path has
both its old and its new entry there, so that either is known as ours after a crash.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Collection, Dict, List

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.archive_members import (
    DIRECTORY,
    FILE,
    HARD_LINK,
    TOP,
    Entry,
    listing_of,
    members_of,
    parents_of,
)
from moorage.tasks.remote.archive_tree import Tree
from moorage.tasks.remote.declaration import COUNT, PATH, Args, Attached, Key, Refused, TaskDriver
from moorage.tasks.remote.downloads import DOWNLOAD_KEYS, check_download, clear_spool, downloaded, spooled
from moorage.tasks.remote.file_access import ACCESS_KEYS, id_of, withheld_below, withheld_by
from moorage.tasks.remote.file_removal import make_parent, prune_folders
from moorage.tasks.remote.task_item import LEAVE, Finding, TaskItem, some_of
from moorage.tasks.remote.transfer import content_of

Manifest = Dict[str, List[Entry]]


def _manifest_path(context: Context, key: str) -> str:
    return os.path.join(context.folder, f"unpacked.{hashlib.sha256(key.encode()).hexdigest()[:24]}")


def _read_manifest(context: Context, key: str) -> Manifest:
    stored = json.loads(read_file(_manifest_path(context, key)) or "{}")
    return {name: [Entry(*entry) for entry in entries] for name, entries in stored.items()}


def _write_manifest(task_item: TaskItem, manifest: Manifest) -> None:
    replace_file(_manifest_path(task_item.context, task_item.key), json.dumps(manifest).encode(), 0o600)


def _tree(args: Args) -> Tree:
    return Tree(os.path.expanduser(args["path"]), (id_of(args, "owner"), id_of(args, "group")))


def _is_as_left(found: Entry | None, ours: list[Entry]) -> bool:
    return found is not None and any(found[:2] == entry[:2] for entry in ours)


def _edited(tree: Tree, manifest: Manifest) -> list[str]:
    return [name for name, ours in manifest.items() if (found := tree.entry(name)) and not _is_as_left(found, ours)]


def _look(task_item: TaskItem) -> Finding | None:
    tree, mark, context = _tree(task_item.args), task_item.mark, task_item.context
    manifest = _read_manifest(context, task_item.key)
    if mark.get("digest") != task_item.digest:
        edited = _edited(tree, manifest)
        for key, other in context.marks.entries.items():
            if key not in task_item.job["staying"] and isinstance(other, dict) and other.get("path") == tree.top:
                edited += _edited(tree, _read_manifest(context, key))
        fate = f"each file that the new archive has too is replaced, and first copied to {context.folder}"
        return Finding("unpack", f"changed on the host: {some_of(edited)}; {fate}" if edited else "")
    changed = [name for name, ours in manifest.items() if tree.entry(name) not in ours or not tree.has_owner(name)]
    changed += [name for name in mark.get("found_there", ()) if not tree.status(name)]
    return Finding("unpack", f"changed on the host: {some_of(changed)}") if changed else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, context = task_item.args, task_item.context
    tree = _tree(args)
    former = [key for key in task_item.job.get("leaving", ()) if (context.marks.get(key) or {}).get("path") == tree.top]
    old: Manifest = {}
    for key in (*former, task_item.key):
        for name, entries in _read_manifest(context, key).items():
            old.setdefault(name, []).extend(entries)
    with spooled(task_item, downloaded(args) if "url" in args else content_of(task_item)) as archive:
        listing = listing_of(archive, args.get("strip_components", 0), _room_at(tree.top))
        top = listing.pop(TOP, Entry(DIRECTORY, "", 0o755))
        if not listing:
            raise Failure("the archive has nothing to unpack; check it, and 'strip_components'")
        new = _ours_of(tree, listing, old)
        new = _shielded(new, _exposed(task_item, tree, top, listing, new))
        if task_item.mark.get("digest") != task_item.digest:
            _keep_edited(context, tree, {name: old[name] for name in old.keys() & new.keys()}, new)
        found_there = [name for name, entry in listing.items() if name not in new and entry.kind != DIRECTORY]
        task_item.note(path=tree.top, digest="", found_there=found_there)
        _write_manifest(task_item, {**old, **{name: [*old.get(name, ()), entry] for name, entry in new.items()}})
        for key in former:
            discard(_manifest_path(context, key))
        task_item.changing()
        _make_top(task_item, tree, top.mode)
        _delete(tree, {name: ours for name, ours in old.items() if name not in new})
        _unpack(tree, archive, args.get("strip_components", 0), new)
    _write_manifest(task_item, {name: [entry] for name, entry in new.items()})
    task_item.settle()
    return True


def _room_at(path: str) -> int:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    disk = os.statvfs(path)
    return disk.f_bavail * disk.f_frsize


def _ours_of(tree: Tree, listing: dict[str, Entry], old: Manifest) -> dict[str, Entry]:
    """The entries that we are to own. What others have there stays theirs, and must be the same as the archive's."""
    ours, clashes = {}, []
    for name, entry in listing.items():
        found = tree.entry(name)
        if found and name not in old:
            clashes += [] if _is_as_left(found, [entry]) else [name]
        elif found and found.kind == DIRECTORY != entry.kind and _holds_others(tree, name, old):
            clashes.append(name)
        else:
            ours[name] = entry
    if clashes:
        cure = "move that away, or unpack into a directory of its own"
        raise Failure(f"the archive would replace what others have in {tree.top}: {some_of(clashes)}; {cure}")
    return ours


def _holds_others(tree: Tree, directory: str, old: Manifest) -> bool:
    for parent, directories, files in os.walk(os.path.join(tree.top, directory)):
        names = (os.path.relpath(os.path.join(parent, name), tree.top) for name in (*directories, *files))
        if not all(_is_as_left(tree.entry(name), old.get(name, [])) for name in names):
            return True
    return False


def _exposed(
    task_item: TaskItem, tree: Tree, top: Entry, listing: dict[str, Entry], ours: Collection[str]
) -> dict[str, int]:
    """For each directory that was there already, the bits that it grants and the archive's withholds."""
    found = {name: tree.entry(name) for name, entry in listing.items() if entry.kind == DIRECTORY and name not in ours}
    exposed = {name: withheld_by(listing[name].mode) & entry.mode for name, entry in found.items() if entry}
    if os.path.isdir(tree.top) and not task_item.mark.get("made_top"):
        exposed[TOP] = withheld_by(top.mode) & os.stat(tree.top).st_mode
    return exposed


def _shielded(entries: dict[str, Entry], exposed: dict[str, int]) -> dict[str, Entry]:
    """Others' directories keep their modes. So what we put in one that is too open has to be closed itself."""
    shielded = {}
    for name, entry in entries.items():
        mode = entry.mode
        for parent in (TOP, *parents_of(name)):
            mode &= ~withheld_below(exposed.get(parent, 0))
        shielded[name] = entry._replace(mode=mode)
    return shielded


def _keep_edited(context: Context, tree: Tree, replaced: Manifest, new: dict[str, Entry]) -> None:
    """Each copy has a mark of its own, which keeps the host's folder from being removed."""
    for name in _edited(tree, replaced):
        found = tree.entry(name)
        if found and found.kind == FILE and not _is_as_left(found, [new[name]]):
            short = os.fsdecode(os.fsencode(os.path.basename(name))[:100])
            copy = f"edited.{short}.{found.value[:16]}"
            context.marks.set(copy, {"copy": copy, "of": os.path.join(tree.top, name)})
            replace_file(os.path.join(context.folder, copy), tree.chunks(name), 0o600)


def _make_top(task_item: TaskItem, tree: Tree, mode: int) -> None:
    if not os.path.isdir(tree.top):
        task_item.note(made_top=True)
        make_parent(task_item.context, os.path.join(tree.top, "_"))
    if task_item.mark.get("made_top") and withheld_by(mode) and not os.path.islink(tree.top):
        os.chmod(tree.top, os.stat(tree.top).st_mode & ~withheld_by(mode))
    owner = id_of(task_item.args, "owner"), id_of(task_item.args, "group")
    if task_item.mark.get("made_top") and owner != (-1, -1):
        os.chown(tree.top, *owner, follow_symlinks=False)


def _unpack(tree: Tree, archive: str, strip: int, new: dict[str, Entry]) -> None:
    """What is right already is not written again."""
    due = {}
    for name, entry in new.items():
        found = tree.entry(name)
        if found and (found.kind == DIRECTORY) != (entry.kind == DIRECTORY):
            tree.delete(name, found.kind)
        if found == entry and tree.has_owner(name):
            continue
        if entry.kind == FILE:
            due[name] = entry
        else:
            tree.put(name, entry)
    for member in members_of(archive, strip):
        if member.name in due:
            chunks = tree.chunks(member.target) if member.kind == HARD_LINK else member.chunks()
            tree.put(member.name, due[member.name], chunks)


def _delete(tree: Tree, manifest: Manifest) -> None:
    for name in sorted(manifest, reverse=True):
        tree.discard_draft(name)
        found = tree.entry(name)
        if found and _is_as_left(found, manifest[name]):
            tree.delete(name, found.kind)


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    manifest = _read_manifest(task_item.context, task_item.key)
    if not manifest:
        return None
    tree = Tree(task_item.mark["path"])
    edited = _edited(tree, manifest)
    detail = f"but for what was changed on the host: {some_of(edited)}" if edited else ""
    return Finding(LEAVE if len(edited) == len(manifest) else "remove", detail)


def _remove(task_item: TaskItem) -> bool:
    task_item.changing()
    _delete(Tree(task_item.mark["path"]), _read_manifest(task_item.context, task_item.key))
    return True


def _forget(task_item: TaskItem) -> None:
    clear_spool(task_item)
    top = task_item.mark["path"]
    others = (mark for key, mark in task_item.context.marks.entries.items() if key != task_item.key)
    if not any(isinstance(mark, dict) and mark.get("path") == top for mark in others):
        prune_folders(task_item, top)
    discard(_manifest_path(task_item.context, task_item.key))


def _complete(args: Args) -> Args:
    check_download(args)
    if "url" not in args and args.keys() & DOWNLOAD_KEYS.keys() - {"timeout"}:
        raise Refused("'checksum', 'ca_path' and a login go with 'url', not with 'source'", "remove them")
    return args


def _identity(args: Args) -> str:
    """A directory may hold several archives. A new version takes over what the one that is leaving has there."""
    content = args.get("checksum") or args.get("sha256", "")
    return f"unarchive {args['path']} {hashlib.sha256(content.encode()).hexdigest()[:16]}"


UNARCHIVE = TaskDriver(
    keys={
        "path": Key(PATH, "The directory to unpack it in", required=True),
        **DOWNLOAD_KEYS,
        "strip_components": Key(COUNT, "How many leading directories to drop from each name", harmless=True),
        "owner": ACCESS_KEYS["owner"],
        "group": ACCESS_KEYS["group"],
    },
    either=("source", "url"),
    attached=Attached("source", "An archive to take to the host"),
    label=lambda args: f"an archive in {args['path']}",
    verb="unpack",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    forget=_forget,
    complete=_complete,
    timeout=lambda args: float(args["timeout"] + 1800),
    look_timeout=lambda args: 300.0,
    identity=_identity,
    takes_over=True,
)
