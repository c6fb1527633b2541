"""MariaDB, RabbitMQ and memcached. Freshly migrated databases are kept in the cache, since making them is slow."""

import hashlib
import shutil
import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from . import processes
from .install import Release, run
from .places import CACHE, HERE, STATE
from .services import Service, command, environment

_SAVED = STATE / "saved"
_MARIADB = ["--no-defaults", f"--datadir={_SAVED}/db", "--user=root", "--innodb-log-file-size=16M"]
_FAST = "--innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 --innodb-file-per-table=0 --debug-no-sync"
_CLIENT = ["mariadb", "--no-defaults", "-S", f"{STATE}/db.sock", "-e"]


def start_messaging() -> None:
    home = STATE / "data/rabbit"
    home.mkdir()
    (home / "rabbitmq.conf").write_text("listeners.tcp.default = 127.0.0.1:5672\n")
    (home / "plugins").write_text("[].\n")
    quiet = "+sbwt none +sbwtdcpu none +sbwtdio none"
    settings = {
        "HOME": str(home),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "RABBITMQ_NODENAME": "lab@localhost",
        "RABBITMQ_CONFIG_FILE": f"{home}/rabbitmq.conf",
        "RABBITMQ_MNESIA_BASE": str(home),
        "RABBITMQ_LOG_BASE": str(home),
        "RABBITMQ_ENABLED_PLUGINS_FILE": f"{home}/plugins",
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-kernel inet_dist_use_interface {{127,0,0,1}} {quiet}",
    }
    processes.start("memcached", ["memcached", "-u", "root", "-l", "127.0.0.1", "-U", "0"], {})
    processes.start("epmd", ["epmd", "-address", "127.0.0.1"], {})
    processes.start("rabbit", ["/usr/lib/rabbitmq/bin/rabbitmq-server"], settings)


def start(release: Release, services: Sequence[Service]) -> None:
    recipe = [(CACHE / release.name / "installed").read_text(), run("mariadbd", "--version")]
    recipe += [(HERE / "databases.py").read_text(), *(step for service in services for step in service.sync)]
    kept = CACHE / release.name / f"saved-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"
    if kept.exists():
        shutil.copytree(kept, _SAVED)
    else:
        _migrate(release, services)
        partial = kept.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(_SAVED, partial)
        partial.rename(kept)
    _start_mariadb()


def _start_mariadb() -> None:
    listen = ["--bind-address=127.0.0.1", f"--socket={STATE}/db.sock", "--max-connections=500"]
    processes.start("mariadb", ["mariadbd", *_MARIADB, *listen, *_FAST.split(), "--character-set-server=utf8mb3"], {})

    def answers() -> bool:
        return subprocess.run([*_CLIENT, "select 1"], capture_output=True, timeout=30).returncode == 0

    processes.until(answers, "MariaDB", needs=["mariadb"])


def _migrate(release: Release, services: Sequence[Service]) -> None:
    def sync(service: Service) -> None:
        for step in service.sync:
            processes.call(f"{service.name}-sync", command(release, step), environment(release))

    _SAVED.mkdir()
    plain = ["--auth-root-authentication-method=normal", "--skip-test-db"]
    processes.call("mariadb-install", ["mariadb-install-db", *_MARIADB, *plain], {})
    _start_mariadb()
    names = ["nova_api", "nova_cell0", *(service.name for service in services)]
    run(*_CLIENT, "".join(f"create database {name};" for name in names))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sync, services))
    processes.stop("mariadb", signal.SIGTERM)
