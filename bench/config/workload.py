"""One inventory, written for both tools: a global file, 10 sites, 10 roles, and 30 settings on each host."""

import json
from pathlib import Path

GLOBAL = {
    "domain": "example.org",
    "ntp": "ntp.example.org",
    "dns": "192.0.2.53",
    "db_port": 5432,
    "db_name": "shop",
    "log_level": "info",
    "timezone": "UTC",
    "mtu": 1500,
    "tls": True,
    "workers": 4,
}
# `log_level` and `workers` are overridden lower down.
LINKS = {
    "fqdn": "${hostname}.${site}.${domain}",
    "db_address": "${db_host}:${db_port}",
    "db_url": "pg://${db_address}/${db_name}",
    "listen": "${ip}:${port}",
    "url": "https://${fqdn}:${port}/",
    "time_server": "${ntp}",
    "resolver": "${dns}",
    "upstream_port": "${db_port}",
    "log_tag": "${role}-${hostname}",
    "health": "${listen}/health",
}
_TYPES = {str: "string", int: "integer", bool: "boolean"}


def site(n: int) -> dict:
    return {"site": f"s{n}", "db_host": f"db.s{n}.example.org", "gateway": f"10.{n}.0.1", "vlan": 100 + n}


def role(n: int) -> dict:
    return {"role": f"r{n}", "port": 8000 + n, "package": f"app{n}", "log_level": "debug" if n % 2 else "warn"}


def own(i: int) -> dict:
    return {
        "hostname": f"h{i}",
        "ip": f"10.{i % 10}.{i // 250}.{i % 250}",
        "rack": f"rack{i // 40}",
        "workers": i % 16 + 1,
    }


def _block(values: dict, indent: str, prefix: str = "") -> str:
    return "".join(f"{indent}{prefix}{key}: {json.dumps(value)}\n" for key, value in values.items())


def write_reclass(folder: Path, count: int) -> None:
    classes = {"global": GLOBAL | LINKS} | {f"{f.__name__}{n}": f(n) for f in (site, role) for n in range(10)}
    for name in ("classes", "nodes"):
        (folder / name).mkdir(parents=True)
    for name, values in classes.items():
        (folder / f"classes/{name}.yml").write_text("parameters:\n" + _block(values, "  "))
    for i in range(count):
        text = f"classes: [global, site{i % 10}, role{i // 10 % 10}]\nparameters:\n" + _block(own(i), "  ")
        (folder / f"nodes/h{i}.yml").write_text(text)


def write_moorage(folder: Path, count: int, *, peers: bool = False) -> None:
    """With `peers`, every host also links to a list of all hosts."""
    literals = site(0) | role(0) | own(0) | GLOBAL
    settings = {name: {"type": _TYPES[type(value)]} for name, value in literals.items()}
    for name, value in GLOBAL.items():
        settings[name]["default"] = value
    for name, text in LINKS.items():
        link = text.replace("}", " }}").replace("${", "{{ self.")
        settings[name] = {"type": "integer" if name == "upstream_port" else "string", "link": link}
    for name in ("port", "db_port", "upstream_port", "workers", "vlan"):
        settings[name] |= {"minimum": 1, "maximum": 65535}
    settings["log_level"]["enum"] = ["debug", "info", "warn"]
    settings["ip"]["format"] = "ipv4"
    if peers:
        settings["peers"] = {"type": "array", "link": "{{ members('node') | map(attribute='ip') | list }}"}
    folder.mkdir(parents=True)
    head = "components:\n  node:\n    placement: {host_pattern: '*'}\n    settings:\n"
    (folder / "global.yaml").write_text(head + _block(settings, "      "))
    for group in (site, role):
        for n in range(10):
            name = f"{group.__name__}{n}"
            (folder / f"{name}.yaml").write_text(
                f"values:\n- label: {name}\n  set:\n" + _block(group(n), "    ", "node.")
            )
    hosts = "".join(f"  h{i}: {{labels: [site{i % 10}, role{i // 10 % 10}]}}\n" for i in range(count))
    values = "".join(f"- host: h{i}\n  set:\n" + _block(own(i), "    ", "node.") for i in range(count))
    (folder / "hosts.yaml").write_text(f"hosts:\n{hosts}values:\n{values}")
