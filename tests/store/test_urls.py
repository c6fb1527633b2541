"""URLs, and servers that are not there. The only addresses used are ports that the tests hold."""

import socket
import subprocess
import sys

import pytest

from moorage.base.errors import InputError
from moorage.store.driver import StoreError
from moorage.store.drivers.address import parse
from moorage.store.drivers.urls import open_driver

SCHEMES = ["postgresql", "etcd", "zookeeper"]


@pytest.fixture
def port():
    """A port that refuses connections until told to listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("a.db", "BASE/a.db"),
        ("sqlite:a.db", "BASE/a.db"),
        ("sqlite://a.db", "BASE/a.db"),
        ("sqlite:///var/a.db", "/var/a.db"),
        ("postgres://me:hunter22@db/site?namespace=eu&timeout=3", "postgres://me@db/site?namespace=eu"),
        ("etcd://me:hun@ter22@a,b:1,[::1]:2/x/y?tls=on", "etcd://me@a,b:1,[::1]:2/x/y"),
        ("zookeeper://a", "zookeeper://a"),
        ("etcd://me:hunter22@a?tls=off", "etcd://me@a"),
        ("etcd://me:hunter22@127.0.0.1,localhost", "etcd://me@127.0.0.1,localhost"),
    ],
)
def test_names(url, name, tmp_path):
    assert open_driver(url, tmp_path).name == name.replace("BASE", str(tmp_path))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("zookeper://a", "called 'zookeper'; did you mean 'zookeeper'"),
        ("me:hunter22@etcd://a", "no kind of store with such a URL"),
        ("postgresql:me:hunter22@a", "lacks :// after 'postgresql'"),
        ("etcd//me:hunter22@a", "lacks :// after 'etcd'"),
        ("me:hunter22@db/site", "no scheme"),
        ("host=db password=hunter22", "no scheme"),
        ("", "names no file"),
        ("sqlite://a.db?mode=ro", "unknown option 'mode'"),
        ("etcd://a?timout=1", "unknown option 'timout'; did you mean 'timeout'"),
        ("etcd://a?sslmode=require", "unknown option 'sslmode'"),
        ("postgresql://a?password=hunter22", "unknown option 'password'; did you mean 'password_file'"),
        ("etcd://a?tls=on&tls=on", "exactly one value for 'tls'"),
        ("etcd://a?tls=maybe", "write tls=on"),
        ("etcd://me:hunter22@127.0.0.1,a", "unencrypted; add tls=on"),
        ("zookeeper://me:hunter22@a", "unencrypted; add tls=on"),
        ("etcd://a?tls=off&ca=junk", "both tls=off and 'ca'"),
        ("etcd://a?timeout=nan", "give seconds"),
        ("etcd://me:hunter22/x@a", "must be escaped"),
        ("etcd://me:x?hunter22@a", "must be escaped"),
        ("etcd://me:hunter22", "host or port"),
        ("etcd://a:65536", "host or port"),
        ("etcd:///site", "names no host"),
        ("etcd://me@a", "MOORAGE_STORE_PASSWORD"),
        ("zookeeper://:hunter22@a", "no user"),
        ("zookeeper://a/site/_blobs", "namespace"),
        ("postgresql://a?namespace=a%20b", "namespace"),
        ("etcd://a?ca=absent.pem", "cannot read the store's ca .*absent.pem"),
        ("etcd://a?ca=junk", "holds no certificate"),
        ("postgresql://a?cert=junk", "do not belong together"),
        ("etcd://a?key=junk", "no 'cert'"),
        ("etcd://me@a?password_file=junk", "does not hold a password"),
        ("postgresql://a?tls=on&sslmode=disable", "choose from require, verify-ca, verify-full"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, message, tmp_path, monkeypatch):
    monkeypatch.delenv("MOORAGE_STORE_PASSWORD", raising=False)
    (tmp_path / "junk").write_text("hunter22\nand more\n")
    with pytest.raises(InputError, match=message) as caught:
        open_driver(url, tmp_path)
    assert "hunter22" not in str(caught.value)


def test_where_the_password_comes_from(tmp_path, monkeypatch):
    monkeypatch.setenv("MOORAGE_STORE_PASSWORD", "environment")
    (tmp_path / "file").write_bytes(b"in a file \r\n  \r\n")
    urls = ["etcd://me:a%2Fb@a?password_file=file", "etcd://me@a?password_file=file", "etcd://me@a", "etcd://a"]
    addresses = [parse(url, tmp_path) for url in urls]
    assert [address.password for address in addresses] == ["a/b", "in a file ", "environment", ""]
    assert "environment" not in repr(addresses)


@pytest.mark.parametrize(
    ("scheme", "module", "package"), [("postgresql", "postgres", "psycopg"), ("zookeeper", "zookeeper", "kazoo")]
)
def test_a_missing_extra_gives_the_command(scheme, module, package, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, f"moorage.store.drivers.{module}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(StoreError, match=f"extra '{scheme}'.*pip install .*{package}"):
        open_driver(f"{scheme}://a/site", tmp_path)


def test_sqlite_imports_no_client_and_no_cipher(tmp_path):
    code = """if True:
        import pathlib, sys
        from moorage.store import store
        from moorage.store.drivers import urls
        store.Store(urls.open_driver("a.db", pathlib.Path())).revision()
        print({"psycopg", "kazoo", "ssl", "cryptography", "moorage.store.drivers.address"} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True, timeout=60) == "set()\n"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nothing_is_connected_until_needed(scheme, port, connect):
    port.listen()
    port.setblocking(False)
    connect(f"{scheme}://127.0.0.1:{port.getsockname()[1]}/site").close()
    with pytest.raises(BlockingIOError):
        port.accept()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("silent", "cause"), [(False, "Connection refused"), (True, "no answer within 0.5 s")])
def test_a_server_that_is_down_or_silent_gives_one_line(scheme, silent, cause, port, connect):
    if silent:
        port.listen()
    place = f"127.0.0.1:{port.getsockname()[1]}/site"
    with pytest.raises(
        StoreError, match=f"^cannot use the store {scheme}://me@{place}: .*{cause}.*; check .*$"
    ) as caught:
        connect(f"{scheme}://me:hunter22@{place}?timeout={0.5 if silent else 30}").root()
    assert "hunter22" not in str(caught.value)
