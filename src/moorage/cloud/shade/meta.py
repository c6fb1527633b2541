"""A server's addresses and inventory groups, from its result."""

from typing import Any

from moorage.cloud.shade.results import Munch


def get_server_private_ip(server: Any, cloud: Any = None) -> str | None:
    return server["private_v4"] or None


def get_server_external_ipv4(cloud: Any, server: Any) -> str | None:
    return server["public_v4"] or None


def get_server_external_ipv6(server: Any) -> str | None:
    return server["public_v6"] or None


def get_hostvars_from_server(cloud: Any, server: Any) -> Munch:
    """The server, with the whole results of its volumes and security groups."""
    volumes = cloud.get_volumes(server) if server["volumes"] else []
    return Munch(
        server,
        volumes=[Munch(each, device=cloud.get_volume_attach_device(each, server["id"])) for each in volumes],
        security_groups=cloud.list_server_security_groups(server),
    )


def get_groups_from_server(cloud: Any, server: Any, server_vars: Any) -> list[str]:
    region = cloud.region_name
    metadata = server["metadata"]
    groups = [cloud.name, region, f"{cloud.name}_{region}", metadata.get("group", "")]
    groups += [name.strip() for name in metadata.get("groups", "").split(",")]
    groups.append(f"instance-{server['id']}")
    groups += [f"{key}-{server_vars[key]['name']}" for key in ("flavor", "image") if server_vars[key]]
    groups += [f"meta-{key}_{value}" for key, value in metadata.items()]
    if zone := server_vars["az"]:
        groups += [zone, f"{region}_{zone}", f"{cloud.name}_{region}_{zone}"]
    return [name for name in groups if name]
