"""Turning what `use` names into a file of the site."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from moorage.base.errors import Fault, InputError, Position, refusal
from moorage.base.folder import Folder
from moorage.base.site_state import STATE
from moorage.loader.modules import git
from moorage.loader.modules.addresses import GIT, GitAddress, read_address
from moorage.loader.modules.copies import digest_of, entries_in, put_in_place, unpacked
from moorage.loader.modules.library import LIBRARY, MAIN, library_folder
from moorage.loader.modules.lock import LOCK, Pin, read_lock, write_lock


class ModuleSources:
    """The library and the git repositories of one reading of a site.

    With `sent`, the site is a server's copy of what a client sent: git is never run, and nothing sent is replaced.
    `updates` says which repositories are to be pinned anew.
    """

    def __init__(self, site: Path, *, sent: bool = False, updates: Callable[[GitAddress], bool] | None = None) -> None:
        self._site = site
        self._sent = sent
        self._updates = updates
        self._folders: dict[str, str | InputError] = {}
        self.used: dict[str, Pin] = {}
        """The pins of the repositories that were asked for."""
        self.warnings: list[Fault] = []

    @cached_property
    def pins(self) -> dict[str, Pin]:
        """As the lock file has them."""
        return read_lock(self._site)

    def locate(self, use: str, folder: Folder, at: Position | None) -> str:
        """The file's path from the site's directory. `folder` is that of the file that has the `use`."""
        if use.startswith(LIBRARY):
            return f"{self._once(use, lambda: self._copy_from_library(use.removeprefix(LIBRARY)))}/{MAIN}"
        if not use.startswith(GIT):
            return folder.locate(use)
        address = read_address(use)
        folder.read.add(LOCK)
        file = f"{self._once(address.version, lambda: self._copy_from_git(address, at))}/{address.path}"
        if not (self._site / file).is_file():
            raise refusal(f"{address.version} has no file {address.path}", "give a path from the top of the repository")
        return file

    def save(self) -> None:
        """Write any new pins to the lock file."""
        if self.used and any(self.pins.get(version) != pin for version, pin in self.used.items()):
            write_lock(self._site, read_lock(self._site) | self.used)

    def _once(self, name: str, copy: Callable[[], str]) -> str:
        """A repository that cannot be reached costs one deadline, however often it is used."""
        if name not in self._folders:
            try:
                self._folders[name] = copy()
            except InputError as error:
                self._folders[name] = error
        if isinstance(found := self._folders[name], InputError):
            raise found
        return found

    def _copy_from_library(self, name: str) -> str:
        folder = f"{STATE}/library/{name}"
        # The sender's Moorage may be of another version, and its library is the one that the site was written for.
        if self._sent and name.replace("-", "_").isidentifier() and (self._site / folder / MAIN).is_file():
            return folder
        entries = entries_in(library_folder(name))
        if digest_of(entries) != digest_of(entries_in(self._site / folder)):
            with unpacked(self._site, entries) as files:
                put_in_place(files, self._site / folder)
        return folder

    def _copy_from_git(self, address: GitAddress, at: Position | None) -> str:
        pin = self.pins.get(address.version)
        if self._sent:
            if not pin or not (self._site / _folder_of(address, pin)).is_dir():
                cure = f"send {LOCK} and the module's files under {STATE}/modules along, as `moorage --server` does"
                raise refusal(f"a server does not fetch {address.version}", cure)
        elif self._updates and self._updates(address):
            pin = self._fetch(address, None)
        elif not pin:
            pin = self._fetch(address, None)
            message = f"{address.version} is now pinned to the commit {pin.commit[:12]}"
            self.warnings.append(Fault(at, message, f"keep {LOCK} in git"))
        elif digest_of(copied := entries_in(self._site / _folder_of(address, pin))) != pin.sha256:
            if copied:
                cure = "delete it to have it fetched again; to edit a module, copy it into the site"
                raise refusal(f"the copy in {_folder_of(address, pin)} does not match {LOCK}", cure)
            self._fetch(address, pin)
        self.used[address.version] = pin
        return _folder_of(address, pin)

    def _fetch(self, address: GitAddress, expected: Pin | None) -> Pin:
        with git.repository(address.url) as repository:
            ref = repository.find(address.ref)
            commit = _commit_to_fetch(address, ref, expected)
            entries = repository.files(commit, ref)
        with unpacked(self._site, entries) as files:
            pin = Pin(commit, digest_of(entries_in(files)))
            if expected and pin != expected:
                message = f"the files of {address.version} have the digest {pin.sha256}"
                raise refusal(f"{message}, and {LOCK} expects {expected.sha256}", f"restore {LOCK} from git")
            put_in_place(files, self._site / _folder_of(address, pin))
        return pin


def _commit_to_fetch(address: GitAddress, ref: git.Ref | None, expected: Pin | None) -> str:
    """A branch is meant to move, so its pinned commit is fetched. A tag that has moved is a reason to look first."""
    if expected and ref and ref.is_tag and ref.commit != expected.commit:
        message = f"the tag {address.ref} of {address.url} has moved to {ref.commit}"
        cure = f"to keep what you had, write @{expected.commit}; to take the new one, run `moorage module update`"
        raise refusal(f"{message}, and {LOCK} expects {expected.commit}", cure)
    if expected:
        return expected.commit
    if not ref:
        raise refusal(f"{address.url} has no tag or branch '{address.ref}'", "name one, or a commit by its whole id")
    return ref.commit


def _folder_of(address: GitAddress, pin: Pin) -> str:
    return f"{STATE}/modules/{address.repository_name}-{pin.sha256[:12]}"
