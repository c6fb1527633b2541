"""Reading the fields of an OSD spec that concern disks, in cephadm's words or those of 2019."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.fields import Fields
from moorage.base.scalars import as_number
from moorage.ceph.drives.model import DATA, DB, JOURNAL, ROLES, WAL, DeviceFilter, Layout, SizeRange, Tier
from moorage.ceph.drives.sizes import as_bytes, as_range
from moorage.ceph.reading.names import NAME_CURE, is_name, read_name

_SIZE_KEYS = {WAL: "block_wal_size", DB: "block_db_size", JOURNAL: "journal_size"}
KEYS = (
    *(f"{role}_devices" for role in ROLES),
    *_SIZE_KEYS.values(),
    *("db_slots", "wal_slots", "filter_logic", "crush_device_class", "data_directories", "osd_id_claims"),
    *("osds_per_device", "data_allocate_fraction", "method", "objectstore", "osd_type", "encrypted", "tpm2"),
)
_PROPERTIES = ("size", "model", "vendor", "id_model", "rotational", "rotates", "actuators")
_MOST_OSDS_PER_DEVICE = 64
_VOLUME = re.compile(r"(?!dev/)\w[\w+.-]*/\w[\w+.-]*", re.ASCII)


def read_drives(fields: Fields, *, deployed: bool) -> tuple[DeviceFilter | None, str, Layout]:
    """The filter for data disks, the device class, and the rest."""
    logic = fields.text("filter_logic", "AND").upper()
    if logic not in ("AND", "OR"):
        fields.wrong("filter_logic", "AND or OR", "AND")
    either, directories = logic == "OR", tuple(_directories(fields))
    wants_disks = "data_devices" in fields if directories else fields.require("data_devices", "{all: true}")
    data = _filter(fields, DATA, either) if wants_disks else None
    host_ids, disk_ids = _claims(fields.child("osd_id_claims"))
    layout = Layout(
        tiers={role: tier for role in ROLES[1:] if (tier := _tier(fields, role, either))},
        directories=directories,
        osds_per_device=fields.integer("osds_per_device", 1, least=1, most=_MOST_OSDS_PER_DEVICE),
        fraction=_fraction(fields),
        method=fields.choice("method", ("lvm", "raw")),
        objectstore=fields.choice("objectstore", ("bluestore", "filestore", "seastore"), "bluestore"),
        osd_type=fields.choice("osd_type", ("classic", "crimson"), "classic"),
        encrypted=_boolean(fields, "encrypted"),
        tpm2=_boolean(fields, "tpm2"),
        host_ids=host_ids,
        disk_ids=disk_ids,
    )
    _check_fit(fields, layout)
    _check_paths(fields, data, layout)
    if deployed:
        _check_deployable(fields, layout)
    return data, read_name(fields, "crush_device_class"), layout


def _boolean(fields: Fields, key: str) -> bool:
    """Python callers write `rotational: 1` as YAML's users do, and their 1 is a real number."""
    value = fields.data.get(key)
    return bool(value) if type(value) is int and value in (0, 1) else fields.boolean(key)


def _text(fields: Fields, key: str) -> str:
    value = fields.data.get(key)
    return str(value) if type(value) in (int, float) else fields.text(key)


def _spelling(fields: Fields, key: str, older: str) -> str:
    """Which of a field's two names the filter uses."""
    if key in fields and older in fields:
        fields.fault(older, f"'{older}' is the older name of '{key}', and both are given", "remove one of them")
    return older if older in fields and key not in fields else key


