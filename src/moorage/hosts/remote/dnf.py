"""dnf and rpm: Enterprise Linux and Fedora. Every command here suits both dnf 4 and dnf5."""

from __future__ import annotations

import glob
import os
from typing import Any, Sequence

from moorage.hosts.remote.dnf_formats import (
    INSTALLED_FORMAT,
    OFFERED_FORMAT,
    Table,
    exact_spec,
    read_packages,
    read_table,
    read_version_locks,
    repo_file,
    satisfies,
    skipped_repositories,
    spec,
    version_key,
)
from moorage.hosts.remote.files import make_folder, replace_file
from moorage.hosts.remote.package_manager import (
    FETCH_TIMEOUT,
    PREVIEW_TIMEOUT,
    TIMEOUT,
    Offers,
    Package,
    PackageManager,
    Removal,
    Repository,
    Request,
    Transaction,
    Unsolvable,
    Wanted,
    listed,
)
from moorage.hosts.remote.programs import Ran, run, which
from moorage.hosts.remote.system import Failure, polling

_LOCK_TIMEOUT = 300
_REPOS = "/etc/yum.repos.d"
_ALL_REPOS = (_REPOS, "/etc/yum/repos.d", "/etc/distro.repos.d", "/usr/share/dnf5/repos.d")
_ENVIRONMENT = {"LC_ALL": "C.UTF-8", "LANGUAGE": "C"}
_RPM_QUERY = ["rpm", "--query", "--nodigest", "--nosignature"]
# With `best`, dnf would give up where the newest version of a dependency does not fit, though an older one does.
_SETTINGS = ("install_weak_deps=False", "clean_requirements_on_remove=False", "best=False", "debuglevel=2")
_LOCKED = ("Failed to obtain rpm transaction lock", "can't create transaction lock")


