import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from moorage.server.background.requests import requests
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


def test_a_request_whose_server_has_died_is_settled_by_the_next(box, tmp_path):
    box.write("hosts: {here: {connection: local}}").commit()
    left, clock = {"id": "1", "server": "gone", "effective": False, "error": None, "progress": {}}, Clock(tmp_path)
    with box.open() as site:
        requests(site._workspace.store).add(left)
    with Served(box, program=clock.program) as served:
        assert served.ok("GET", "/v1/requests?open=true")["items"] == [left]
        until(lambda: clock.skip(1) or served.ok("GET", "/v1/requests/1")["effective"], 15)
