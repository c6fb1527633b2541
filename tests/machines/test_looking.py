"""A look at a cloud, against a fake at the wire. It is all that a plan with nothing to do asks of one."""

import json
from contextlib import ExitStack

import pytest

from lab.cloudlab.fakes import FakeCloud, server
from moorage.hosts.calls import Here
from moorage.machines.acting import tidy
from moorage.machines.observing import look
from moorage.machines.state import Account

ACCOUNT = Account("fake", "", "us", "site", "ssh-ed25519 A")
PART = "moorage:us:0123456789abcdef:part"


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE", raising=False)
    with FakeCloud() as fake:
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"fake": {"auth": fake.auth}}}))
        yield fake


@pytest.fixture
def run(fake, tmp_path):
    def run(function, *arguments):
        fake.requests.clear()
        with ExitStack() as cleanup:
            return function(Here(tmp_path, None, {}, cleanup), ACCOUNT, *arguments)

    return run


def address(number, **fields):
    return {"id": f"f{number}", "floating_ip_address": f"192.0.2.{number}", "description": f"[{PART}]", **fields}


def test_thirty_servers_take_as_many_requests_as_three(fake, run):
    requests = []
    for count in (3, 30):
        fake.lists["servers"] = [server(n, metadata={"moorage_mark": f"moorage:us:{n}"}) for n in range(count)]
        assert len(run(look, [it["id"] for it in fake.lists["servers"]], False).servers) == count
        requests.append(len(fake.requests))
    assert requests[0] == requests[1] > 0


def test_an_address_that_was_moved_to_anothers_port_is_no_orphan(fake, run):
    fake.lists["floatingips"] = [address(1), address(2, port_id="virtual")]
    assert [it.id for it in run(look, [], False).orphans] == ["f1"]


def test_nothing_is_an_orphan_while_a_cell_is_down(fake, run):
    fake.lists |= {"floatingips": [address(1)], "servers": [{"id": "hidden", "status": "UNKNOWN"}]}
    assert run(look, [], False).orphans == ()
    assert not run(tidy, "floating_ips", "f1", PART)
    assert {request.method for request in fake.requests if "tokens" not in request.path} == {"GET"}
