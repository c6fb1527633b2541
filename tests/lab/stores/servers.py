"""Real database servers on loopback. One that has certificates asks for TLS, a client certificate and a password."""

import base64
import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

from moorage.store.driver import StoreError
from moorage.store.drivers.urls import open_driver
from tests.lab.apt import run

HOST = "127.0.0.1"
USER = "moorage"
PASSWORD = "c0rrect h/rse:b@ttery"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


class Server:
    scheme: str
    account: str | None = None
    stop_signal = signal.SIGKILL

    def __init__(self, programs: Path, folder: Path, certificates: Path | None = None) -> None:
        self.programs, self.folder, self.certificates, self.port = programs, folder, certificates, free_port()
        self.command = self.prepare()

    def prepare(self) -> list:
        """Write the server's files, and give its command."""
        raise NotImplementedError

    def url(self, namespace: str = "", *, hosts: str = "", password: str = PASSWORD, **options) -> str:
        """A store on this server, by default a new one. An option that is None is left out."""
        login = ""
        if folder := self.certificates:
            login = f"{USER}:{quote(password, safe='')}@" if password else f"{USER}@"
            options = {"ca": folder / "ca.crt", "cert": folder / "client.crt", "key": folder / "client.key"} | options
        path, more = self.place(namespace or f"tests/{uuid.uuid4().hex}")
        query = urlencode({name: value for name, value in (options | more).items() if value is not None})
        return f"{self.scheme}://{login}{hosts or f'{HOST}:{self.port}'}/{path}?{query}"

    def place(self, namespace: str) -> tuple[str, dict]:
        return namespace, {}

    def start(self) -> None:
        self.launch()
        self.wait()

    def launch(self) -> None:
        # The server ends with the tests, even if they are killed.
        command = ["setpriv", "--pdeathsig", self.stop_signal.name, *self.command]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, user=self.account, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait(self) -> None:
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.greet()
            except (StoreError, OSError) as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop()
                    pytest.fail(f"{self.scheme} did not start: {error}\n{(self.folder / 'log').read_text()[-3000:]}")
                time.sleep(0.1)

    def greet(self) -> None:
        with closing(open_driver(self.url(timeout=2), self.folder)) as driver:
            driver.read("root")

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        children = [int(pid) for pid in subprocess.getoutput(f"ps -o pid= --ppid {self.process.pid}").split()]
        try:
            _signal(children, signal.SIGSTOP)
            yield
        finally:
            _signal([*children, self.process.pid], signal.SIGCONT)


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Postgres(Server):
    scheme = "postgresql"
    account = "nobody"
    stop_signal = signal.SIGQUIT

    def prepare(self) -> list:
        [programs] = self.programs.glob("usr/lib/postgresql/*/bin")
        settings = {"listen_addresses": HOST, "port": self.port, "unix_socket_directories": "", "jit": "off"}
        rule = f"host all all {HOST}/32 trust"
        (self.folder / "password").write_text(PASSWORD)
        if self.certificates:
            both = shutil.copy(self.certificates / "server.pem", self.folder)
            authority = shutil.copy(self.certificates / "ca.crt", self.folder)
            settings |= {"ssl": "on", "ssl_cert_file": both, "ssl_key_file": both, "ssl_ca_file": authority}
            rule = f"hostssl all all {HOST}/32 scram-sha-256 clientcert=verify-ca"
        for path in [self.folder, *self.folder.iterdir()]:
            shutil.chown(path, self.account)
        initdb = [
            programs / "initdb",
            "data",
            "--no-sync",
            "--encoding=UTF8",
            "--pwfile=password",
            f"--username={USER}",
        ]
        run(*initdb, cwd=self.folder, user=self.account)
        (self.folder / "data/pg_hba.conf").write_text(rule + "\n")
        return [programs / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]

    def url(self, *arguments, **options) -> str:
        url = super().url(*arguments, **options)
        return url if self.certificates else url.replace("://", f"://{USER}@")

    def place(self, namespace: str) -> tuple[str, dict]:
        return "postgres", {"namespace": namespace}


