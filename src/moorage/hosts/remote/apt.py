"""apt and dpkg: Debian, Ubuntu and their relatives."""

from __future__ import annotations

import glob
import hashlib
import os
from contextlib import contextmanager, suppress
from typing import Any, Iterator, Sequence

from moorage.hosts.remote.apt_formats import (
    INSTALLED_FORMAT,
    keeping,
    later_suites,
    preferences,
    read_installed,
    read_offered,
    read_records,
    read_simulation,
    replaces,
    source_entry,
    systemctl_wrapper,
    version_key,
)
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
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
    os_release,
)
from moorage.hosts.remote.programs import Ran, run, which
from moorage.hosts.remote.system import Failure, polling

_LOCK_TIMEOUT = 300
_SOURCES = "/etc/apt/sources.list.d"
_SCRIPTS_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# Not under /run, where nothing may be executed.
_WRAPPERS = "/var/lib/apt/moorage-wrappers"
_ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", "NEEDRESTART_MODE": "l", "NEEDRESTART_SUSPEND": "1"}
_KEEP_CONFIGURATION = ["--force-confdef", "--force-confold"]
# Else a name that no package has is taken for a regular expression.
_EXACT_NAMES = "-oAPT::Cmd::Pattern-Only=true"
_NO_CACHE_FILES = ["-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]
_PREVIEW_SETTINGS = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Acquire::Retries "0";
Acquire::http::Timeout "15";
Dir::Cache "{folder}";
Dir::Etc::sourceparts "{folder}/sources";
Dir::State::lists "{folder}/lists";
"""


class Apt(PackageManager):
    name = "apt"
    distributions = ("debian", "ubuntu")

    def is_usable(self) -> bool:
        return bool(which("apt-get") and which("dpkg-query"))

    def sort_key(self, version: str) -> Any:
        return version_key(version)

    def satisfies(self, package: Package, wanted: Wanted) -> bool:
        return (
            package.name == wanted.name
            and wanted.architecture in ("", package.architecture)
            and wanted.version in ("", package.version)
        )

    def installed(self) -> list[Package]:
        return read_installed(run(["dpkg-query", "-W", "-f", INSTALLED_FORMAT]).stdout)

    def unpacked_at(self, names: Sequence[str]) -> dict[str, float]:
        # dpkg writes a package's list of files when it unpacks it.
        lists = {name: f"/var/lib/dpkg/info/{name}.list" for name in names}
        return {name: os.path.getmtime(path) for name, path in lists.items() if os.path.exists(path)}

    def refresh(self) -> str:
        return _complaints(_apt_get(["update"], FETCH_TIMEOUT))

    def offered(self, names: Sequence[str]) -> list[Package]:
        return read_offered(_apt_cache(["show", "--", *names]))

    def preview(self, names: Sequence[str], label: str, repository: Repository | None) -> Offers:
        show = [*_NO_CACHE_FILES, "show", "--", *names]
        if self.has_repository(label, repository) and _has_all_lists() and (known := read_offered(_apt_cache(show))):
            return Offers(known, "")
        with _private_lists(label, repository) as options:
            try:
                trouble = _complaints(_apt_get([*options, *_NO_CACHE_FILES, "update"], PREVIEW_TIMEOUT))
            except Failure as failure:
                trouble = f"fetching apt's lists: {failure}"
            return Offers(read_offered(_apt_cache([*options, *show])), trouble)

    def upgrades(self, names: Sequence[str]) -> dict[str, str]:
        with _private_lists("", None, seeded=True) as options:
            if trouble := _complaints(_apt_get([*options, *_NO_CACHE_FILES, "update"], PREVIEW_TIMEOUT)):
                raise Failure("apt cannot fetch all its lists, so the newest versions are unknown", trouble)
            request = Request([Wanted(name) for name in names])
            simulate = [*_NO_CACHE_FILES, "--simulate", "--allow-change-held-packages"]
            ran = _apt_get([*options, *simulate, *_install_words(request)], PREVIEW_TIMEOUT)
        if ran.status:
            raise Unsolvable(f"apt cannot upgrade {request}", ran.output)
        installs = {name.partition(":")[0]: version for name, version in read_simulation(ran.stdout)[0].items()}
        return {name: installs[name] for name in names if name in installs}

    def held(self) -> list[str]:
        return [name.partition(":")[0] for name in run(["apt-mark", "showhold"]).stdout.split()]

    def hold(self, names: Sequence[str], held: bool) -> None:
        run(["apt-mark", _EXACT_NAMES, "hold" if held else "unhold", "--", *names], env=_ENVIRONMENT)

    def repository_files(self, label: str, repository: Repository | None) -> dict[str, bytes | None]:
        return _repository_files(f"/etc/apt/keyrings/{label}.asc", f"{_SOURCES}/{label}.sources", repository)

    def source_errors(self) -> str:
        ran = _apt_get(["indextargets", "--no-release-info"])
        return ran.stderr.strip() if ran.status else ""

    def repair(self, request: Request) -> None:
        # dpkg leaves its journal here when it is cut off, and apt then refuses to work.
        if os.listdir("/var/lib/dpkg/updates"):
            with _scripts_environment(request.spared_units) as environment:
                run(["dpkg", *_KEEP_CONFIGURATION, "--configure", "-a"], env=environment, timeout=TIMEOUT, check=False)
        if not all(it.complete for it in self.installed()):
            with suppress(Failure):
                self.apply(request._replace(wanted=[]), Transaction({}, []))

    def plan(self, request: Request) -> Transaction:
        ran = _apt_get(["--simulate", *_install_words(request)])
        if ran.status:
            raise Unsolvable(f"apt cannot install {request}", ran.output)
        installs, removed = read_simulation(ran.stdout)
        return Transaction(installs, _removals(installs, removed))

    def apply(self, request: Request, planned: Transaction) -> None:
        options = [] if planned.removals else ["--no-remove"]
        with _scripts_environment(request.spared_units) as environment:
            if "PATH" in environment:
                options.append(f"-oDPkg::Path={environment['PATH']}")
            ran = _apt_get([*options, *_install_words(request)], TIMEOUT, environment)
        if ran.status:
            raise Failure(f"apt cannot install {request}", ran.output)

    def preview_patching(self, kept: Sequence[Package]) -> tuple[dict[str, str], dict[str, str]]:
        with _private_lists("", None, seeded=True) as private:
            options = [*private, *_NO_CACHE_FILES]
            if trouble := _complaints(_apt_get([*options, "update"], PREVIEW_TIMEOUT)):
                raise Failure("apt cannot fetch all its lists, so the newest versions are unknown", trouble)
            return _simulated_patching(options, kept), _simulated_patching(options, []) if kept else {}

    def plan_patching(self, kept: Sequence[Package]) -> dict[str, str]:
        return _simulated_patching([], kept)

    def patch(self, kept: Sequence[Package]) -> None:
        ran = _apt_get(_patch_words(kept))
        if ran.status:
            raise Failure("apt cannot upgrade the host's packages", ran.output)

    def plan_removal(self, packages: Sequence[Package]) -> list[str]:
        ran = _apt_get(["--simulate", *_remove_words(packages)])
        if ran.status:
            raise Unsolvable(f"apt cannot remove {listed([it.name for it in packages])}", ran.output)
        return [name.partition(":")[0] for name in read_simulation(ran.stdout)[1]]

    def remove(self, packages: Sequence[Package]) -> None:
        ran = _apt_get(_remove_words(packages))
        if ran.status:
            raise Failure(f"apt cannot remove {listed([it.name for it in packages])}", ran.output)


def _apt_get(words: list[str], timeout: float = TIMEOUT, environment: dict[str, str] = _ENVIRONMENT) -> Ran:
    options = [f"-oDpkg::Options::={option}" for option in _KEEP_CONFIGURATION]
    command = ["apt-get", "-qy", _EXACT_NAMES, "-oAPT::Get::AutomaticRemove=false", *options, *words]
    for _ in polling(_LOCK_TIMEOUT, 3):
        ran = run(command, env=environment, timeout=timeout, check=False)
        if not ran.status or "Could not get lock" not in ran.stderr:
            return ran
    raise Failure(f"another program has held apt's lock for {_LOCK_TIMEOUT} s; wait for it to end", ran.stderr)


def _apt_cache(words: list[str]) -> str:
    """The command fails if it knows none of the names, which is an answer too."""
    return run(["apt-cache", _EXACT_NAMES, *words], env=_ENVIRONMENT, check=False).stdout


def _complaints(update: Ran) -> str:
    """A source that cannot be reached is only a warning to apt."""
    return update.stderr.strip() if update.status or "Failed to fetch" in update.stderr else ""


def _install_words(request: Request) -> list[str]:
    options = ["--no-install-recommends", "--allow-downgrades"]
    # Once it is given names, apt no longer mends anything.
    if not request.wanted:
        options.append("--fix-broken")
    if request.make_room:
        # Else a library would count as installed on purpose, once an upgrade had named it.
        options.append("--mark-auto")
    if request.pin:
        options.append(f"-oDir::Etc::Preferences={_preferences_file(request.pin)}")
    return [*options, "install", "--", *map(str, request.wanted)]


def _patch_words(kept: Sequence[Package]) -> list[str]:
    """A new kernel is a new package. Unlike `dist-upgrade`, this removes none."""
    pins = [f"-oDir::Etc::Preferences={_pins_file(keeping(kept))}"] if kept else []
    return [*pins, "--no-install-recommends", "--with-new-pkgs", "upgrade"]


def _simulated_patching(options: list[str], kept: Sequence[Package]) -> dict[str, str]:
    ran = _apt_get([*options, "--simulate", *_patch_words(kept)], PREVIEW_TIMEOUT)
    if ran.status:
        raise Unsolvable("apt cannot upgrade the host's packages", ran.output)
    return {name.partition(":")[0]: version for name, version in read_simulation(ran.stdout)[0].items()}


def _remove_words(packages: Sequence[Package]) -> list[str]:
    return ["remove", "--", *(f"{it.name}:{it.architecture}" for it in packages)]


def _preferences_file(pin: Package) -> str:
    codename = os_release().get("VERSION_CODENAME", "")
    held_back = later_suites(pin, _apt_cache(["madison", pin.name]), _apt_cache(["policy"]), codename)
    return _pins_file(preferences(pin, held_back))


def _pins_file(pins: str) -> str:
    """A file with these pins, which win over the host's own that follow them."""
    content = pins.encode() + (read_file("/etc/apt/preferences") or b"")
    # apt may outlive this process, so the file stays until the next boot. Its content names it, so they do not pile up.
    path = f"/run/moorage-apt-pins-{hashlib.sha256(content).hexdigest()[:16]}"
    if read_file(path) != content:
        replace_file(path, content)
    return path


def _removals(installs: dict[str, str], removed: dict[str, str]) -> list[Removal]:
    if not removed:
        return []
    on_purpose = run(["apt-mark", "showmanual"]).stdout.split()
    arriving = list(read_records(_apt_cache(["show", "--", *map("=".join, installs.items())])))
    return [
        Removal(name, name in on_purpose, any(replaces(record, name, version) for record in arriving))
        for name, version in sorted(removed.items())
    ]


@contextmanager
def _scripts_environment(spared_units: Sequence[str]) -> Iterator[dict[str, str]]:
    """Other units are left to their packages: sshd and systemd stop working unless they follow their new files."""
    if not spared_units:
        yield _ENVIRONMENT
        return
    wrapper = f"{_WRAPPERS}/systemctl"
    make_folder(_WRAPPERS)
    replace_file(wrapper, systemctl_wrapper(spared_units, _SCRIPTS_PATH).encode(), 0o755)
    try:
        yield {**_ENVIRONMENT, "SYSTEMD_OFFLINE": "1", "PATH": f"{_WRAPPERS}:{_SCRIPTS_PATH}"}
    finally:
        discard(wrapper)
        with suppress(OSError):
            os.rmdir(_WRAPPERS)


def _repository_files(key_path: str, source_path: str, repository: Repository | None) -> dict[str, bytes | None]:
    if not repository:
        return {key_path: None, source_path: None}
    suite = repository.suite or os_release().get("VERSION_CODENAME")
    if not suite:
        raise Failure("/etc/os-release has no VERSION_CODENAME; give the repository a 'suite'")
    return {key_path: repository.key.encode(), source_path: source_entry(repository, suite, key_path).encode()}


def _has_all_lists() -> bool:
    """Whether each source has been fetched since it was added."""
    words = ["indextargets", "--no-release-info", "--format", "$(FILENAME) $(SOURCESENTRY)", "Created-By: Packages"]
    targets = [line.split(" ", 1) for line in _apt_get(words).stdout.splitlines()]
    fetched = {source for path, source in targets if glob.glob(f"{glob.escape(path)}*")}
    return fetched == {source for _, source in targets}


@contextmanager
def _private_lists(label: str, repository: Repository | None, seeded: bool = False) -> Iterator[list[str]]:
    """Options for an apt that has the host's sources and this one, and keeps its lists in a temporary folder.

    If `seeded`, it starts with copies of the host's lists, and so fetches only what has changed.
    """
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="moorage-apt-") as folder:
        # apt fetches and verifies as a user of its own.
        os.chmod(folder, 0o711)
        make_folder(f"{folder}/lists/partial")
        make_folder(f"{folder}/sources")
        for path in glob.glob("/var/lib/apt/lists/*_*") if seeded else ():
            shutil.copy2(path, f"{folder}/lists")
        for path in glob.glob(f"{_SOURCES}/*"):
            if path != f"{_SOURCES}/{label}.sources":
                os.symlink(path, f"{folder}/sources/{os.path.basename(path)}")
        files = _repository_files(f"{folder}/{label}.asc", f"{folder}/sources/{label}.sources", repository)
        files[f"{folder}/apt.conf"] = _PREVIEW_SETTINGS.format(folder=folder).encode()
        for path, content in files.items():
            if content is not None:
                replace_file(path, content)
        yield ["--config-file", f"{folder}/apt.conf"]
