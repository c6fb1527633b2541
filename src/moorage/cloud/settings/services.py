"""The services that the library speaks to, and how each one's URL and microversion are worked out."""

import re
from typing import Any, NamedTuple

Version = tuple[int, int]


class Service(NamedTuple):
    """`types` are its names in a catalog, the best first. `newest` is the highest microversion that we ask for."""

    types: tuple[str, ...]
    root: str = ""
    newest: Version | None = None
    header: str = ""


SERVICES = {
    "identity": Service(("identity",), "/v3"),
    "compute": Service(("compute",), "/v2.1", (2, 79), "X-OpenStack-Nova-API-Version"),
    "image": Service(("image",), "/v2"),
    "network": Service(("network",), "/v2.0"),
    "block-storage": Service(("block-storage", "volumev3", "block-store", "volume"), "/v3/{project}", (3, 50)),
    "object-store": Service(("object-store",)),
    "orchestration": Service(("orchestration",), "/v1/{project}"),
    "baremetal": Service(("baremetal", "bare-metal"), "/v1", (1, 65), "X-OpenStack-Ironic-API-Version"),
    "shared-file-system": Service(
        ("sharev2", "shared-file-system", "share"), "/v2", (2, 51), "X-OpenStack-Manila-API-Version"
    ),
    "dns": Service(("dns",), "/v2"),
    "load-balancer": Service(("load-balancer",), "/v2"),
    "database": Service(("database",), "/v1.0/{project}"),
    "container-infra": Service(("container-infra", "container-infrastructure-management"), "/v1", (1, 10)),
}
_VERSIONED = re.compile(r"(\w+://[^/]+.*?)/v(\d+)(\.\d+)?(/.*)?")


class Endpoint(NamedTuple):
    """`version` is the microversion agreed on, if the service has them."""

    url: str
    version: Version | None = None


def official(name: str) -> str:
    name = name.replace("_", "-")
    return next((key for key, service in SERVICES.items() if name in service.types), name)


def describe(name: str) -> Service:
    return SERVICES.get(name) or Service((name,))


def prefixes(name: str) -> list[str]:
    """How the service may be spelt in a setting's name."""
    return [alias.replace("-", "_") for alias in (name, *describe(name).types)]


def api_url(service: Service, listed: str, project: str) -> str:
    """The API's base, from a URL that may have no version in it, or an older one."""
    listed = listed.rstrip("/")
    if not service.root:
        return listed
    root = service.root.format(project=project).rstrip("/")
    if (match := _VERSIONED.fullmatch(listed)) is None:
        return listed + root
    return listed if service.root.startswith(f"/v{match[2]}") else match[1] + root


def document_urls(url: str) -> list[str]:
    """Where an API may tell its microversions: at its base, less any project, or else at the service's root."""
    match = _VERSIONED.fullmatch(url)
    return [f"{match[1]}/v{match[2]}{match[3] or ''}/", f"{match[1]}/"] if match else [url]


def parse_version(text: Any) -> Version | None:
    match = re.fullmatch(r"v?(\d+)\.(\d+)", str(text))
    return (int(match[1]), int(match[2])) if match else None


def agree(document: Any, newest: Version) -> Version | None:
    """The highest microversion that both sides know, or failing that the oldest that the cloud does."""
    entries = document.get("versions") or [document.get("version")] if isinstance(document, dict) else []
    for entry in entries:
        if isinstance(entry, dict):
            high = parse_version(entry.get("max_version") or entry.get("version"))
            if high and high[0] == newest[0]:
                return max(min(high, newest), parse_version(entry.get("min_version")) or (0, 0))
    return None


def version_headers(name: str, version: Version) -> dict[str, str]:
    text = f"{version[0]}.{version[1]}"
    headers = {"OpenStack-API-Version": f"{'volume' if name == 'block-storage' else name} {text}"}
    return {**headers, header: text} if (header := describe(name).header) else headers
