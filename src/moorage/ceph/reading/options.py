"""Reading Ceph's options."""

import re
from collections.abc import Iterator

from moorage.base.fields import Fields
from moorage.base.values import Secret
from moorage.ceph.conf import holds_secret
from moorage.ceph.model import FOUNDING_OPTIONS, Option
from moorage.ceph.reading.confidential import read_confidential

_SECTION = re.compile(r"(global|(mon|mgr|osd|mds|client)(\.[\w.-]+)?)(/\w+:[\w.-]+)?", re.ASCII)
_OPTION = re.compile(r"\w+|mgr/[\w./-]+", re.ASCII)
DERIVED_OPTIONS = {
    "fsid": "give ceph.fsid a value under 'values' before the first apply",
    "mon_host": "place the monitors with a 'service_type: mon' document",
    "mon_initial_members": "place the monitors with a 'service_type: mon' document",
    "public_network": "write it directly under 'ceph'",
    "cluster_network": "write it directly under 'ceph'",
    "mgr/cephadm/autotune_memory_target_ratio": "write autotune_memory_target_ratio directly under 'ceph'",
    "crush_location": "give the host a 'location'",
}


def read_config(config: Fields) -> tuple[Option, ...]:
    options: dict[str, Option] = {}
    for section in config.data:
        if not _SECTION.fullmatch(section):
            cure = "use global, mon, mgr, osd, mds or client, or a form such as osd.3 or osd/class:ssd"
            config.fault(section, f"'{section}' is not a section of Ceph's configuration", cure)
            continue
        for option in read_section(str(section), config.child(section, what=f"section {section} of 'config'")):
            if (first := options.setdefault(option.key, option)) is not option:
                config.faults.add(option.at, f"{option.name} is also set at {first.at}", "remove one of them")
    return tuple(options.values())


def read_section(section: str, fields: Fields) -> Iterator[Option]:
    for key, value in fields.data.items():
        name = str(key) if key.startswith("mgr/") else re.sub("[ -]", "_", key)
        if not _OPTION.fullmatch(name):
            fields.fault(key, f"{key!r} is not the name of an option", "write it as in osd_memory_target")
        elif name in DERIVED_OPTIONS:
            fields.fault(key, f"Moorage sets {name} itself", DERIVED_OPTIONS[name])
        elif name in FOUNDING_OPTIONS and section not in ("global", "mon"):
            fields.fault(key, f"{name} has no effect in section {section}", "move it to global")
        elif key not in fields or not isinstance(value, str | int | float | Secret) or "\0" in str(value):
            fields.wrong(key, "text, a number or a boolean, and a link needs quotes", '"{{ app.port }}"')
        elif holds_secret(name):
            if (given := read_confidential(fields, key)) is not None:
                yield Option(fields.place(key), section, name, given)
        else:
            yield Option(
                fields.place(key), section, name, str(value).lower() if isinstance(value, bool) else str(value)
            )
