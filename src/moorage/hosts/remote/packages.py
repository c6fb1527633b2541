"""A host's packages, through apt."""

from __future__ import annotations

import os
from typing import Sequence

from moorage.hosts.remote.programs import Ran, run, which
from moorage.hosts.remote.system import Failure, polling

TIMEOUT = 1800
_LOCK_TIMEOUT = 300
_ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", "NEEDRESTART_MODE": "l"}
_KEEP_CONFIGURATION = ["--force-confdef", "--force-confold"]


def installed(names: list[str]) -> dict[str, str]:
    """The version of each that is fully installed. A name may be followed by `=VERSION`."""
    if not which("dpkg-query"):
        raise Failure("packages need a host with apt, such as Debian or Ubuntu; install them with a command task")
    form = "${db:Status-Status} ${Package} ${Architecture} ${Version}\n"
    listed = run(["dpkg-query", "-W", "-f", form, "--", *(name.partition("=")[0] for name in names)], check=False)
    rows = [line.split() for line in listed.stdout.splitlines() if line.startswith("installed ")]
    return {key: version for _, name, machine, version in rows for key in (name, f"{name}:{machine}")}


def missing(names: list[str]) -> list[str]:
    found = installed(names)
    wanted = {name: name.partition("=") for name in names}
    return [
        name for name, (bare, _, version) in wanted.items() if bare not in found or version not in ("", found[bare])
    ]


def install(names: list[str], options: Sequence[str] = (), env: dict[str, str] | None = None) -> bool:
    """Install what is missing, and say whether anything was. Nothing else is ever removed to make room."""
    wanted = missing(names)
    if not wanted:
        return False
    _prepare()
    words = [*options, "install", "--no-install-recommends", "--no-remove", "--allow-downgrades", "--", *wanted]
    # The lists are fetched only when they prove empty or stale.
    if apt(words, env).status:
        update = apt(["update"])
        ran = apt(words, env)
        if ran.status:
            warnings = f"{update.stderr}\n" if update.stderr else ""
            raise Failure(f"apt cannot install {', '.join(wanted)}", warnings + ran.output)
    if missing(wanted):
        raise Failure(f"{', '.join(missing(wanted))} is a virtual package; name the one that provides it")
    return True


def remove(names: list[str]) -> bool:
    present = sorted(installed(names).keys() & {name.partition("=")[0] for name in names})
    if not present:
        return False
    _prepare()
    ran = apt(["remove", "--", *present])
    if ran.status:
        raise Failure(f"apt cannot remove {', '.join(present)}", ran.output)
    return True


def _prepare() -> None:
    if os.geteuid():
        raise Failure("only root can change packages; set 'sudo: true' on the host")
    # dpkg leaves its journal here when it is cut off, and apt then refuses to work.
    if os.listdir("/var/lib/dpkg/updates"):
        run(["dpkg", *_KEEP_CONFIGURATION, "--configure", "-a"], env=_ENVIRONMENT, timeout=TIMEOUT, check=False)


def apt(words: list[str], env: dict[str, str] | None = None) -> Ran:
    options = [f"-oDpkg::Options::={option}" for option in _KEEP_CONFIGURATION]
    for _ in polling(_LOCK_TIMEOUT, 3):
        ran = run(
            ["apt-get", "-qy", *options, *words], env={**_ENVIRONMENT, **(env or {})}, timeout=TIMEOUT, check=False
        )
        if not ran.status or "Could not get lock" not in ran.stderr:
            return ran
    raise Failure(f"another program has held apt's lock for {_LOCK_TIMEOUT} s", ran.stderr)
