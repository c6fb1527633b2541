"""Each service: its processes, its entry in the catalog, and the commands that make its database."""

from typing import NamedTuple

from .install import Release
from .places import ADDRESS, ETC, HERE, KEYSTONE, PASSWORD, STATE


class Service(NamedTuple):
    name: str
    type: str
    port: int
    path: str
    # The first serves the API. `wsgi` and `swift` are modes of inside/launch.py; any other word is a console script.
    processes: dict[str, str]
    sync: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        return f"http://{ADDRESS}:{self.port}{self.path}"


def _scripts(service: str, *roles: str) -> dict[str, str]:
    return {f"{service}-{role}": f"{service}-{role} --config-file {config_file(service)}" for role in roles}


def _manage(service: str, script: str, *steps: str) -> tuple[str, ...]:
    return tuple(f"{script} --config-file {config_file(service)} {step}" for step in steps)


def config_file(service: str) -> str:
    return f"{ETC}/{service}/{'glance-api' if service == 'glance' else service}.conf"


def _wsgi(service: str, port: int, target: str = "", *, configured: bool = False) -> dict[str, str]:
    arguments = f" --config-file {config_file(service)}" if configured else ""
    return {f"{service}-api": f"wsgi {ADDRESS}:{port} {target or service + '.wsgi.api:application'}{arguments}"}


_KEYS = "--keystone-user root --keystone-group root"
_BOOTSTRAP = (
    f"bootstrap --bootstrap-password {PASSWORD} --bootstrap-region-id RegionOne "
    f"--bootstrap-public-url {KEYSTONE} --bootstrap-internal-url {KEYSTONE}"
)
_SWIFT = {f"swift-{role}": f"swift {ETC}/swift {role}" for role in ("proxy", "account", "container", "object")}

# fmt: off
CORE = (
    Service("keystone", "identity", 5000, "/v3", _wsgi("keystone", 5000),
            _manage("keystone", "keystone-manage", "db_sync", f"fernet_setup {_KEYS}", f"credential_setup {_KEYS}",
                    _BOOTSTRAP)),
    Service("placement", "placement", 8778, "", _wsgi("placement", 8778),
            _manage("placement", "placement-manage", "db sync")),
    Service("neutron", "network", 9696, "", _wsgi("neutron", 9696),
            _manage("neutron", "neutron-db-manage", "upgrade heads")),
    Service("nova", "compute", 8774, "/v2.1",
            _wsgi("nova", 8774, "nova.wsgi.osapi_compute:application")
            | _scripts("nova", "conductor", "scheduler", "compute"),
            _manage("nova", "nova-manage", "api_db sync", "cell_v2 map_cell0", "cell_v2 create_cell --name cell1",
                    "db sync")),
    Service("glance", "image", 9292, "", _wsgi("glance", 9292), _manage("glance", "glance-manage", "db sync")),
    Service("cinder", "volumev3", 8776, "/v3/$(project_id)s",
            _wsgi("cinder", 8776, configured=True) | _scripts("cinder", "scheduler", "volume", "backup"),
            _manage("cinder", "cinder-manage", "db sync")),
    Service("swift", "object-store", 8080, "/v1/AUTH_$(project_id)s", _SWIFT),
)
MORE = (
    Service("heat", "orchestration", 8004, "/v1/$(project_id)s",
            _wsgi("heat", 8004, configured=True) | _scripts("heat", "engine"),
            _manage("heat", "heat-manage", "db_sync")),
    Service("ironic", "baremetal", 6385, "", {"ironic-api": f"ironic --config-file {config_file('ironic')}"},
            _manage("ironic", "ironic-dbsync", "create_schema")),
    Service("manila", "sharev2", 8786, "/v2",
            _wsgi("manila", 8786, configured=True) | _scripts("manila", "scheduler", "share"),
            _manage("manila", "manila-manage", "db sync")),
    Service("designate", "dns", 9001, "",
            _wsgi("designate", 9001, configured=True) | _scripts("designate", "central", "worker", "mdns", "producer"),
            _manage("designate", "designate-manage", "database sync")),
    Service("octavia", "load-balancer", 9876, "",
            _wsgi("octavia", 9876, configured=True) | _scripts("octavia", "worker"),
            _manage("octavia", "octavia-db-manage", "upgrade head")),
    Service("trove", "database", 8779, "/v1.0/$(project_id)s", _scripts("trove", "api"),
            _manage("trove", "trove-manage", "db_sync")),
    Service("magnum", "container-infra", 9511, "/v1",
            _wsgi("magnum", 9511, configured=True) | _scripts("magnum", "conductor"),
            _manage("magnum", "magnum-db-manage", "upgrade")),
)
# fmt: on

# Zed has no WSGI modules yet, and most of its APIs are programs of their own.
_ZED_APIS = {
    **_wsgi("keystone", 5000, "keystone.server.wsgi:initialize_public_application()"),
    **_wsgi("placement", 8778, "placement.wsgi:init_application()"),
    **_scripts("glance", "api"),
    **_scripts("nova", "api"),
    **_scripts("cinder", "api"),
    "neutron-api": f"neutron-server --config-file {config_file('neutron')}",
}


def command(release: Release, line: str, process: str = "") -> list[str]:
    if release.name == "zed":
        line = _ZED_APIS.get(process, line)
    return [str(release.python), str(HERE / "inside/launch.py"), *line.split()]


def environment(release: Release) -> dict[str, str]:
    return {
        **release.environment,
        **{f"OS_{service.name.upper()}_CONFIG_DIR": f"{ETC}/{service.name}" for service in CORE + MORE},
        "OS_KEYSTONE_CONFIG_FILES": "keystone.conf",
        "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
        "PYTHONPATH": str(HERE / "inside"),
        "PYTHONWARNINGS": "ignore",
        "XDG_CACHE_HOME": str(STATE / "tmp"),
    }
