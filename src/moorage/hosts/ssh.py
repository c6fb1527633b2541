"""The words that reach a host through the system's `ssh`, and what its complaints mean."""

import re
from collections.abc import Sequence
from pathlib import Path

from moorage.base.host import Host
from moorage.hosts.calls import Trouble

# A forwarding in the user's configuration can be had by only one of many connections.
_OVERRULED = ("BatchMode=yes", "RemoteCommand=none", "ExitOnForwardFailure=no")
# As sh, zsh and csh say it, and as bash does of a path.
_NOT_FOUND = r"([Nn]ot found(: \S+|\.)?|sh: .*: No such file or directory)\Z"
_CURES = {
    "IDENTIFICATION HAS CHANGED": "if the host was rebuilt, remove its old key with ssh-keygen -R",
    "Host key verification failed": "check its key, and add it to known_hosts, for example by running ssh to it once",
    r"Permission denied \(": "check ssh.user, and load a key that it accepts into your agent",
    "Too many authentication failures": "name its key in your SSH configuration, with IdentityFile and IdentitiesOnly",
    "must have a tty": "take requiretty out of the host's sudoers",
    # The second is how sudo-rs says it.
    "(password|authentication) is required": "let this user run sudo without a password, or set sudo_password",
    "sudoers": "let this user run sudo",
    "Password change required": "renew this user's password, which has expired",
    "bad configuration options|Bad owner or permissions": "mend your SSH configuration",
    "exchange_identification": "check the port, and whether sshd's MaxStartups or PerSourcePenalties turn us away",
    _NOT_FOUND: "install it on the host",
    "Could not resolve": "give the host an address",
}
# With more than ten logins under way, as through a jump host, sshd drops some at random: see its MaxStartups.
_DROPPED = re.compile(rb"(?!.*open failed).*(exchange_identification|(closed|reset) by \S+ port)", re.DOTALL)


def ssh_to(host: Host, base: Path, options: Sequence[str]) -> list[str]:
    ssh = ["ssh", *options]
    for flag, value in (
        ("-F", host.ssh.config and base / host.ssh.config),
        ("-l", host.ssh.user),
        ("-p", host.ssh.port),
    ):
        ssh += [flag, str(value)] if value else []
    return [*ssh, "--", host.address]


def unattended(patience: float) -> list[str]:
    """Options for a login that nobody watches. Given first, they win over the user's configuration."""
    seconds = max(int(patience / 2), 1)
    options = [*_OVERRULED, f"ConnectTimeout={seconds}", f"ServerAliveInterval={seconds}"]
    return ["-T", *(f"-o{option}" for option in options)]


def was_dropped(errors: bytes) -> bool:
    return bool(_DROPPED.match(errors))


def trouble_in(said: str) -> Trouble:
    """Which program is at fault, by the last line that `ssh`, `sudo` or the login shell wrote."""
    line = said.rpartition("\n")[2]
    if re.search(_NOT_FOUND, line) and "python" in line:
        return Trouble.PYTHON
    if "sudo" in line:
        return Trouble.SUDO
    return Trouble.PYTHON if re.search(_NOT_FOUND, line) else Trouble.SSH


def explained(said: str) -> str:
    """The end of a message: the cause, from what `ssh`, `sudo` or the login shell said, and the cure."""
    cures = (cure for sign, cure in _CURES.items() if re.search(sign, said))
    cure = next(cures, "check the host, then run this again")
    return f": {said.splitlines()[-1].strip().rstrip('.')[:300]}; {cure}" if said else f"; {cure}"
