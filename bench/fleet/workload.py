"""30 components, ten on each host, with three tasks each.

Each host has a value and a generated secret of its own, and every template reads both. `base` is on all hosts, and
writes a file that lists them all. The first service has a translator, and the second an output.
"""

import shutil
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).parent
SERVICES = [f"app{number:02}" for number in range(1, 30)]
TRANSLATED, PRINTING = SERVICES[:2]
ON_A_HOST = 9
DOMAIN = "cloud.test"
DEFAULTS = {
    "user": "daemon",
    "workers": 4,
    "timeout": 30,
    "log_level": "info",
    "tls": True,
    "ciphers": ["ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-RSA-AES256-GCM-SHA384"],
    "upstreams": [{"name": name, "host": f"{name}.{DOMAIN}", "port": 7000} for name in ("db", "queue", "cache")],
}
_TYPES = {str: "string", int: "integer", bool: "boolean", list: "array"}


def host_name(index: int) -> str:
    return f"h{index:05}"


def address(index: int) -> str:
    return f"127.1.{index // 250}.{index % 250 + 1}"


def rack(index: int) -> str:
    return f"rack{index // 40}-{index % 40}"


def services_on(index: int) -> list[str]:
    return [SERVICES[(index + offset) % len(SERVICES)] for offset in range(ON_A_HOST)]


def port(component: str) -> int:
    return 8000 + ["base", *SERVICES].index(component)


def template(component: str) -> str:
    return (HERE / "service.conf.j2").read_text().replace("NAME", component)


def _component(name: str, root: str) -> dict[str, Any]:
    settings: dict[str, Any] = {key: {"type": _TYPES[type(value)], "default": value} for key, value in DEFAULTS.items()}
    settings["port"] = {"type": "integer", "minimum": 1, "maximum": 65535, "default": port(name)}
    settings["retries"] = {"type": "integer", "optional": True}
    settings["rack"] = {"type": "string", "link": "{{ base.rack }}"}
    settings["token"] = {"type": "string", "link": "{{ base.token }}"}
    folder = f"{root}/etc/{name}"
    tasks = [
        {"name": "folder", "file": {"path": folder, "state": "directory"}},
        {"name": "config", "file": {"path": f"{folder}/service.conf", "template": f"{name}.j2", "mode": "0600"}},
        {"name": "reload", "command": {"run": ["echo", "{{ port }}"], "rerun_on": ["config"]}},
    ]
    return {"placement": {"label": name}, "settings": settings, "tasks": tasks}


def components(root: str, members: bool) -> dict[str, Any]:
    found = {name: _component(name, root) for name in ("base", *SERVICES)}
    base = found["base"]
    base["placement"] = {"host_pattern": "*"}
    base["settings"]["rack"] = {"type": "string"}
    base["settings"]["token"] = {"generate": {"kind": "password", "scope": "host"}}
    if members:
        base["settings"]["domain"] = {"type": "string", "default": DOMAIN}
        base["settings"]["peers"] = {"type": "array", "link": "{{ members('base') | map(attribute='host') | list }}"}
        base["tasks"][0] = {"name": "hosts", "file": {"path": f"{root}/etc/hosts", "template": "hosts.j2"}}
    found[TRANSLATED]["translators"] = {"layout": "layout.py:Layout"}
    found[TRANSLATED]["tasks"][0] = {"name": "layout", "file": {"path": f"{root}/etc/layout.ini", "input": "layout"}}
    found[PRINTING]["settings"]["printed"] = {"type": "string", "output": {"task": "reload"}}
    return found


def write(folder: Path, count: int, *, members: bool = True, root: str = "") -> None:
    """`root` is put before every path. Without `members`, no file lists all hosts."""
    folder.mkdir(parents=True, exist_ok=True)
    roles = {f"role{index}": {"implies": services_on(index)} for index in range(len(SERVICES))}
    declared = {"labels": roles, "components": components(root, members)}
    (folder / "site.yaml").write_text(yaml.safe_dump(declared, sort_keys=False))
    write_hosts(folder, count)
    for name in ("base", *SERVICES):
        (folder / f"{name}.j2").write_text(template(name))
    for name in ("hosts.j2", "layout.py"):
        shutil.copy(HERE / name, folder)


def write_hosts(folder: Path, count: int) -> None:
    indexes = range(count)
    hosts = (f"  {host_name(i)}: {{address: {address(i)}, labels: [role{i % len(SERVICES)}]}}\n" for i in indexes)
    values = (f"- {{host: {host_name(i)}, set: {{base.rack: {rack(i)}}}}}\n" for i in indexes)
    (folder / "hosts.yaml").write_text("".join(("hosts:\n", *hosts, "values:\n", *values)))
