"""Reading the fields of an OSD spec that concern disks, in cephadm's words or those of 2019."""

import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from moorage.base.fields import Fields
from moorage.base.keys import (
    Boolean,
    Child,
    Choice,
    Free,
    Integer,
    Key,
    Listed,
    Names,
    Section,
    Text,
)
from moorage.base.scalars import as_number
from moorage.ceph.drives.model import DATA, DB, JOURNAL, ROLES, WAL, DeviceFilter, Layout, SizeRange, Tier
from moorage.ceph.drives.sizes import as_bytes, as_range
from moorage.ceph.reading.names import NAME_CURE, Name, is_name

T = TypeVar("T")

_PROPERTIES = ("size", "model", "vendor", "id_model", "rotational", "rotates", "actuators")
_MOST_OSDS_PER_DEVICE = 64
_VOLUME = re.compile(r"(?!dev/)\w[\w+.-]*/\w[\w+.-]*", re.ASCII)


class _Flag(Boolean):
    """A boolean that also takes the integers 0 and 1, as Python callers write `rotational=1`."""

    def read(self, fields: Fields) -> bool:
        value = fields.data.get(self.name)
        return bool(value) if type(value) is int and value in (0, 1) else super().read(fields)


class _TextOrNumber(Text):
    def read(self, fields: Fields) -> str:
        value = fields.data.get(self.name)
        return str(value) if type(value) in (int, float) else super().read(fields)


class _VolumeSize(Key[int]):
    """A size in bytes, or 0."""

    def read(self, fields: Fields) -> int:
        value = fields.data.get(self.name)
        text = str(value) if type(value) in (int, float) else fields.text(self.name)
        size = as_bytes(text) if text else 0
        # Someone who writes 60 means gigabytes.
        if size is None or 0 < size < 1 << 20:
            fields.wrong(self.name, "a size of at least 1M, in bytes or with a unit", "60G")
            return 0
        return size


class DiskKeys(Section):
    path = Text("A device under /dev, or GROUP/VOLUME")
    crush_device_class = Text("The device class of its OSD")


class FilterKeys(Section):
    all = _Flag("Every blank whole disk")
    paths = Listed("These disks, partitions or logical volumes", DiskKeys, "a disk", short_for="path")
    limit = Integer("At most so many disks on a host")
    count = Integer("The older name of limit")
    size = _TextOrNumber("SIZE, LOW:HIGH, LOW: or :HIGH")
    model = _TextOrNumber("A part of the model's name")
    vendor = _TextOrNumber("A part of the vendor's name")
    id_model = _TextOrNumber("A glob for the model's name")
    rotational = _Flag("Whether it spins")
    rotates = _Flag("The older name of rotational")
    actuators = Integer("Its number of actuators")


class DriveKeys(Section):
    data_devices = Child("The disks for data", FilterKeys)
    wal_devices = Child("The disks for BlueStore's write-ahead logs", FilterKeys)
    db_devices = Child("The disks for BlueStore's databases", FilterKeys)
    journal_devices = Child("The disks for FileStore's journals", FilterKeys)
    block_wal_size = _VolumeSize("The size of each write-ahead log")
    block_db_size = _VolumeSize("The size of each database")
    journal_size = _VolumeSize("The size of each journal")
    db_slots = Integer("How many databases share a disk")
    wal_slots = Integer("How many write-ahead logs share a disk")
    filter_logic = Text("Whether a disk must match all of a filter's keys (AND) or one (OR)", "AND")
    crush_device_class = Name("The device class of its OSDs")
    data_directories = Names("Empty directories, each for an OSD")
    osd_id_claims = Free("Ids to use again, by host or by path")
    osds_per_device = Integer("How many OSDs share a data disk", 1, least=1, most=_MOST_OSDS_PER_DEVICE)
    data_allocate_fraction = _TextOrNumber("The part of each data disk to use", "1")
    method = Choice("How disks are prepared", ("lvm", "raw"))
    objectstore = Choice("The OSDs' backend", ("bluestore", "filestore", "seastore"), "bluestore")
    osd_type = Choice("The OSD program", ("classic", "crimson"), "classic")
    encrypted = _Flag("Whether disks are encrypted with LUKS")
    tpm2 = _Flag("Whether a TPM holds the disks' keys")


_TIER_KEYS = {
    WAL: (DriveKeys.wal_devices, DriveKeys.wal_slots, DriveKeys.block_wal_size),
    DB: (DriveKeys.db_devices, DriveKeys.db_slots, DriveKeys.block_db_size),
    JOURNAL: (DriveKeys.journal_devices, None, DriveKeys.journal_size),
}


