"""The `git` task: a checkout at a branch, a tag or a commit, with a detached HEAD.

Its mark has the `commit` that we checked out, and the `tag` that led to it. `coming` is the commit of a step that may
have been cut off. `hooks` are those that the new repository came with.

Refs under refs/moorage hold each tag that we fetched and each commit that we checked out. Whatever neither they nor the
origin's branches hold was made on the host.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from typing import Collection, NamedTuple

from moorage.hosts.remote.files import make_folder
from moorage.hosts.remote.programs import CannotRun, Ran, run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import (
    ACCOUNT,
    BOOLEAN,
    ENVIRONMENT,
    PATH,
    SECONDS,
    Args,
    Key,
    Refused,
    TaskDriver,
    matching,
)
from moorage.tasks.remote.file_removal import make_parent, prune_folders, unlink
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LEAVE, Finding, TaskItem, some_of

_HASH = r"[0-9a-f]{40}"
_REPOSITORY = matching(
    r"(https?|ssh|git|file)://[^\s-]\S*|/[^\r\n]*|(\w[\w.-]*@)?\w[\w.-]*:[^\s:]\S*",
    "a URL, USER@HOST:PATH or an absolute path",
    "https://HOST/app.git",
)
_ASKING_TIMEOUT = 60
_LONGEST_OUTPUT = 8 << 20
"""No more than this is kept of what a program prints."""
# A fetch may collect garbage, which must not take what only the reflog holds.
_SETTINGS = (
    "gc.pruneExpire=never",
    "gc.reflogExpire=never",
    "gc.reflogExpireUnreachable=never",
    "gc.worktreePruneExpire=never",
    "submodule.recurse=false",
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_CONFIG_PARAMETERS": " ".join(f"'{setting}'" for setting in _SETTINGS),
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_RECEIVED = "refs/moorage/"
_TAGS = "refs/tags/"
_RECEIVED_TAGS = _RECEIVED + "tags/"
_ORIGIN = "refs/remotes/origin/"
_SUBMODULE_MODE = "160000"
_WORK_IN_GIT_DIRECTORY = {
    "worktrees": "a linked worktree",
    "modules": "a submodule's repository",
    "rebase-merge": "an unfinished rebase",
    "rebase-apply": "an unfinished rebase",
    "MERGE_HEAD": "an unfinished merge",
}


class Revision(NamedTuple):
    commit: str
    ref: str = ""

    @property
    def tag(self) -> str:
        return self.ref if self.ref.startswith("refs/tags/") else ""


class Checkout:
    """`args` are a task's arguments, or its mark."""

    def __init__(self, args: Args) -> None:
        self.path = os.path.expanduser(args["path"])
        self._args = args
        self.git_directory = os.path.join(self.path, ".git")

    def git(self, *words: str, check: bool = True, timeout: float = 120, inside: bool = True, stdin: str = "") -> Ran:
        environment = {**_ENVIRONMENT, **self._args.get("env", {})}
        if "key_file" in self._args:
            key = shlex.quote(os.path.expanduser(self._args["key_file"]))
            environment["GIT_SSH_COMMAND"] = f"ssh -oBatchMode=yes -oIdentitiesOnly=yes -i {key}"
        # With a damaged .git, git would otherwise work on a repository further up.
        environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(os.path.realpath(self.path))
        cwd = self.path if inside else "/"
        command = ["git", *words]
        user = self._args.get("user", "")
        try:
            return run(command, check=check, timeout=timeout, env=environment, user=user, cwd=cwd, stdin=stdin)
        except CannotRun:
            raise Failure("git is not installed; add a package task before this one") from None

    def exists(self) -> bool:
        return os.path.lexists(self.git_directory)

    def head(self) -> str:
        """Empty while nothing has been checked out."""
        return self.git("rev-parse", "--verify", "--quiet", "HEAD", check=False).stdout.strip() if self.exists() else ""

    def origin(self) -> str:
        return self.git("config", "--local", "--default=", "--get", "remote.origin.url").stdout.strip()

    def changes(self, *options: str) -> list[str]:
        return [line[3:] for line in self.git("status", "--porcelain", *options).stdout.splitlines()]

    def refs(self) -> dict[str, str]:
        """The object that each ref names."""
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").stdout.splitlines()
        return {ref: name for ref, _, name in (line.rpartition(" ") for line in lines)}

    def hooks(self) -> list[str]:
        return [name for name in _names_in(os.path.join(self.git_directory, "hooks")) if not name.endswith(".sample")]


