"""What Ceph's steps act on. A subject's text is its step's name."""

from moorage.ceph.model import OSD
from moorage.ceph.snapshot import type_of
from moorage.engine.protocol import Subject


class CephSubject(Subject, frozen=True, tag=True, tag_field="subject"):
    pass


class OfCluster(CephSubject, frozen=True):
    """The cluster as a whole. Nothing else can be done while such a step stands."""

    def __str__(self) -> str:
        return "cluster"


class OfSetup(CephSubject, frozen=True):
    """Something that a host needs before it can run daemons: its packages, or its files."""

    part: str

    def __str__(self) -> str:
        return self.part


FILES = OfSetup("files")
SYSTEM = OfSetup("host")


class OfDaemon(CephSubject, frozen=True):
    """A daemon other than an OSD. Its name is that of its service and its host, and then any number."""

    name: str
    host: str
    adopted_by: str = ""
    """The service of an adopted daemon, whose name does not tell it."""

    @property
    def type(self) -> str:
        return type_of(self.name)

    @property
    def service(self) -> str:
        return self.adopted_by or self.name.rpartition(f".{self.host}")[0] or self.name

    def __str__(self) -> str:
        return self.name


class OfOsd(CephSubject, frozen=True):
    name: str

    @property
    def type(self) -> str:
        return OSD

    def __str__(self) -> str:
        return self.name


def daemon(name: str, host: str) -> OfDaemon | OfOsd:
    return OfOsd(name) if type_of(name) == OSD else OfDaemon(name, host)


def daemon_name(subject: Subject | None) -> str:
    """Empty, if the subject is no daemon."""
    return subject.name if isinstance(subject, OfDaemon | OfOsd) else ""


class OfService(CephSubject, frozen=True):
    """Something that the cluster holds for a service, such as its file system."""

    service: str
    part: str

    def __str__(self) -> str:
        return f"{self.service} {self.part}"


class OfServiceKey(CephSubject, frozen=True):
    service: str

    def __str__(self) -> str:
        return f"{self.service}.key"


class OfNewOsd(CephSubject, frozen=True):
    path: str

    def __str__(self) -> str:
        return f"osd on {self.path}"


class OfErasure(CephSubject, frozen=True):
    path: str

    def __str__(self) -> str:
        return f"zap {self.path}"


class OfNoout(CephSubject, frozen=True):
    """The noout flag that a host has for its reboot."""

    host: str

    def __str__(self) -> str:
        return f"noout on {self.host}"


class OfBucket(CephSubject, frozen=True):
    """A host as the cluster knows it: its CRUSH bucket, its flags and its daemons' keys."""

    host: str

    def __str__(self) -> str:
        return f"host {self.host}"


class OfLocation(CephSubject, frozen=True):
    host: str

    def __str__(self) -> str:
        return f"location of {self.host}"


class OfRelease(CephSubject, frozen=True):
    """The release of a machine from the cluster."""

    host: str

    def __str__(self) -> str:
        return f"release {self.host}"


class OfUpgrade(CephSubject, frozen=True):
    def __str__(self) -> str:
        return "upgrade"


class OfModules(CephSubject, frozen=True):
    """The manager's modules that are yet to be enabled."""

    def __str__(self) -> str:
        return "modules"


class OfDaemonKeys(CephSubject, frozen=True):
    def __str__(self) -> str:
        return "daemons' keys"


class OfKeyring(CephSubject, frozen=True):
    entity: str

    def __str__(self) -> str:
        return self.entity


class OfKeyTypes(CephSubject, frozen=True):
    def __str__(self) -> str:
        return "key types"