def read_drives(
    fields: DriveKeys, *, deployed: bool, may_be_empty: bool = False
) -> tuple[DeviceFilter | None, str, Layout]:
    """The filter for data disks, the device class, and the layout of the OSDs on their disks."""
    logic = fields.filter_logic.upper()
    if logic not in ("AND", "OR"):
        fields.wrong("filter_logic", "AND or OR", "AND")
    either = logic == "OR"
    directories = tuple(_directories(fields))
    wants_disks = (
        "data_devices" in fields if directories or may_be_empty else fields.require("data_devices", "{all: true}")
    )
    data = _filter(fields, DriveKeys.data_devices, DATA, either) if wants_disks else None
    host_ids, disk_ids = _claims(fields.osd_id_claims)
    layout = Layout(
        tiers={role: tier for role in ROLES[1:] if (tier := _tier(fields, role, either))},
        directories=directories,
        osds_per_device=fields.osds_per_device,
        fraction=_fraction(fields),
        method=fields.method,
        objectstore=fields.objectstore,
        osd_type=fields.osd_type,
        encrypted=fields.encrypted,
        tpm2=fields.tpm2,
        host_ids=host_ids,
        disk_ids=disk_ids,
    )
    _check_fit(fields, layout)
    _check_paths(fields, data, layout)
    if deployed:
        _check_deployable(fields, layout)
    return data, fields.crush_device_class, layout


def _spelling(fields: Fields, key: Key[T], older: Key[T]) -> Key[T]:
    """Which of a field's two names the filter uses."""
    if key.name in fields and older.name in fields:
        message = f"'{older.name}' is the older name of '{key.name}', and both are given"
        fields.fault(older.name, message, "remove one of them")
    return older if older.name in fields and key.name not in fields else key


def _filter(holder: DriveKeys, devices: Child[FilterKeys], role: str, either: bool) -> DeviceFilter:
    key = devices.name
    faults_before = len(holder.faults)
    if isinstance(holder.data[key], list | tuple):
        holder.wrong(key, "a filter, not a list", "{paths: [/dev/sdb]}")
        return DeviceFilter(holder.place(key))
    fields = devices.read(holder)
    fields.refuse_emptied()
    limit = _spelling(fields, FilterKeys.limit, FilterKeys.count)
    rotational = _spelling(fields, FilterKeys.rotational, FilterKeys.rotates)
    found = DeviceFilter(
        fields.at,
        _paths(fields, role),
        limit.read(fields),
        size=_size_range(fields),
        model=fields.model,
        vendor=fields.vendor,
        id_model=fields.id_model,
        rotational=rotational.read(fields) if rotational.name in fields else None,
        actuators=fields.actuators if "actuators" in fields else None,
    )
    everything = fields.all
    properties = [name for name in _PROPERTIES if name in fields and fields.data[name] != ""]
    if everything and role != DATA:
        fields.fault("all", f"'all' is for data_devices, not {key}", "describe the disks, as in rotational: false")
    elif everything and found.paths:
        fields.fault("all", "'all' would take more disks than 'paths' names", "remove one of them")
    elif properties and (everything or found.paths):
        other = "all" if everything else "paths"
        fields.fault(properties[0], f"'{properties[0]}' cannot stand beside '{other}'", "remove one of them")
    elif found.paths and found.limit:
        fields.fault(limit.name, f"'{limit.name}' does not apply to 'paths'", "list only the disks to take")
    elif not (found.paths or everything or properties) and len(holder.faults) == faults_before:
        # The 2019 interface lets a count stand alone; cephadm does not let a limit.
        if limit is FilterKeys.count and found.limit:
            return found
        cure = "give 'paths', or a property such as 'size'" + (", or all: true" if role == DATA else "")
        holder.fault(key, f"'{key}' chooses no disk", cure)
    return replace(found, either=either and len(properties) > 1)


def _size_range(fields: FilterKeys) -> SizeRange | None:
    if not (text := fields.size):
        return None
    if not (size := as_range(text)):
        fields.wrong("size", "SIZE, LOW:HIGH, LOW: or :HIGH, each with a unit such as G or T", "'1.5T:4T'")
    elif size.high is not None and size.low > size.high:
        fields.faults.warn(fields.place("size"), f"no disk can have the size {text}", "put the smaller bound first")
    return size


