"""Namespaces, outages, and what is particular to one kind of server."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from kazoo import security
from kazoo.client import KazooClient

from moorage.store.driver import StoreError
from tests.lab.stores.servers import HOST, USER, Etcd, ZooKeeper
from tests.store.support import commit, views_of


def test_namespaces_are_apart_even_when_one_lies_in_another(server, connect):
    names = ["apart/a/blobs", "apart/a", "apart/ab"]
    stores = {name: connect(server.url(name)) for name in names}
    for name, store in stores.items():
        commit(store, name="soon pruned", shared="the same blob")
        commit(store, name=name)
    commit(stores["apart/a"], shared="another blob")
    stores["apart/a"].prune(1)
    for name, store in stores.items():
        assert views_of(store.revision())["name"] == name
        assert name == "apart/a" or views_of(store.revision(1))["shared"] == "the same blob"


def test_a_server_that_hangs_gives_one_line_and_is_used_again(server, connect):
    store = connect(server.url(timeout=2))
    commit(store, a=1)
    with server.paused():
        # The first call has a connection already, and the second must make one.
        for _ in range(2):
            with pytest.raises(StoreError, match=r"^cannot use the store .*: no answer within 2 s; .*$"):
                store.root()
    server.greet()
    commit(store, b=2)
    assert views_of(store.revision()) == {"a": 1, "b": 2}


@pytest.mark.parametrize("secure", [False, True])
def test_a_crash_loses_nothing_and_connections_are_made_again(running, scheme, secure, connect):
    server = running(scheme, secure)
    url = server.url()
    store, reader, writer, loser = (connect(url) for _ in range(4))
    commit(store, a=1)
    assert reader.root().head == writer.root().head == loser.root().head == 1
    server.stop()
    try:
        with pytest.raises(StoreError, match=r"^cannot use the store .*Connection refused.*$"):
            store.root()
    finally:
        server.start()
    commit(store, b=2)
    assert views_of(reader.revision()) == {"a": 1, "b": 2}
    assert writer.driver.swap("record", b"", 0)
    with pytest.raises(StoreError, match="may or may not have happened"):
        loser.driver.swap("record", b"", 0)


def test_hosts_that_are_down_or_silent_are_passed_over(server, connect):
    with socket.socket() as down, socket.create_server((HOST, 0)) as silent:
        down.bind((HOST, 0))
        ports = [down.getsockname()[1], silent.getsockname()[1], server.port]
        store = connect(server.url(hosts=",".join(f"{HOST}:{port}" for port in ports), timeout=6))
        commit(store, a=1)
        assert store.root().head == 1


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["etcd", "zookeeper"])
def test_a_cluster_that_turns_everyone_away_for_a_while_is_waited_for(server, connect):
    with socket.create_server((HOST, 0)) as member, ThreadPoolExecutor(1) as pool:
        store = connect(server.url(hosts=f"{HOST}:{member.getsockname()[1]},{HOST}:{server.port}", timeout=60))
        server.stop()
        try:
            root = pool.submit(store.root)
            member.settimeout(30)
            for _ in range(3):
                member.accept()[0].close()
        finally:
            member.close()
            server.start()
        assert root.result().head == 0


@pytest.mark.parametrize(("client", "other"), [("etcd", "zookeeper"), ("zookeeper", "etcd"), ("postgresql", "etcd")])
def test_the_wrong_kind_of_server_gives_one_line(running, connect, client, other, capfd):
    with pytest.raises(StoreError, match=r"^cannot use the store .*$"):
        connect(f"{client}://{HOST}:{running(other, False).port}/site?timeout=2").root()
    assert capfd.readouterr() == ("", "")


def read_everything(store):
    assert (store.revision().number, store.driver.get_blobs([bytes(16)]), store.prune(1)) == (0, {}, 0)


def test_reading_postgresql_makes_no_table(running, connect):
    server = running("postgresql", False)
    login = {"host": HOST, "port": server.port, "user": USER, "autocommit": True}
    with psycopg.connect(dbname="postgres", **login) as admin:
        admin.execute("CREATE DATABASE untouched")
    read_everything(connect(server.url().replace("/postgres?", "/untouched?")))
    with psycopg.connect(dbname="untouched", **login) as admin:
        assert admin.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall() == []


def test_reading_etcd_writes_no_key(running, connect):
    server = running("etcd", False)
    witness = connect(server.url()).driver
    witness.swap("before", b"", 0)
    read_everything(connect(server.url()))
    witness.swap("after", b"", 0)
    # A record's version is the count of all writes to this etcd.
    assert witness.read("after").version == witness.read("before").version + 1


def test_reading_zookeeper_makes_no_node(running, connect):
    server = running("zookeeper", False)
    read_everything(connect(server.url("untouched")))
    with kazoo(server) as client:
        assert "untouched" not in client.get_children("/")


@contextmanager
def kazoo(server):
    with closing(KazooClient(f"{HOST}:{server.port}")) as client:
        client.start(30)
        try:
            yield client
        finally:
            client.stop()


def test_a_zookeeper_node_below_one_that_may_not_be_read(running, connect):
    server = running("zookeeper", False)
    with kazoo(server) as admin:
        admin.create("/closed/ours", makepath=True)
        admin.set_acls("/closed", [security.make_digest_acl("admin", "other", all=True)])
    commit(store := connect(server.url("closed/ours")), a=1)
    assert store.root().head == 1


def test_zookeeper_with_another_digest_and_a_hard_quota(running, connect, tmp_path):
    server = ZooKeeper(running("zookeeper", False).programs, tmp_path)
    server.command[1:1] = [
        "-Dzookeeper.DigestAuthenticationProvider.digestAlg=SHA3-256",
        "-Dzookeeper.enforceQuota=true",
    ]
    server.start()
    try:
        store = connect(server.url("site").replace("://", "://me:secret@"))
        commit(store, a=1)
        with pytest.raises(StoreError, match="permission denied"):
            connect(server.url("site")).root()
        with kazoo(server) as admin:
            limits = b"count=-1,bytes=-1=;byteHardLimit=100000;countHardLimit=-1"
            admin.create("/zookeeper/quota/site/zookeeper_limits", limits, makepath=True)
            admin.create("/zookeeper/quota/site/zookeeper_stats", b"count=0,bytes=0")
        with pytest.raises(StoreError, match="its quota is used up; raise it"):
            commit(store, large=random.Random(1).randbytes(1 << 20))
        assert views_of(store.revision()) == {"a": 1}
    finally:
        server.stop()


def test_postgresql_tables_in_another_user_s_schema_do_not_pass_for_an_empty_store(running, connect):
    server = running("postgresql", False)
    login = {"host": HOST, "port": server.port, "user": USER, "autocommit": True}
    url = server.url().replace("/postgres?", "/schemas?")
    with psycopg.connect(dbname="postgres", **login) as admin:
        admin.execute("CREATE DATABASE schemas")
    with psycopg.connect(dbname="schemas", **login) as admin:
        admin.execute(f"CREATE SCHEMA {USER}; CREATE USER colleague; CREATE SCHEMA AUTHORIZATION colleague")
        commit(connect(url), a=1)
        other = connect(url.replace(f"{USER}@", "colleague@"))
        for attempt in (other.root, lambda: other.driver.swap("root", b"", 0)):
            with pytest.raises(StoreError, match=f"in the schema {USER}, which this user does not search; grant"):
                attempt()
        admin.execute(f"GRANT USAGE ON SCHEMA {USER} TO colleague; ALTER USER colleague SET search_path = {USER}")
        admin.execute("GRANT SELECT ON moorage_records, moorage_blobs TO colleague")
    assert other.root().head == 1
    with pytest.raises(StoreError, match=r"permission denied for table \w+; check the user"):
        other.driver.swap("root", b"", 0)


def test_a_login_to_an_etcd_that_has_none_is_explained(running, connect):
    with pytest.raises(StoreError, match="run etcdctl auth enable, or leave USER@ out"):
        connect(running("etcd", False).url().replace("://", "://me:secret@")).root()


def test_a_commit_that_fills_etcd_changes_nothing(running, connect, tmp_path):
    server = Etcd(running("etcd", False).programs, tmp_path)
    server.command.append(f"--quota-backend-bytes={2 << 20}")
    server.start()
    try:
        store = connect(server.url())
        commit(store, a=1)
        with pytest.raises(StoreError, match=r"^cannot use .*database space exceeded; run etcdctl compact.*$"):
            commit(store, large=random.Random(1).randbytes(32 << 20))
        assert (store.root().head, views_of(store.revision())) == (1, {"a": 1})
    finally:
        server.stop()


def test_etcd_without_its_gateway_is_explained(running, connect, tmp_path):
    server = Etcd(running("etcd", False).programs, tmp_path)
    server.command.append("--enable-grpc-gateway=false")
    server.greet = lambda: socket.create_connection((HOST, server.port), 2).close()
    server.start()
    try:
        with pytest.raises(StoreError, match="with enable-grpc-gateway on"):
            connect(server.url(timeout=30)).root()
    finally:
        server.stop()


def test_etcd_s_permissions_are_reported(running, connect):
    with pytest.raises(StoreError, match="permission denied"):
        connect(running("etcd", True).url("elsewhere")).root()