class Dnf(PackageManager):
    name = "dnf"
    distributions = ("rhel", "centos", "fedora")

    def is_usable(self) -> bool:
        return bool(which(_program()) and which("rpm"))

    def sort_key(self, version: str) -> Any:
        return version_key(version)

    def satisfies(self, package: Package, wanted: Wanted) -> bool:
        return satisfies(package, wanted)

    def installed(self) -> list[Package]:
        return read_packages(run([*_RPM_QUERY, "--all", "--queryformat", INSTALLED_FORMAT]).stdout)

    def unpacked_at(self, names: Sequence[str]) -> dict[str, float]:
        listing = run([*_RPM_QUERY, "--queryformat", "%{INSTALLTIME} %{NAME}\n", "--", *names], check=False).stdout
        rows = (line.split() for line in sorted(listing.splitlines()))
        return {row[1]: float(row[0]) for row in rows if len(row) == 2 and row[0].isdigit()}

    def refresh(self) -> str:
        return _complaints(_dnf(["--assumeyes", "--refresh", "makecache"], FETCH_TIMEOUT))

    def offered(self, names: Sequence[str]) -> list[Package]:
        return read_packages(_dnf(_query(names), FETCH_TIMEOUT).stdout)

    def preview(self, names: Sequence[str], label: str, repository: Repository | None) -> Offers:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="moorage-dnf-") as folder:
            quiet = [f"--setopt=logdir={folder}", f"--setopt=persistdir={folder}"]
            if self.has_repository(label, repository):
                cached = _dnf([*quiet, "--cacheonly", *_query(names)])
                if not _complaints(cached) and (known := read_packages(cached.stdout)):
                    return Offers(known, "")
            options = [*quiet, *_private_lists(folder, label, repository), "--assumeyes"]
            try:
                fetched = _dnf([*options, *_query(names)], PREVIEW_TIMEOUT)
            except Failure as failure:
                return Offers([], f"fetching dnf's lists: {failure}")
            return Offers(read_packages(fetched.stdout), _complaints(fetched))

    def upgrades(self, names: Sequence[str]) -> dict[str, str]:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="moorage-dnf-") as folder:
            options = [f"--setopt=logdir={folder}", f"--setopt=persistdir={folder}", *_private_lists(folder, "", None)]
            query = ["repoquery", "--upgrades", "--queryformat", OFFERED_FORMAT, *names]
            ran = _dnf([*options, "--assumeyes", *query], PREVIEW_TIMEOUT)
        if trouble := _complaints(ran):
            raise Failure("dnf cannot fetch all its lists, so the newest versions are unknown", trouble)
        offered = sorted(read_packages(ran.stdout), key=lambda it: version_key(it.version))
        return {it.name: it.version for it in offered if it.name in names}

    def held(self) -> list[str]:
        return read_version_locks(_versionlock(["list"]))

    def hold(self, names: Sequence[str], held: bool) -> None:
        _versionlock(["add" if held else "delete", *names])

    def repository_files(self, label: str, repository: Repository | None) -> dict[str, bytes | None]:
        return _repository_files(label, f"/etc/pki/rpm-gpg/RPM-GPG-KEY-{label}", _REPOS, repository)

    def source_errors(self) -> str:
        ran = _dnf(["repolist"])
        return ran.stderr.strip() if ran.status else ""

    def repair(self, request: Request) -> None:
        """rpm installs all new versions before it erases the old ones, so an interrupted upgrade leaves both."""
        # Kernels are meant to be installed side by side.
        names = {it.name for it in request.wanted if not it.name.startswith("kernel")}
        found = sorted((it for it in self.installed() if it.name in names), key=lambda it: version_key(it.version))
        newest = {(it.name, it.architecture): it for it in found}
        if superseded := [exact_spec(it) for it in found if it not in newest.values()]:
            run(["rpm", "--erase", "--nodeps", "--", *superseded], env=_scripts_environment(request), timeout=TIMEOUT)

    def plan(self, request: Request) -> Transaction:
        if not request.wanted:
            return Transaction({}, [])
        table = _simulate(self._install_words(request), f"install {request}")
        leaving = [*table.removed, *table.obsoleted]
        on_purpose = {it.name for it in _user_installed()} if leaving else set()
        removals = [Removal(name, name in on_purpose, name in table.obsoleted) for name in sorted(leaving)]
        return Transaction(table.installs, removals)

    def apply(self, request: Request, planned: Transaction) -> None:
        ran = _dnf(["--assumeyes", *self._install_words(request)], TIMEOUT, _scripts_environment(request))
        if ran.status:
            raise Failure(f"dnf cannot install {request}", ran.output)

    def preview_patching(self, kept: Sequence[Package]) -> tuple[dict[str, str], dict[str, str]]:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="moorage-dnf-") as folder:
            options = [f"--setopt=logdir={folder}", f"--setopt=persistdir={folder}", *_private_lists(folder, "", None)]
            if trouble := _complaints(_dnf([*options, "--assumeyes", "makecache"], PREVIEW_TIMEOUT)):
                raise Failure("dnf cannot fetch all its lists, so the newest versions are unknown", trouble)
            return _simulated_patching(options, kept), _simulated_patching(options, []) if kept else {}

    def plan_patching(self, kept: Sequence[Package]) -> dict[str, str]:
        return _simulated_patching([], kept)

    def patch(self, kept: Sequence[Package]) -> None:
        ran = _dnf(["--assumeyes", *_patch_words(kept)])
        if ran.status:
            raise Failure("dnf cannot upgrade the host's packages", ran.output)

    def plan_removal(self, packages: Sequence[Package]) -> list[str]:
        names = listed([it.name for it in packages])
        return _simulate(["remove", *map(exact_spec, packages)], f"remove {names}").removed

    def remove(self, packages: Sequence[Package]) -> None:
        ran = _dnf(["--assumeyes", "remove", *map(exact_spec, packages)])
        if ran.status:
            raise Failure(f"dnf cannot remove {listed([it.name for it in packages])}", ran.output)

    def _install_words(self, request: Request) -> list[str]:
        excluded = [f"--exclude={exact_spec(it)}" for it in self._other_builds(request.pin)] if request.pin else []
        if not request.make_room:
            # Else dnf would install a package's successor in its place.
            return [*excluded, "--setopt=obsoletes=False", "install", *map(spec, request.wanted)]
        return [*excluded, "install", "--allowerasing", *map(spec, self._with_versions(request.wanted))]

    def _with_versions(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Given only its name, `dnf install` leaves an installed package as it is."""
        names = [it.name for it in wanted if not it.version]
        offered = sorted(self.offered(names), key=lambda it: version_key(it.version)) if names else []
        newest = {it.name: it.version for it in offered}
        return [it._replace(version=it.version or newest.get(it.name, "")) for it in wanted]

    def _other_builds(self, pin: Package) -> list[Package]:
        """What is installed is never among them: dnf cannot upgrade a package that it is told not to see."""
        installed = self.installed()
        siblings = [it for it in self.offered([]) if it.source == pin.source and it not in installed]
        return [it for it in siblings if it.source_version != pin.source_version]


def _program() -> str:
    return "dnf" if which("dnf") else "dnf5"


def _dnf(words: list[str], timeout: float = TIMEOUT, environment: dict[str, str] = _ENVIRONMENT) -> Ran:
    """dnf 4 waits for its lock by itself. Early versions of dnf5 do not."""
    command = [_program(), *(f"--setopt={setting}" for setting in _SETTINGS), *words]
    for _ in polling(_LOCK_TIMEOUT, 3):
        ran = run(command, env=environment, timeout=timeout, check=False)
        if not ran.status or not any(text in ran.output for text in _LOCKED):
            return ran
    raise Failure(f"another program has held rpm's lock for {_LOCK_TIMEOUT} s; wait for it to end", ran.stderr)


def _versionlock(words: list[str]) -> str:
    """dnf5 has this command built in."""
    ran = _dnf(["--quiet", "versionlock", *words], FETCH_TIMEOUT)
    if ran.status:
        cure = "with dnf 4, install python3-dnf-plugin-versionlock with a task before this one"
        raise Failure(f"`dnf versionlock {words[0]}` failed; {cure}", ran.output)
    return ran.stdout


def _query(names: Sequence[str]) -> list[str]:
    return ["repoquery", "--available", "--queryformat", OFFERED_FORMAT, *names]


def _user_installed() -> list[Package]:
    return read_packages(_dnf(["repoquery", "--userinstalled", "--queryformat", OFFERED_FORMAT]).stdout)


def _complaints(ran: Ran) -> str:
    """A repository that may be skipped is only a warning to dnf."""
    return ran.stderr.strip() if ran.status or skipped_repositories(ran.stderr) else ""


def _simulate(words: list[str], purpose: str) -> Table:
    """Answering no is a failure to dnf, so only the table tells that it found a way."""
    ran = _dnf(["--assumeno", *words])
    table = read_table(ran.stdout)
    if table:
        return table
    if ran.status:
        raise Unsolvable(f"dnf cannot {purpose}", ran.output)
    return Table({}, [], [])


def _patch_words(kept: Sequence[Package]) -> list[str]:
    return [*(f"--exclude={name}" for name in sorted({it.name for it in kept})), "upgrade"]


def _simulated_patching(options: list[str], kept: Sequence[Package]) -> dict[str, str]:
    """A kept package that another would replace counts as changed."""
    table = _simulate([*options, *_patch_words(kept)], "upgrade the host's packages")
    replaced = {it.name: "" for it in kept if it.name in table.obsoleted}
    return {**table.installs, **replaced}


def _scripts_environment(request: Request) -> dict[str, str]:
    """rpm's scripts call systemctl by its full path, so to spare some units is to spare all."""
    return {**_ENVIRONMENT, "SYSTEMD_OFFLINE": "1"} if request.spared_units else _ENVIRONMENT


def _repository_files(label: str, key_path: str, folder: str, repository: Repository | None) -> dict[str, bytes | None]:
    source_path = f"{folder}/{label}.repo"
    if not repository:
        return {key_path: None, source_path: None}
    if repository.suite or repository.component:
        raise Failure("a repository for dnf has no 'suite' or 'component'; leave them out, and give the whole 'url'")
    return {key_path: repository.key.encode(), source_path: repo_file(label, repository, key_path).encode()}


def _private_lists(folder: str, label: str, repository: Repository | None) -> list[str]:
    """Options for a dnf that has the host's repositories and this one, and keeps its lists in `folder`."""
    repos = f"{folder}/repos"
    make_folder(repos)
    others = [path for parent in _ALL_REPOS for path in sorted(glob.glob(f"{parent}/*.repo"))]
    for number, path in enumerate(others):
        if path != f"{_REPOS}/{label}.repo":
            os.symlink(path, f"{repos}/{number}.repo")
    for path, content in _repository_files(label, f"{folder}/key", repos, repository).items():
        if content is not None:
            replace_file(path, content)
    settings = (f"reposdir={repos}", f"cachedir={folder}/cache", f"system_cachedir={folder}/cache", "timeout=15")
    return [f"--setopt={setting}" for setting in settings]
