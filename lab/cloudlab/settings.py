"""The services' configuration files."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from .install import Release
from .places import ADDRESS, ETC, KEYSTONE, PASSWORD, STATE
from .services import Service, config_file

Sections = Mapping[str, Mapping[str, object]]

_LOGIN = {
    "auth_type": "password",
    "auth_url": KEYSTONE,
    "username": "admin",
    "password": PASSWORD,
    "project_name": "admin",
    "user_domain_id": "default",
    "project_domain_id": "default",
    "region_name": "RegionOne",
}
_TOKENS = {
    **_LOGIN,
    "www_authenticate_uri": KEYSTONE,
    "memcached_servers": "127.0.0.1:11211",
    "service_token_roles": "admin",
    "service_token_roles_required": True,
}
_SERVICE_USER = {**_LOGIN, "send_service_user_token": True}
_NEUTRON = {**_LOGIN, "endpoint_override": f"http://{ADDRESS}:9696"}


def _database(name: str) -> dict[str, str]:
    return {"connection": f"mysql+pymysql://root@127.0.0.1:3306/{name}"}


def _common(name: str) -> Sections:
    return {
        "DEFAULT": {
            "transport_url": "rabbit://guest:guest@127.0.0.1:5672/",
            "control_exchange": name,
            "host": "lab",
            "my_ip": ADDRESS,
            "bind_host": ADDRESS,
            "state_path": STATE / "data",
        },
        "database": _database(name),
        "oslo_concurrency": {"lock_path": STATE / "tmp"},
        "oslo_policy": {"policy_file": ETC / name / "policy.yaml"},
        "keystone_authtoken": _TOKENS,
    }


def _keystone(release: Release) -> Sections:
    keys = {"key_repository": STATE / "saved/fernet"}
    return {
        "identity": {"password_hash_rounds": 4},
        "cache": {"enabled": True, "backend": "dogpile.cache.memcached", "backend_argument": "url:127.0.0.1:11211"},
        "fernet_tokens": keys,
        "fernet_receipts": keys,
        "credential": {"key_repository": STATE / "saved/credential"},
    }


def _placement(release: Release) -> Sections:
    return {"placement_database": _database("placement")}


def _glance(release: Release) -> Sections:
    stores = ("file", "os_glance_staging_store", "os_glance_tasks_store")
    return {
        "DEFAULT": {"enabled_backends": "file:file", "enabled_import_methods": "[glance-direct]", "workers": 0},
        "glance_store": {"default_backend": "file"},
        **{store: {"filesystem_store_datadir": STATE / "data" / store} for store in stores},
        "paste_deploy": {"flavor": "keystone", "config_file": release.data("glance", "glance-api-paste.ini")},
    }


def _neutron(release: Release) -> Sections:
    return {
        "DEFAULT": {
            "core_plugin": "ml2",
            "service_plugins": "router",
            "transport_url": "fake:/",
            "api_paste_config": release.data("neutron", "api-paste.ini"),
            "dhcp_agent_notification": False,
            "rpc_workers": 0,
            **({"api_workers": 0} if release.name == "zed" else {}),
        },
        "ml2": {
            "type_drivers": "flat,vxlan,local",
            "tenant_network_types": "vxlan",
            "project_network_types": "vxlan",
            "mechanism_drivers": "lab",
            "extension_drivers": "port_security",
        },
        "ml2_type_vxlan": {"vni_ranges": "1:200"},
        "quotas": {"quota_port": -1, "quota_floatingip": -1, "quota_security_group": -1, "quota_router": -1},
        "placement": _LOGIN,
        "nova": _LOGIN,
    }


def _nova(release: Release) -> Sections:
    return {
        "DEFAULT": {
            "enabled_apis": "osapi_compute",
            "osapi_compute_listen": ADDRESS,
            "osapi_compute_workers": 1,
            "compute_driver": "fake.FakeDriver" if release.name == "zed" else "fake.FakeDriverWithoutFakeNodes",
            "vif_plugging_is_fatal": False,
            "vif_plugging_timeout": 0,
            "allow_resize_to_same_host": True,
        },
        "api_database": _database("nova_api"),
        "wsgi": {"api_paste_config": release.data("nova", "api-paste.ini"), "max_header_line": 65536},
        "conductor": {"workers": 1},
        "scheduler": {"workers": 1},
        "vnc": {"enabled": False},
        "quota": {"instances": -1, "cores": -1, "ram": -1},
        "notifications": {"notification_format": "unversioned"},
        "placement": _LOGIN,
        "neutron": _NEUTRON,
        "cinder": {**_LOGIN, "os_region_name": "RegionOne"},
        "service_user": _SERVICE_USER,
    }


def _cinder(release: Release) -> Sections:
    return {
        "DEFAULT": {
            "osapi_volume_listen": ADDRESS,
            "osapi_volume_workers": 1,
            "api_paste_config": release.data("cinder", "api-paste.ini"),
            "resource_query_filters_file": release.data("cinder", "resource_filters.json"),
            "enabled_backends": "fake",
            "backup_manager": "labbackup.Manager",
            "backup_driver": "labbackup.Driver",
            "quota_volumes": 100,
        },
        "fake": {"volume_driver": "labvolume.Driver", "target_helper": "fake"},
        "nova": _LOGIN,
        "service_user": _SERVICE_USER,
    }


def _swift(release: Release) -> Sections:
    return {"swift-hash": {"swift_hash_path_suffix": "lab"}, "storage-policy:0": {"name": "lab", "default": "yes"}}


def _heat(release: Release) -> Sections:
    return {
        "DEFAULT": {"auth_encryption_key": "0123456789abcdef" * 2, "num_engine_workers": 1},
        "paste_deploy": {"api_paste_config": release.data("heat", "api-paste.ini")},
        "trustee": {key: value for key, value in _LOGIN.items() if not key.startswith("project")},
        "clients_keystone": {"auth_uri": KEYSTONE},
    }


def _ironic(release: Release) -> Sections:
    interfaces = {
        **dict.fromkeys(("boot", "deploy", "inspect", "management", "power"), "fake"),
        **{name: f"no-{name}" for name in ("vendor", "raid", "bios", "firmware")},
        "network": "noop",
    }
    return {
        "DEFAULT": {
            "rpc_transport": "none",
            "enabled_hardware_types": "fake-hardware",
            **{f"enabled_{name}_interfaces": value for name, value in interfaces.items()},
        },
        "api": {"host_ip": ADDRESS, "api_workers": 1},
        "conductor": {"automated_clean": False},
        "dhcp": {"dhcp_provider": "none"},
    }


def _manila(release: Release) -> Sections:
    return {
        "DEFAULT": {
            "api_paste_config": release.data("manila", "api-paste.ini"),
            "enabled_share_backends": "dummy",
            "default_share_type": "default",
        },
        "dummy": {
            "share_driver": "manila.tests.share.drivers.dummy.DummyDriver",
            "share_backend_name": "dummy",
            "driver_handles_share_servers": False,
            "dummy_driver_default_driver_method_delay": 0,
        },
    }


def _designate(release: Release) -> Sections:
    return {
        "storage:sqlalchemy": _database("designate"),
        "service:api": {"api_paste_config": release.data("designate", "api-paste.ini")},
        "service:central": {"workers": 1},
        "service:mdns": {"workers": 1, "listen": "127.0.0.1:5354"},
        "service:producer": {"workers": 1},
        "producer_task:increment_serial": {"interval": 1},
        "producer_task:delayed_notify": {"interval": 1},
        # No name server stands behind the pool, so none need confirm a change.
        "service:worker": {"workers": 1, "threshold_percentage": 0, "poll_delay": 1, "poll_retry_interval": 1},
    }


def _octavia(release: Release) -> Sections:
    drivers = ("amphora", "compute", "network", "image")
    return {
        "oslo_messaging": {"topic": "octavia"},
        "controller_worker": {
            "client_ca": "/dev/null",
            **{f"{name}_driver": f"{name}_noop_driver" for name in drivers},
        },
        "certificates": {"cert_manager": "local_cert_manager", "cert_generator": "lab"},
        "service_auth": _LOGIN,
        "neutron": _NEUTRON,
    }


def _trove(release: Release) -> Sections:
    return {
        "DEFAULT": {
            "api_paste_config": release.data("trove", "api-paste.ini"),
            "trove_api_workers": 1,
            "host": ADDRESS,
        },
        "service_credentials": _LOGIN,
    }


def _magnum(release: Release) -> Sections:
    return {
        "api": {"api_paste_config": release.data("magnum", "api-paste.ini")},
        "conductor": {"workers": 1},
        "certificates": {"cert_manager_type": "x509keypair"},
        "keystone_auth": _LOGIN,
    }


_SETTINGS = {
    build.__name__[1:]: build
    for group in (
        (_keystone, _placement, _glance, _neutron, _nova, _cinder, _swift),
        (_heat, _ironic, _manila, _designate, _octavia, _trove, _magnum),
    )
    for build in group
}


def _swift_servers() -> dict[str, Sections]:
    shared = {"swift_dir": ETC / "swift", "user": "root", "workers": 0, "log_address": "/dev/null"}
    storage = {**shared, "bind_ip": "127.0.0.1", "devices": STATE / "data/swift", "mount_check": False}
    files: dict[str, Sections] = {
        role: {
            "DEFAULT": {**storage, "bind_port": port},
            "pipeline:main": {"pipeline": f"{role}-server"},
            f"app:{role}-server": {"use": f"egg:swift#{role}"},
        }
        for role, port in (("object", 6200), ("container", 6201), ("account", 6202))
    }
    chain = "catch_errors gatekeeper cache listing_formats bulk authtoken keystoneauth copy slo dlo"
    files["proxy"] = {
        "DEFAULT": {**shared, "bind_ip": ADDRESS, "bind_port": 8080},
        "pipeline:main": {"pipeline": f"{chain} proxy-server"},
        **{f"filter:{name}": {"use": f"egg:swift#{name}"} for name in chain.split()},
        "filter:cache": {"use": "egg:swift#memcache"},
        "filter:keystoneauth": {"use": "egg:swift#keystoneauth", "operator_roles": "admin, member"},
        "filter:authtoken": {
            "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
            "delay_auth_decision": True,
            **_TOKENS,
        },
        "app:proxy-server": {"use": "egg:swift#proxy", "account_autocreate": True},
    }
    return files


def _write(path: Path, *layers: Sections) -> bool:
    """Whether the file changed."""
    merged: dict[str, dict[str, object]] = {}
    for layer in layers:
        for section, options in layer.items():
            merged.setdefault(section, {}).update(options)
    lines = [f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in options.items()) for name, options in merged.items()]
    return _put(path, "\n".join(lines))


def _put(path: Path, text: str) -> bool:
    if path.exists() and path.read_text() == text:
        return False
    path.write_text(text)
    return True


def write(service: Service, release: Release, extra: Iterable[Sections], policy: Mapping[str, str]) -> bool:
    """Write a service's files, and say whether it must be restarted to see them."""
    folder = ETC / service.name
    folder.mkdir(parents=True, exist_ok=True)
    if service.name == "swift":
        for role, sections in _swift_servers().items():
            _write(folder / f"{role}.conf", sections)
    elif service.name in ("nova", "designate"):
        shutil.copy(release.data(service.name, "api-paste.ini"), folder)
    common = {} if service.name == "swift" else _common(service.name)
    changed = _write(Path(config_file(service.name)), common, _SETTINGS[service.name](release), *extra)
    rules = "".join(f'"{name}": "{rule}"\n' for name, rule in policy.items())
    return _put(folder / "policy.yaml", rules or "{}\n") or changed
