"""Starts one of OpenStack's programs. This folder runs on the services' own Python, inside the namespace."""

import importlib
import sys


def load(target):
    module, _, path = target.partition(":")
    found = importlib.import_module(module)
    for name in path.removesuffix("()").split("."):
        found = getattr(found, name)
    return found() if path.endswith("()") else found


def wsgi(address, target, *arguments):
    from gunicorn.app.base import BaseApplication

    # With a limit on the request line, nova's long queries to neutron fail at about 85 servers.
    options = {"bind": address, "threads": 8, "timeout": 300, "keepalive": 75, "limit_request_line": 0}
    options |= {"accesslog": "-", "control_socket_disable": True}

    class Application(BaseApplication):
        def load_config(self):
            for name in options.keys() & self.cfg.settings.keys():
                self.cfg.set(name, options[name])

        def load(self):
            return load(target)

    sys.argv[1:] = arguments
    Application().run()


def swift(folder, role):
    import swift.common.utils

    swift.common.utils.SWIFT_CONF_FILE = f"{folder}/swift.conf"
    load("swift.common.constraints:reload_constraints()")
    load("swift.common.storage_policy:reload_storage_policies()")
    sys.exit(load("swift.common.wsgi:run_wsgi")(f"{folder}/{role}.conf", f"{role}-server", verbose=True))


def rings(folder):
    from swift.common.ring import RingBuilder

    for role, port in (("object", 6200), ("container", 6201), ("account", 6202)):
        builder = RingBuilder(4, 1, 0)
        place = {"ip": "127.0.0.1", "port": port, "replication_ip": "127.0.0.1", "replication_port": port}
        builder.add_dev({"id": 0, "region": 1, "zone": 1, "device": "disk", "weight": 1, **place})
        builder.rebalance()
        builder.get_ring().save(f"{folder}/{role}.ring.gz")


def script(name, *arguments):
    """Debian's python3-* packages declare their console scripts, but hold no executables for them."""
    from importlib.metadata import entry_points

    entry, *_ = entry_points(group="console_scripts", name=name)
    sys.argv = [name, *arguments]
    main = load(entry.value)
    if name == "nova-compute":
        importlib.import_module("labcompute")
    sys.exit(main())


if __name__ == "__main__":
    mode = {"wsgi": wsgi, "swift": swift, "rings": rings}.get(sys.argv[1])
    mode(*sys.argv[2:]) if mode else script(*sys.argv[1:])
