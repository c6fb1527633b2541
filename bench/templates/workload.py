"""One inventory, in the forms that Moorage and Ansible read."""

import json
import shutil
from pathlib import Path

TEMPLATES = ("service.conf.j2", "pod.yaml.j2")
VARIABLES = {
    "service": "volume",
    "domain": "cloud.test",
    "region": "north",
    "release": "2025.1",
    "coordination": "redis",
    "debug": "no",
    "tls": "yes",
    "workers": "6",
    "body_size": "112K",
    "weight": 0,
    "api_port": 8776,
    "db_port": 3306,
    "cache_port": 11211,
    "queue_port": 5672,
    "log_dir": "/var/log/volume",
    "cert_dir": "/etc/volume/certs",
    "registry": "registry.test",
    "pull_policy": "IfNotPresent",
    "labels": {"app": "volume", "tier": "storage"},
    "notifications": [{"name": "billing", "enabled": True}, {"name": "audit", "enabled": False}],
    "backends": [
        {"name": "fast", "driver": "drivers.RBDDriver", "options": {"rbd_pool": "ssd", "rbd_user": "volume"}},
        {"name": "local", "driver": "drivers.LVMDriver", "options": {"volume_group": "data"}},
        {"name": "old", "driver": "drivers.NFSDriver", "enabled": False},
    ],
    "extra_options": {"max_attempts": 3, "shuffle_hosts": True, "filters": "zone, capacity"},
    "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
    "containers": [{"name": "api", "probe": "/health", "cpu": "250m"}, {"name": "exporter", "tag": "1.4"}],
}


def labels_of(index: int) -> list[str]:
    if index < 6:
        return ["db" if index < 3 else "queue"]
    return ["web" if index % 10 == 0 else "worker"]


def write(folder: Path, count: int) -> None:
    """`site.yaml` for Moorage, and `inventory.json` for Ansible. No two hosts get the same file."""
    hosts = {
        f"node-{index:04}": {"address": f"127.1.{index // 250}.{index % 250 + 1}", "labels": labels_of(index)}
        for index in range(count)
    }
    weights = {name: index % 7 for index, name in enumerate(hosts)}
    component = {
        "dialect": "ansible",
        "placement": {"host_pattern": "*"},
        "settings": {name: {"default": value} for name, value in VARIABLES.items()},
        "tasks": [
            {"name": f"t{index}", "file": {"path": f"/etc/{name}", "template": name}}
            for index, name in enumerate(TEMPLATES)
        ],
    }
    values = [{"host": name, "set": {"app.weight": weight}} for name, weight in weights.items()]
    (folder / "site.yaml").write_text(json.dumps({"hosts": hosts, "components": {"app": component}, "values": values}))
    groups: dict[str, dict] = {}
    for name, host in hosts.items():
        members = groups.setdefault(host["labels"][0], {"hosts": {}})["hosts"]
        members[name] = {"ansible_host": host["address"], "weight": weights[name]}
    (folder / "inventory.json").write_text(json.dumps({"all": {"vars": VARIABLES, "children": groups}}))
    for name in TEMPLATES:
        shutil.copy(Path(__file__).with_name(name), folder)
