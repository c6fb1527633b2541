"""Inventories as ceph-volume prints them, and the preview command run on them."""

import json

import yaml
from click.testing import CliRunner

from moorage.cli.orch.preview import preview_command

GIB, TB = 1 << 30, 10**12


def listed(size):
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if size < 1024:
            return f"{size:.2f} {unit}"
        size /= 1024
    return f"{size:.2f} PB"


def device(name, size, rotational, *, rejected=(), lvs=(), **facts):
    rejected = [*rejected, *(["LVM detected", "locked"] if lvs else [])]
    sizes = {"size": float(size), "human_readable_size": listed(size)}
    return {
        "path": f"/dev/{name}",
        "available": not rejected,
        "rejected_reasons": rejected,
        "ceph_device": any("osd_id" in lv for lv in lvs),
        "device_id": f"serial-{name}",
        "lvs": list(lvs),
        "sys_api": {"rotational": rotational, "model": "", "vendor": "", "partitions": {}, **sizes, **facts},
    }


def hdd(name, size=4 * TB, **more):
    return device(name, size, "1", **{"model": "ST4000NM", "vendor": "SEAGATE"} | more)


def ssd(name, size=1000 * GIB, **more):
    return device(name, size, "0", **{"model": "MZ7LH960", "vendor": "ATA"} | more)


def volume(osd, kind="block", spec="a"):
    return {"name": f"osd-{kind}-{osd}", "osd_id": str(osd), "type": kind, "osdspec_affinity": spec}


def document(name="a", **fields):
    return {"service_type": "osd", "service_id": name, "placement": {"host_pattern": "*"}, "spec": fields}


class Preview:
    """Runs in the current folder. Specs are text or documents; an inventory is text or devices."""

    def __init__(self, folder):
        self.folder, self.warnings = folder, ""

    def run(self, specs, *words, **inventories):
        (self.folder / "spec.yaml").write_text(specs if isinstance(specs, str) else yaml.safe_dump_all(specs))
        for host, devices in inventories.items():
            text = devices if isinstance(devices, str) else json.dumps(devices, indent=1)
            (self.folder / f"{host}.json").write_text(text)
        pairs = [word for host in inventories for word in ("--inventory", f"{host}={host}.json")]
        ran = CliRunner().invoke(preview_command, ["spec.yaml", *pairs, *words], catch_exceptions=False)
        assert ran.exit_code == 0, ran.output
        self.warnings = ran.stderr
        return ran.stdout

    def whole(self, specs, **inventories):
        return json.loads(self.run(specs, "--json", **inventories))

    def __call__(self, devices, **fields):
        """For one spec on one host: the OSDs, and the reasons by the disks' names."""
        result = self.whole([document(**fields)], h1=devices)
        return result["osds"], {it["path"].removeprefix("/dev/"): it["reason"] for it in result["skipped"]}

    def data(self, devices, wanted, **fields):
        return [osd["data"].removeprefix("/dev/") for osd in self(devices, data_devices=wanted, **fields)[0]]
