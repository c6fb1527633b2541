import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from moorage.orchestrator.conditions.hosts import HostLabelled
from moorage.orchestrator.conditions.stored import packed
from moorage.store.blobs import Ref
from tests.server.clock import Clock
from tests.server.support import Served
from tests.support import until


def test_a_request_that_never_ends_its_head_is_cut_off_and_a_long_poll_is_not(box, tmp_path):
    clock = Clock(tmp_path)
    with Served(box, program=clock.program) as served, ThreadPoolExecutor() as pool:
        address = "127.0.0.1", urlsplit(served.url).port
        with socket.create_connection(address, 5) as silent, socket.create_connection(address, 5) as slow:
            slow.sendall(b"GET /healthz HTTP/1.1\r\nHost: x")
            cursor = served.ok("GET", "/v1/pulse")["cursor"]
            poll = pool.submit(served.ok, "GET", f"/v1/pulse?since={cursor}&timeout=25")
            until(lambda: clock.skip(0.5) or poll.done())
            assert poll.result()["cursor"] == cursor
            assert (silent.recv(1), slow.recv(1)) == (b"", b"")


@pytest.mark.parametrize(
    ("conditions", "effective"),
    [
        (None, True),
        ([HostLabelled("here", False, "web", True)], True),
        ([HostLabelled("here", False, "db", True)], False),
    ],
    ids=["of the first release", "met", "superseded"],
)
def test_a_request_whose_server_has_died_is_judged_by_the_next(box, conditions, effective):
    box.write("hosts: {here: {connection: local, labels: [web]}}").commit()
    left = {"id": "1", "server": "gone", "result": "here", "effective": False, "error": None}
    left |= {"operation": "add_host_label", "author": "ops", "time": "2026-01-01T00:00:00Z", "persistent": True}
    left["progress"] = {"fraction": 0.1, "message": "stored"}
    with box.open() as site:
        stored = left | ({"conditions": packed(conditions)} if conditions else {})
        site._workspace.store.record({"requests": {"1": Ref(stored)}})
    with Served(box) as served:
        judged = served.ok("GET", "/v1/requests/1?timeout=30")
    assert judged.keys() == left.keys()
    assert (judged["effective"], "superseded" in str(judged["error"])) == (effective, not effective)
