"""A look at a cloud, against a fake at the wire. It is all that a plan with nothing to do asks of one."""

import json
from contextlib import ExitStack

from lab.cloudlab.fakes import FakeCloud, server
from moorage.hosts.calls import Here
from moorage.machines.looking import look
from moorage.machines.state import Account


def test_thirty_servers_take_as_many_requests_as_three(tmp_path, monkeypatch):
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE", raising=False)
    requests = []
    for count in (3, 30):
        with FakeCloud() as fake, ExitStack() as cleanup:
            (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"fake": {"auth": fake.auth}}}))
            servers = fake.lists["servers"] = [
                server(n, metadata={"moorage_mark": f"moorage:us:{n}"}) for n in range(count)
            ]
            account = Account("fake", "", "us", "site", "ssh-ed25519 A")
            state = look(Here(tmp_path, None, {}, cleanup), account, [it["id"] for it in servers], False)
            assert len(state.servers) == count
            requests.append(len(fake.requests))
    assert requests[0] == requests[1] > 0