def _filter(holder: Fields, role: str, either: bool) -> DeviceFilter:
    key, before = f"{role}_devices", len(holder.faults)
    if isinstance(holder.data[key], list | tuple):
        holder.wrong(key, "a filter, not a list", "{paths: [/dev/sdb]}")
        return DeviceFilter(holder.place(key))
    fields = holder.child(key, ("all", "paths", "limit", "count", *_PROPERTIES))
    fields.refuse_emptied()
    limit, rotational = _spelling(fields, "limit", "count"), _spelling(fields, "rotational", "rotates")
    found = DeviceFilter(
        fields.at,
        _paths(fields, role),
        fields.integer(limit),
        size=_size_range(fields),
        model=_text(fields, "model"),
        vendor=_text(fields, "vendor"),
        id_model=_text(fields, "id_model"),
        rotational=_boolean(fields, rotational) if rotational in fields else None,
        actuators=fields.integer("actuators") if "actuators" in fields else None,
    )
    everything = _boolean(fields, "all")
    properties = [name for name in _PROPERTIES if name in fields and fields.data[name] != ""]
    if everything and role != DATA:
        fields.fault("all", f"'all' is for data_devices, not {key}", "describe the disks, as in rotational: false")
    elif everything and found.paths:
        fields.fault("all", "'all' would take more disks than 'paths' names", "remove one of them")
    elif properties and (everything or found.paths):
        other = "all" if everything else "paths"
        fields.fault(properties[0], f"'{properties[0]}' cannot stand beside '{other}'", "remove one of them")
    elif found.paths and found.limit:
        fields.fault(limit, f"'{limit}' does not apply to 'paths'", "list only the disks to take")
    elif not (found.paths or everything or properties) and len(holder.faults) == before:
        # The 2019 interface lets a count stand alone; cephadm does not let a limit.
        if limit == "count" and found.limit:
            return found
        cure = "give 'paths', or a property such as 'size'" + (", or all: true" if role == DATA else "")
        holder.fault(key, f"'{key}' chooses no disk", cure)
    return replace(found, either=either and len(properties) > 1)


def _size_range(fields: Fields) -> SizeRange | None:
    if not (text := _text(fields, "size")):
        return None
    if not (size := as_range(text)):
        fields.wrong("size", "SIZE, LOW:HIGH, LOW: or :HIGH, each with a unit such as G or T", "'1.5T:4T'")
    elif size.high is not None and size.low > size.high:
        fields.faults.warn(fields.place("size"), f"no disk can have the size {text}", "put the smaller bound first")
    return size


def _paths(devices: Fields, role: str) -> dict[str, str]:
    paths: dict[str, str] = {}
    for item, at in devices.items("paths"):
        entry = Fields(item if isinstance(item, dict) else {"path": item}, "a disk", at, devices.faults)
        entry.allow(("path", "crush_device_class"))
        path, device_class = entry.text("path"), entry.text("crush_device_class")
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


def _tier(fields: Fields, role: str, either: bool) -> Tier | None:
    key, slots, size = f"{role}_devices", fields.integer(f"{role}_slots"), _volume_size(fields, _SIZE_KEYS[role])
    if key in fields and fields.data[key] != {}:
        return Tier(_filter(fields, role, either), slots, size)
    for name, value in ((f"{role}_slots", slots), (_SIZE_KEYS[role], size)):
        if value:
            fields.fault(name, f"'{name}' has no effect without '{key}'", f"add '{key}', or remove it")
    return None


def _volume_size(fields: Fields, key: str) -> int:
    size = as_bytes(text) if (text := _text(fields, key)) else 0
    # Someone who writes 60 means gigabytes.
    if size is None or 0 < size < 1 << 20:
        fields.wrong(key, "a size of at least 1M, in bytes or with a unit", "60G")
        return 0
    return size


def _fraction(fields: Fields) -> float:
    number = as_number(_text(fields, "data_allocate_fraction") or "1")
    if number is None or not 0 < number <= 1:
        fields.wrong("data_allocate_fraction", "above 0 and at most 1", "0.9")
        return 1.0
    return float(number)


def _directories(fields: Fields) -> Iterator[str]:
    for path in fields.names("data_directories") if fields.data.get("data_directories") != [] else ():
        if path.startswith("/") and not path.startswith("/dev/") and path.isprintable():
            yield path
        else:
            fields.wrong("data_directories", "absolute paths outside /dev", "[/srv/osd1]")


def _claims(fields: Fields) -> tuple[dict[str, tuple[int, ...]], dict[str, int]]:
    by_host, by_disk, seen = {}, {}, set[int]()
    for key, value in fields.data.items():
        texts = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        is_disk = str(key).startswith("/")
        if not all(text.isascii() and text.isdigit() and len(text) < 10 for text in texts) or (
            is_disk and len(texts) != 1
        ):
            fields.wrong(key, *(("an OSD's id", "3") if is_disk else ("a list of OSDs' ids", "[3, 4]")))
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
    """Fields that Ceph would drop without a word, or fail on, beside the others."""
    store, filestore = layout.objectstore, layout.objectstore == "filestore"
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