def _names_in(directory: str) -> list[str]:
    return sorted(os.listdir(directory)) if os.path.isdir(directory) else []


def _as_received(tag: str) -> str:
    return tag.replace(_TAGS, _RECEIVED_TAGS, 1)


def _resolve(checkout: Checkout, args: Args) -> Revision:
    """What the version stands for in the repository now."""
    version = args["version"]
    if re.fullmatch(_HASH, version):
        return Revision(version)
    tag, branch = f"refs/tags/{version}", f"refs/heads/{version}"
    names = ["HEAD"] if version == "HEAD" else [tag, tag + "^{}", branch]
    asked = checkout.git("ls-remote", "--", args["repo"], *names, timeout=_ASKING_TIMEOUT, inside=False)
    refs = {ref: commit for commit, _, ref in (line.partition("\t") for line in asked.stdout.splitlines())}
    if tag in refs and branch in refs:
        raise Failure(f"'{version}' is both a tag and a branch of the repository; give the commit as the version")
    if tag in refs:
        return Revision(refs.get(tag + "^{}", refs[tag]), tag)
    if names[-1] not in refs:
        raise Failure(f"the repository has no branch or tag '{version}'; name one, or give all 40 digits of a commit")
    return Revision(refs[names[-1]], names[-1])


def _expected(task_item: TaskItem) -> str:
    """The commit that the version must stand for, if that is known."""
    args, mark = task_item.args, task_item.mark
    same_tag = mark.get("tag") == f"refs/tags/{args['version']}"
    return str(args.get("commit") or (mark["commit"] if same_tag else ""))


def _wanted(task_item: TaskItem, checkout: Checkout) -> Revision:
    try:
        return _resolve(checkout, task_item.args)
    except Failure:
        # A checkout that is at its pinned commit needs no repository.
        if checkout.head() and checkout.head() == _expected(task_item):
            return Revision(checkout.head(), task_item.mark.get("tag", ""))
        raise


def _objection(task_item: TaskItem, wanted: Revision) -> str:
    expected, version = _expected(task_item), task_item.args["version"]
    if expected in ("", wanted.commit):
        return ""
    cure = f"write 'commit: {wanted.commit}' to accept that, or 'version: {expected}' to keep to the other"
    return f"'{version}' is now the commit {wanted.commit}, and {expected} was expected; {cure}"


def _look(task_item: TaskItem) -> Finding | None:
    args, mark, checkout = task_item.args, task_item.mark, Checkout(task_item.args)
    if not checkout.exists() and os.path.lexists(checkout.path) and os.listdir(checkout.path):
        raise Failure(f"{task_item.label} is not empty, and is no git checkout; move away what is in it")
    head = checkout.head()
    if checkout.exists() and not mark and checkout.origin() != args["repo"]:
        raise Failure(f"{task_item.label} is a checkout of another repository; move it away, or change its origin")
    wanted = _wanted(task_item, checkout)
    if objection := _objection(task_item, wanted):
        return Finding(BLOCKED, objection)
    if not head:
        return Finding("clone", f"{args['version']}, commit {wanted.commit[:12]}")
    details = [] if head == wanted.commit else [f"{head[:12]} -> {wanted.commit[:12]}"]
    losses = checkout.changes("--untracked-files=no")
    if details and head not in (mark.get("commit"), mark.get("coming")) and _is_only_at_head(checkout):
        losses.append(f"the commit {head[:12]}")
    if losses and not args.get("force"):
        cure = "save that elsewhere and undo it, or add 'force: true' to discard it"
        return Finding(BLOCKED, f"{task_item.label} was changed on the host: {some_of(losses)}; {cure}")
    details += [f"discarding changes to {some_of(losses)}"] if losses else []
    details += [] if checkout.origin() == args["repo"] else ["its origin changes"]
    if details:
        return Finding("update", ", ".join(details))
    noted = (mark.get("commit"), mark.get("tag"), mark.get("coming"))
    return None if noted == (head, wanted.tag, None) else Finding(ADOPT)


