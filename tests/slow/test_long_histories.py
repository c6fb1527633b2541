"""Long checked histories, on single servers and on clusters of three. Run with -s to see the figures."""

import os
from contextlib import ExitStack

import pytest

from tests.histories.trial import Trial
from tests.lab.stores.conftest import running  # noqa: F401
from tests.lab.stores.servers import HOST, KINDS, cluster
from tests.store.support import commit, connect  # noqa: F401

ROUNDS = 4
SEED = int(os.environ.get("SEED", 2))


def test_sqlite(tmp_path):
    with Trial(tmp_path, str(tmp_path / "store.db"), seed=SEED) as trial:
        print(trial.run(2 * ROUNDS))


@pytest.mark.parametrize("scheme", KINDS)
def test_one_server(running, scheme, tmp_path):  # noqa: F811
    server = running(scheme, False)
    with Trial(tmp_path, server.url(timeout=2), [server], seed=SEED) as trial:
        print(trial.run(ROUNDS))


@pytest.fixture(params=["etcd", "zookeeper"])
def members(request, running, tmp_path):  # noqa: F811
    with ExitStack() as stack:
        members = cluster(KINDS[request.param], running("etcd", False).programs, tmp_path)
        for member in members:
            member.launch()
            stack.callback(member.stop)
        for member in members:
            member.wait()
        yield members


def url_of(members, **options):
    return members[0].url(hosts=",".join(f"{HOST}:{member.port}" for member in members), **options)


def test_a_cluster(members, tmp_path):
    with Trial(tmp_path, url_of(members, timeout=2), members, seed=SEED) as trial:
        print(trial.run(ROUNDS))


def test_a_cluster_that_loses_a_member_refuses_no_read(members, connect):  # noqa: F811
    store = connect(url_of(members, timeout=30))
    commit(store, a=1)
    for member in members * 2:
        member.stop()
        assert store.revision().number == 1
        member.start()
