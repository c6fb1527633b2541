"""Getting the files of one commit from a git repository. Nothing is checked out, so no hook or filter runs."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from moorage.base.errors import InputError, refusal

COMMIT = re.compile(r"[0-9a-f]{40}")
TIMEOUT = 120.0
"""Seconds, for all that is asked of one repository."""
MAX_BYTES = 64 << 20
MAX_FILES = 10_000
# git sets these for its hooks, in which `moorage check` may run. They would point it at the site's own repository.
_OF_A_REPOSITORY = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE"),
)


class Ref(NamedTuple):
    name: str
    """Such as `refs/tags/v1.2`, or a commit's id."""
    commit: str

    @property
    def is_tag(self) -> bool:
        return self.name.startswith("refs/tags/")


class Entry(NamedTuple):
    path: str
    content: bytes
    is_executable: bool
    is_link: bool


class _Failed(InputError):
    """git ended with an error, so another way of asking may still work."""


class Repository:
    def __init__(self, url: str, scratch: str) -> None:
        self._url = url
        self._scratch = scratch
        self._deadline = time.monotonic() + TIMEOUT
        self._git("init", "--quiet", "--bare", "--template=", ".")

    def find(self, ref: str) -> Ref | None:
        """What a tag, a branch or a commit's id names now."""
        if COMMIT.fullmatch(ref):
            return Ref(ref, ref)
        tag = f"refs/tags/{ref}"
        branch = f"refs/heads/{ref}"
        listed = self._git("ls-remote", "--", self._url, tag, f"{tag}^{{}}", branch).decode(errors="replace")
        commits = {name: commit for commit, _, name in (line.partition("\t") for line in listed.splitlines())}
        if tag in commits and branch in commits:
            raise refusal(f"{self._url} has both a tag and a branch '{ref}'", "name the commit by its id")
        if tag in commits:
            return Ref(tag, commits.get(f"{tag}^{{}}", commits[tag]))
        return Ref(branch, commits[branch]) if branch in commits else None

    def files(self, commit: str, ref: Ref | None) -> list[Entry]:
        """A commit's files, without those of submodules. `ref` is what named it, and may have moved on."""
        self._fetch(commit, ref.name if ref and ref.commit == commit else commit)
        lines = self._git("ls-tree", "-r", "-z", "--long", "--full-tree", commit).split(b"\0")[:-1]
        listed = [(*about.split(), path) for about, _, path in (line.partition(b"\t") for line in lines)]
        blobs = [(mode, name, int(size), path) for mode, kind, name, size, path in listed if kind == b"blob"]
        if len(blobs) > MAX_FILES or sum(size for _, _, size, _ in blobs) > MAX_BYTES:
            message = f"{self._url} has more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB"
            raise refusal(message, "keep modules in a smaller repository")
        output = self._git("cat-file", "--batch", stdin=b"".join(name + b"\n" for _, name, _, _ in blobs))
        entries = []
        end = 0
        for mode, _, size, path in blobs:
            # Each is a line of header, the content, and a newline.
            start = output.index(b"\n", end) + 1
            end = start + size + 1
            entries.append(Entry(os.fsdecode(path), output[start : end - 1], mode == b"100755", mode == b"120000"))
        return entries

    def _fetch(self, commit: str, name: str) -> None:
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git(*fetch, "--depth=1", "--", self._url, name)
        except _Failed:
            # A plain web server gives no shallow copy, and some servers give no commit by its id.
            self._git(*fetch, "--", self._url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        try:
            self._git("cat-file", "-e", f"{commit}^{{commit}}")
        except _Failed:
            cure = "check the id, or pin what it has now with `moorage module update`"
            raise refusal(f"{self._url} does not have the commit {commit}", cure) from None

    def _git(self, *words: str, stdin: bytes = b"") -> bytes:
        environment = {name: value for name, value in os.environ.items() if name not in _OF_A_REPOSITORY}
        environment |= {"GIT_DIR": self._scratch, "GIT_TERMINAL_PROMPT": "0"}
        environment.setdefault("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
        try:
            process = subprocess.Popen(
                ["git", "-c", "maintenance.auto=false", "-c", "gc.auto=0", *words],
                cwd=self._scratch,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise refusal(f"cannot run git: {error.strerror}", "install it") from None
        with process:
            try:
                output, errors = process.communicate(stdin, max(self._deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                raise refusal(f"{self._url} was not fetched within {TIMEOUT:g} s", "check the network") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            said = errors.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")[:300]
            failure = refusal(f"cannot fetch {self._url}: {said}", "check that `git ls-remote` reaches it unasked")
            raise _Failed(*failure.faults)
        return output


@contextmanager
def repository(url: str) -> Iterator[Repository]:
    with tempfile.TemporaryDirectory(prefix="moorage-git-") as scratch:
        yield Repository(url, scratch)