def _is_only_at_head(checkout: Checkout) -> bool:
    return not checkout.git("for-each-ref", "--count=1", "--contains=HEAD").stdout


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, checkout = task_item.args, Checkout(task_item.args)
    wanted = _wanted(task_item, checkout)
    if objection := _objection(task_item, wanted):
        raise Failure(objection)
    task_item.note(path=checkout.path, user=args.get("user", ""), removing=False)
    if finding.action != ADOPT:
        if not checkout.head():
            _initialize(task_item, checkout)
        checkout.git("config", "remote.origin.url", args["repo"])
        _fetch(checkout, args, wanted)
        checkout.git("update-ref", f"{_RECEIVED}commits/{wanted.commit}", wanted.commit)
        task_item.note(coming=wanted.commit)
        task_item.changing()
        if args.get("force") and checkout.head():
            checkout.git("reset", "--quiet", "--hard")
        checkout.git("checkout", "--quiet", "--no-overwrite-ignore", "--detach", wanted.commit, timeout=args["timeout"])
    task_item.note(commit=wanted.commit, tag=wanted.tag, coming=None)
    return finding.action != ADOPT


def _initialize(task_item: TaskItem, checkout: Checkout) -> None:
    if not checkout.exists():
        task_item.note(created=True)
    if not os.path.isdir(checkout.path):
        make_parent(task_item.context, checkout.path)
        task_item.note(made_top=True)
        make_folder(checkout.path)
    if task_item.mark.get("made_top") and (user := task_item.args.get("user")):
        owner = [run(["id", option, "--", user]).stdout for option in ("-u", "-g")]
        os.chown(checkout.path, int(owner[0]), int(owner[1]), follow_symlinks=False)
    checkout.git("init", "--quiet")
    if "hooks" not in task_item.mark:
        task_item.note(hooks=checkout.hooks())
    checkout.git("config", "--replace-all", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")


def _fetch(checkout: Checkout, args: Args, wanted: Revision) -> None:
    """A commit that is named outright may be on any branch or tag, or on none."""
    if wanted.ref:
        local = _as_received(wanted.tag) or _ORIGIN + wanted.ref.replace("refs/heads/", "", 1)
        attempts = [[f"+{wanted.ref}:{local}"]]
    else:
        attempts = [[f"+refs/heads/*:{_ORIGIN}*", f"+{_TAGS}*:{_RECEIVED_TAGS}*"], [wanted.commit]]
    options = ["--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--refmap="]
    for refspecs in attempts:
        before = checkout.refs()
        checkout.git("fetch", *options, "origin", *refspecs, timeout=args["timeout"])
        _follow_tags(checkout, before)
        if not checkout.git("cat-file", "-e", wanted.commit + "^{commit}", check=False).status:
            return
    raise Failure(f"the repository did not send the commit {wanted.commit}; check the version, and run this again")


def _follow_tags(checkout: Checkout, before: dict[str, str]) -> None:
    """The tags that were fetched get their usual names, except where a tag that was made on the host has that name."""
    updates = ""
    for ref, name in checkout.refs().items():
        tag = ref.replace(_RECEIVED_TAGS, _TAGS, 1)
        if ref.startswith(_RECEIVED_TAGS) and before.get(tag) in (None, before.get(ref)):
            updates += f"update {tag} {name}\n"
    if updates:
        checkout.git("update-ref", "--stdin", stdin=updates)


def _own_refs(checkout: Checkout) -> list[str]:
    refs = checkout.refs()
    others = {ref: name for ref, name in refs.items() if not ref.startswith((_RECEIVED, _ORIGIN))}
    return [ref for ref, name in others.items() if not ref.startswith(_TAGS) or refs.get(_as_received(ref)) != name]


def _own_commits(checkout: Checkout) -> list[str]:
    """Those that HEAD is or was at, and that did not come from the repository."""
    visited = checkout.git("rev-list", "--walk-reflogs", "HEAD", "--", check=False).stdout
    received = [f"--glob={_RECEIVED}*", f"--glob={_ORIGIN}*"]
    found = checkout.git("rev-list", "HEAD", "--stdin", "--not", *received, "--", stdin=visited).stdout
    return [f"the commit {commit[:12]}" for commit in found.split()]


def _hidden_files(checkout: Checkout) -> list[str]:
    """What `git status` overlooks: files that it was told to skip, and all that is in a submodule's directory."""
    index = checkout.git("ls-files", "-z", "-v", "--stage").stdout
    if len(index.encode()) >= _LONGEST_OUTPUT:
        raise Failure("it has too many files to make sure that none was changed on the host")
    hidden = []
    for entry in index.split("\0")[:-1]:
        facts, _, name = entry.partition("\t")
        flag, mode = facts.split()[:2]
        if flag != "H" or (mode == _SUBMODULE_MODE and _names_in(os.path.join(checkout.path, name))):
            hidden.append(name)
    return hidden


def _own_work(checkout: Checkout, mark: Args) -> list[str]:
    """What deleting the checkout would lose, beside the changes that `git status` shows."""
    present = _names_in(checkout.git_directory)
    work = [what for name, what in _WORK_IN_GIT_DIRECTORY.items() if name in present]
    work += [f"the hook {name}" for name in checkout.hooks() if name not in mark.get("hooks", ())]
    work += _own_refs(checkout)
    if checkout.head():
        work += _own_commits(checkout) + _hidden_files(checkout)
    elif "commit" in mark:
        work.append("a new branch")
    return work


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    mark = task_item.mark
    checkout = Checkout(mark)
    if not mark.get("created") or not checkout.exists():
        return None
    # Before the hooks are noted, there is no whole repository yet.
    if mark.get("removing") or not mark.keys() & {"hooks", "commit"}:
        return Finding("remove")
    if work := _own_work(checkout, mark):
        return Finding(LEAVE, f"it holds work that may exist only on the host: {some_of(work)}")
    if not (head := checkout.head()):
        return Finding("remove")
    if head not in (mark.get("commit"), mark.get("coming")):
        return Finding(LEAVE, f"the commit {head[:12]} was checked out on the host")
    if changes := checkout.changes("--ignored", "--untracked-files=normal"):
        return Finding(LEAVE, f"it was changed on the host: {some_of(changes)}")
    return Finding("remove")


def _remove(task_item: TaskItem) -> bool:
    checkout = Checkout(task_item.mark)
    task_item.note(removing=True)
    task_item.changing()
    # git deletes only what it tracks, so nothing that was added since the look can be lost.
    if checkout.head():
        checkout.git("rm", "-r", "--quiet", "--ignore-unmatch", "--", ".", check=False)
    shutil.rmtree(checkout.git_directory)
    return True


def _forget(task_item: TaskItem) -> None:
    path = task_item.mark["path"]
    if task_item.mark.get("made_top") and os.path.isdir(path) and not os.path.islink(path):
        unlink(path)
    prune_folders(task_item, path)


def _complete(args: Args) -> Args:
    if "commit" in args and re.fullmatch(_HASH, args["version"]):
        raise Refused("'version' is a commit already", "remove 'commit'")
    return args


GIT = TaskDriver(
    keys={
        "repo": Key(_REPOSITORY, "The repository", required=True, in_arguments=True),
        "path": Key(PATH, "The directory of the checkout", required=True),
        "version": Key(
            matching(r"\w[\w./+@-]*", "a branch, a tag or a commit", "v1.2"),
            "A branch, a tag or a commit",
            default="HEAD",
            in_arguments=True,
        ),
        "commit": Key(
            matching(_HASH, "all 40 digits of a commit", "git rev-parse's output"),
            "The commit that the version must stand for",
        ),
        "force": Key(BOOLEAN, "Whether to discard changes that were made on the host"),
        "user": Key(ACCOUNT, "The user who runs git, and owns the files"),
        "key_file": Key(PATH, "An SSH key on the host, with which to reach the repository"),
        "env": Key(ENVIRONMENT, "Environment variables for git"),
        "timeout": Key(SECONDS, "How long fetching may take", default=600.0, in_digest=False, harmless=True),
    },
    label=lambda args: str(args["path"]),
    verb="clone",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    forget=_forget,
    complete=_complete,
    timeout=lambda args: float(3 * args["timeout"] + 3 * _ASKING_TIMEOUT),
    look_timeout=lambda args: _ASKING_TIMEOUT,
    identity=lambda args: f"git {args['path']}",
)