class Etcd(Server):
    scheme = "etcd"
    has_users = False

    def prepare(self) -> list:
        peer, client = f"http://{HOST}:{free_port()}", f"http{'s' * bool(self.certificates)}://{HOST}:{self.port}"
        flags = {"listen-client-urls": client, "advertise-client-urls": client, "listen-peer-urls": peer}
        flags |= {"initial-advertise-peer-urls": peer, "initial-cluster": f"default={peer}", "data-dir": "data"}
        if folder := self.certificates:
            flags |= {"cert-file": folder / "server.crt", "key-file": folder / "server.key"}
            flags |= {"trusted-ca-file": folder / "ca.crt", "client-cert-auth": "true", "bcrypt-cost": 4}
        return [self.programs / "usr/bin/etcd", *(f"--{name}={value}" for name, value in flags.items())]

    def join(self, number: int, peers: list[tuple[int, int]]) -> None:
        urls = [f"http://{HOST}:{port}" for port, _ in peers]
        self.command += [f"--name=m{number}", f"--listen-peer-urls={urls[number]}"]
        self.command += [f"--initial-advertise-peer-urls={urls[number]}"]
        self.command += ["--initial-cluster=" + ",".join(f"m{index}={url}" for index, url in enumerate(urls))]

    def greet(self) -> None:
        if self.certificates and not self.has_users:
            self.add_users()
        super().greet()

    def add_users(self) -> None:
        """Our user may touch nothing but the keys under /tests/."""
        self.post("auth/user/add", name="root", password=uuid.uuid4().hex)
        self.post("auth/user/add", name=USER, password=PASSWORD)
        for name in ("root", USER):
            self.post("auth/role/add", name=name)
            self.post("auth/user/grant", user=name, role=name)
        keys = {"key": base64.b64encode(b"/tests/").decode(), "range_end": base64.b64encode(b"/tests0").decode()}
        self.post("auth/role/grant", name=USER, perm={"permType": "READWRITE", **keys})
        self.post("auth/enable")
        self.has_users = True

    def post(self, method: str, **request) -> None:
        context = ssl.create_default_context(cafile=self.certificates / "ca.crt")
        context.load_cert_chain(self.certificates / "client.pem")
        with closing(http.client.HTTPSConnection(HOST, self.port, timeout=30, context=context)) as connection:
            connection.request("POST", f"/v3/{method}", json.dumps(request))
            response = connection.getresponse()
            assert response.status == 200, response.read()


class ZooKeeper(Server):
    scheme = "zookeeper"

    def prepare(self) -> list:
        settings = {"dataDir": self.folder / "data", "admin.enableServer": "false", "preAllocSize": 4096}
        if folder := self.certificates:
            settings |= {"secureClientPort": self.port, "secureClientPortAddress": HOST}
            settings |= {"serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory"}
            settings |= {"ssl.keyStore.location": folder / "server.pem", "ssl.keyStore.type": "PEM"}
            settings |= {"ssl.trustStore.location": folder / "ca.crt", "ssl.trustStore.type": "PEM"}
        else:
            settings |= {"clientPort": self.port, "clientPortAddress": HOST}
        (self.folder / "zoo.cfg").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        # Debian's zookeeper.jar names neither a logger nor all that TLS needs.
        jars = ":".join(
            f"/usr/share/java/{name}.jar" for name in ("zookeeper", "slf4j-simple", "netty-all", "netty-codec")
        )
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", jars]
        return [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", self.folder / "zoo.cfg"]

    def join(self, number: int, peers: list[tuple[int, int]]) -> None:
        (self.folder / "data").mkdir()
        (self.folder / "data/myid").write_text(str(number + 1))
        with (self.folder / "zoo.cfg").open("a") as settings:
            settings.write("tickTime=500\ninitLimit=20\nsyncLimit=4\n")
            settings.writelines(f"server.{n}={HOST}:{first}:{second}\n" for n, (first, second) in enumerate(peers, 1))
        self.command[-2] = "org.apache.zookeeper.server.quorum.QuorumPeerMain"


def cluster(kind: type[Server], programs: Path, folder: Path) -> list[Server]:
    """Three members of etcd or ZooKeeper, which are not started yet."""
    peers, members = [(free_port(), free_port()) for _ in range(3)], []
    for number in range(3):
        (folder / f"member{number}").mkdir()
        members.append(kind(programs, folder / f"member{number}"))
        members[-1].join(number, peers)
    return members


KINDS = {kind.scheme: kind for kind in (Postgres, Etcd, ZooKeeper)}
