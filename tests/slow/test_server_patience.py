import socket
from urllib.parse import urlsplit

from moorage.server.background.requests import requests
from tests.server.support import Served


def test_a_request_that_never_ends_its_head_is_cut_off_and_a_long_poll_is_not(box):
    with Served(box) as served:
        address = "127.0.0.1", urlsplit(served.url).port
        with socket.create_connection(address, 60) as silent, socket.create_connection(address, 60) as slow:
            slow.sendall(b"GET /healthz HTTP/1.1\r\nHost: x")
            cursor = served.ok("GET", "/v1/pulse")["cursor"]
            assert served.ok("GET", f"/v1/pulse?since={cursor}&timeout=25")["cursor"] == cursor
            assert (silent.recv(1), slow.recv(1)) == (b"", b"")


def test_a_request_whose_server_has_died_is_settled_by_the_next(box):
    box.write("hosts: {here: {connection: local}}").commit()
    left = {"id": "1", "server": "gone", "effective": False, "error": None, "progress": {}}
    with box.open() as site:
        requests(site._workspace.store).add(left)
    with Served(box) as served:
        assert served.ok("GET", "/v1/requests?open=true")["items"] == [left]
        assert served.ok("GET", "/v1/requests/1?timeout=60")["effective"]
