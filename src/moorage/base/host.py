"""A host, as a site declares it."""

import msgspec

LOOPBACK = "127.0.0.1"
"""The address of a local host that gives none."""


class Ssh(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is left empty here is decided by the user's own SSH configuration."""

    user: str = ""
    port: int = 0
    config: str = ""
    host_key: str = ""
    """A machine's public key. No other is accepted from it. While it is being replaced, a second line has the next."""
    own_identity: bool = False
    """Whether a machine is entered with the user's own SSH keys, since the site's was lost."""


class SudoPassword(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where the machine that runs Moorage has the password. The password itself is never stored."""

    env: str = ""
    file: str = ""


class Host(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    address: str
    labels: tuple[str, ...] = ()
    addresses: dict[str, str] = {}
    location: dict[str, str] = {}
    local: bool = False
    sudo: bool = False
    python: str = "python3"
    ssh: Ssh = Ssh()
    group: str = ""
    """For a machine, its group. Its addresses are learned, and are empty until then."""
    says_loopback: bool = False
    """Whether it is local and gives the address that it would have anyway."""
    sudo_password: SudoPassword | None = None

    def logged_in_as(self, user: str) -> "Host":
        """For a machine, on which every user but root has sudo."""
        return msgspec.structs.replace(self, sudo=user != "root", ssh=msgspec.structs.replace(self.ssh, user=user))

    def over(self, defaults: "Host") -> "Host":
        """For a host from a document that cannot say how to reach it."""
        labels, location = self.labels or defaults.labels, defaults.location | self.location
        return msgspec.structs.replace(defaults, address=self.address, labels=labels, location=location)