def _paths(devices: FilterKeys, role: str) -> dict[str, str]:
    paths: dict[str, str] = {}
    for entry in devices.paths:
        path = entry.path
        device_class = entry.crush_device_class
        # ceph-volume's way to name a logical volume.
        if _VOLUME.fullmatch(path):
            path = f"/dev/{path}"
        if not path.startswith("/dev/") or not path.isprintable():
            entry.wrong("path", "a device under /dev, or GROUP/VOLUME", "/dev/sdb")
        elif device_class and role != DATA:
            entry.fault("crush_device_class", "only a data disk has a 'crush_device_class'", "remove it")
        elif device_class and not is_name(device_class):
            entry.fault("crush_device_class", f"a device class cannot be {device_class!r}", NAME_CURE)
        elif paths.setdefault(path, device_class) != device_class:
            entry.fault("path", f"{path} is listed twice, with different device classes", "remove one of them")
    return paths


def _tier(fields: DriveKeys, role: str, either: bool) -> Tier | None:
    devices, slots_key, size_key = _TIER_KEYS[role]
    if devices.name in fields and fields.data[devices.name] != {}:
        slots = slots_key.read(fields) if slots_key else 0
        return Tier(_filter(fields, devices, role, either), slots, size_key.read(fields))
    for key in (slots_key, size_key):
        if key and key.read(fields):
            cure = f"add '{devices.name}', or remove it"
            fields.fault(key.name, f"'{key.name}' has no effect without '{devices.name}'", cure)
    return None


def _fraction(fields: DriveKeys) -> float:
    number = as_number(fields.data_allocate_fraction or "1")
    if number is None or not 0 < number <= 1:
        fields.wrong("data_allocate_fraction", "above 0 and at most 1", "0.9")
        return 1.0
    return float(number)


def _directories(fields: DriveKeys) -> Iterator[str]:
    for path in fields.data_directories:
        if path.startswith("/") and not path.startswith("/dev/") and path.isprintable():
            yield path
        else:
            fields.wrong("data_directories", "absolute paths outside /dev", "[/srv/osd1]")


def _claims(fields: Fields) -> tuple[dict[str, tuple[int, ...]], dict[str, int]]:
    """The ids to use again, by host and by disk."""
    by_host = {}
    by_disk = {}
    seen: set[int] = set()
    for key, value in fields.data.items():
        items = value if isinstance(value, list | tuple) else [value]
        texts = list(map(str, items))
        are_ids = all(text.isascii() and text.isdigit() and len(text) < 10 for text in texts)
        is_disk = str(key).startswith("/")
        if is_disk and not (are_ids and len(texts) == 1):
            fields.wrong(key, "an OSD's id", "3")
            continue
        if not are_ids:
            fields.wrong(key, "a list of OSDs' ids", "[3, 4]")
            continue
        ids = tuple(map(int, texts))
        for number in ids:
            if number in seen:
                fields.fault(key, f"the id {number} is claimed twice", "remove one of them")
            seen.add(number)
        if is_disk:
            by_disk[str(key)] = ids[0]
        else:
            by_host[str(key)] = ids
    return by_host, by_disk


def _check_fit(fields: Fields, layout: Layout) -> None:
    """Refuse combinations of fields that Ceph would silently ignore, or fail on."""
    store = layout.objectstore
    filestore = store == "filestore"
    needs = (
        ("journal_devices", JOURNAL in layout.tiers and not filestore, "objectstore: filestore"),
        ("db_devices", DB in layout.tiers and filestore, "objectstore: bluestore"),
        ("wal_devices", WAL in layout.tiers and filestore, "objectstore: bluestore"),
        ("method", layout.method == "raw" and store != "bluestore", "objectstore: bluestore"),
        ("objectstore", store == "seastore" and layout.osd_type != "crimson", "osd_type: crimson"),
        ("tpm2", layout.tpm2 and not layout.encrypted, "encrypted: true"),
    )
    for key, unmet, needed in needs:
        if unmet:
            fields.fault(key, f"this '{key}' needs {needed}", f"write that, or remove '{key}'")


def _check_deployable(fields: Fields, layout: Layout) -> None:
    if layout.method == "raw" and layout.needs_lvm:
        fields.fault(layout.needs_lvm, f"'{layout.needs_lvm}' needs method: lvm", "write that, or remove 'method'")
    others = [f"{role}_devices" for role in layout.tiers] + ([layout.needs_lvm] if layout.needs_lvm else [])
    if layout.directories and others:
        cure = "give the directories a spec of their own"
        fields.fault("data_directories", f"'data_directories' cannot stand beside '{others[0]}'", cure)


def _check_paths(fields: Fields, data: DeviceFilter | None, layout: Layout) -> None:
    roles = dict.fromkeys(data.paths if data else (), DATA)
    for role, tier in layout.tiers.items():
        for path in tier.devices.paths:
            if (first := roles.setdefault(path, role)) != role:
                message = f"{path} is named in both {first}_devices and {role}_devices"
                fields.fault(f"{role}_devices", message, "give each disk one role")
