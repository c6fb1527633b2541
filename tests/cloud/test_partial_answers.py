"""Replies that look whole and are not. The fake gives them as the services' source does."""

import math

import pytest

from lab.cloudlab.fakes import Response
from moorage.cloud import CloudWarning, Unavailable
from moorage.cloud.compute.servers import Servers


def cell_down(request, forward):
    """Nova shows a server there only in a plain list, and then only its id."""
    return Response(200, {"servers": [] if request.query else [{"id": "hidden", "status": "UNKNOWN"}]})


@pytest.mark.parametrize(
    "use",
    [
        lambda cloud: cloud.servers.ensure("web1", image="debian", flavor="small"),
        lambda cloud: cloud.servers.delete("web1"),
        lambda cloud: cloud.sweep(grace=0),
    ],
)
def test_a_server_in_a_cell_that_is_down_is_not_taken_for_absent(fake, connect, use):
    assert connect().servers.find("web1") is None
    fake.inject("GET", "/servers(/detail)?$", cell_down, math.inf)
    with pytest.raises(Unavailable, match=r"is down, .*: hidden; try again later"):
        use(connect())
    assert [each.status for each in connect().servers.list()] == ["UNKNOWN"]


def test_the_checker_finds_a_missing_guard(fake, connect, monkeypatch):
    monkeypatch.setattr(Servers, "_refuse_nameless", lambda *_: None)
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        test_a_server_in_a_cell_that_is_down_is_not_taken_for_absent(
            fake, connect, lambda it: it.servers.delete("web1")
        )


def test_a_list_that_keystone_cut_short_says_so(fake, connect):
    fake.inject("GET", "/v3/users$", lambda *_: Response(200, {"users": [{"id": "1", "name": "a"}], "truncated": True}))
    with pytest.warns(CloudWarning, match="lists only the first 1 users"):
        assert len(connect().users.list()) == 1


def test_swift_is_asked_for_its_newest_copy(fake, connect):
    def lagging(request, forward):
        return Response(200 if request.headers.get("x-newest") else 404)

    fake.catalog["object-store"] = "/swift/v1/account"
    fake.inject("HEAD", "/swift/", lagging, math.inf)
    assert connect().objects.find("box/key").name == "box/key"
