"""The argument types of the 2019 interface. Each becomes one of cephadm's documents, and is read as those are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any, Self

from moorage.base.errors import Faults, Position, listing, suggest
from moorage.base.fields import Fields
from moorage.ceph.drives.model import ROLES
from moorage.ceph.reading.documents import read_previewed
from moorage.orchestrator.errors import DriveGroupValidationError

Json = dict[str, Any]

_ANY_DISK = {"data_devices": {"all": True}}
_FILTERS = tuple(f"{role}_devices" for role in ROLES)


def _given(record: Any) -> Json:
    values = {each.name: getattr(record, each.name) for each in fields(record)}
    return {name: value for name, value in values.items() if value not in (None, [], (), {})}


def _keywords(record: type, data: Any) -> Json:
    if not isinstance(data, Mapping):
        raise DriveGroupValidationError(f"a {record.__name__} must be a mapping of its fields")
    known = [each.name for each in fields(record)]
    for key in (key for key in data if key not in known):
        raise DriveGroupValidationError(f"a {record.__name__} has no field '{key}'; {suggest(str(key), known)}")
    return dict(data)


def _check(document: Json) -> None:
    faults = Faults()
    read_previewed(Fields(document, "the drive group", Position("the drive group"), faults))
    if faults:
        raise DriveGroupValidationError("\n".join(map(str, faults.errors)))


@dataclass
class DeviceSelection:
    """A choice of disks, by `paths` or by any of the other fields. `id_model` is a glob."""

    paths: list[str] | None = None
    id_model: str | None = None
    size: str | None = None
    rotates: bool | None = None
    count: int | None = None

    def __post_init__(self) -> None:
        self.paths = [] if self.paths is None else self.paths
        self.validate()

    def validate(self) -> None:
        # A path is checked against its host, when there is one.
        given = _given(self) | ({"paths": ["/dev/disk"]} if isinstance(self.paths, list) and self.paths else {})
        _check({"host_pattern": "*", "data_devices": given})

    @classmethod
    def from_json(cls, device_spec: Json) -> Self:
        return cls(**_keywords(cls, device_spec))


@dataclass
class DriveGroupSpec:
    host_pattern: str | None = None
    data_devices: DeviceSelection | None = None
    db_devices: DeviceSelection | None = None
    wal_devices: DeviceSelection | None = None
    journal_devices: DeviceSelection | None = None
    data_directories: list[str] | None = None
    osds_per_device: int | None = None
    objectstore: str = "bluestore"
    encrypted: bool = False
    db_slots: int | None = None
    wal_slots: int | None = None
    osd_id_claims: Json | None = None
    """The ids to reuse: one for each disk's path, or a list for each host."""

    def __post_init__(self) -> None:
        self.osd_id_claims = {} if self.osd_id_claims is None else self.osd_id_claims

    @classmethod
    def from_json(cls, json_drive_group: Json) -> Self:
        given = _keywords(cls, json_drive_group)
        filters: Json = {key: DeviceSelection.from_json(given[key]) for key in _FILTERS if given.get(key) is not None}
        return cls(**given | filters)

    def hosts(self, all_hosts: Iterable[str]) -> list[str]:
        return [name for name in all_hosts if fnmatchcase(name, self.host_pattern or "")]

    def validate(self, all_hosts: Iterable[str]) -> None:
        if not isinstance(self.host_pattern, str):
            raise DriveGroupValidationError("the drive group needs a host_pattern; give a glob, such as 'node*'")
        if not self.hosts(names := list(all_hosts)):
            message = f"the host_pattern '{self.host_pattern}' matches none of the hosts ({listing(names)})"
            raise DriveGroupValidationError(f"{message}; correct it, or add the host first")
        for selection in (getattr(self, key) for key in _FILTERS):
            if isinstance(selection, DeviceSelection):
                selection.validate()
        # Data devices may be left for later.
        chosen = _given(self).keys() & {"data_devices", "data_directories"}
        _check(as_document(self) if chosen else {"host_pattern": "*", **_ANY_DISK, "objectstore": self.objectstore})


def as_document(group: DriveGroupSpec) -> Json:
    given = {key: _given(it) if isinstance(it, DeviceSelection) else it for key, it in _given(group).items()}
    placement = {"host_pattern": given.pop("host_pattern")} if "host_pattern" in given else {}
    return {"service_type": "osd", "placement": placement, "spec": given}


@dataclass
class PlacementSpec:
    label: str | None = None


@dataclass
class StatelessServiceSpec:
    name: str = ""
    count: int = 1
    placement: PlacementSpec | None = None
    extended: Any = None
    """What becomes the service's own `spec`."""

    def __post_init__(self) -> None:
        self.placement = self.placement or PlacementSpec()
        self.extended = {} if self.extended is None else self.extended


@dataclass
class UpgradeSpec:
    target_version: str | None = None
