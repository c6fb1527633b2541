"""Answers of etcd that are hard to provoke, from a fake gateway. The statuses and words are etcd's own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from moorage.store.driver import StoreError

FINE, SWAPPED, BEATEN = (200, {"header": {}}), (200, {"header": {}, "succeeded": True}), (200, {"header": {}})
NO_LEADER = 503, {"message": "etcdserver: leader changed"}
TIMED_OUT = 503, {"message": "etcdserver: request timed out"}
OVERLOADED = 429, {"message": "etcdserver: too many requests"}
FULL = 429, {"message": "etcdserver: mvcc: database space exceeded"}
EXPIRED = 401, {"message": "etcdserver: invalid auth token"}
DENIED = 403, {"message": "etcdserver: permission denied"}
UNSURE = "may or may not have happened"


@pytest.fixture
def answering(connect):
    """Gives a driver whose requests get these answers in turn."""
    script = []

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = script.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def answering(*answers):
        script.extend(answers)
        return connect(f"etcd://127.0.0.1:{server.server_port}?timeout=60").driver

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield answering
        server.shutdown()
    assert script == []


def test_an_election_or_a_busy_spell_is_waited_out(answering):
    driver = answering(NO_LEADER, OVERLOADED, FINE, NO_LEADER, OVERLOADED, SWAPPED)
    assert driver.read("root") is None
    assert driver.swap("root", b"", 0)


def test_a_defeat_after_a_token_has_expired_is_a_clean_one(answering):
    driver = answering(FINE, EXPIRED, BEATEN)
    driver.read("root")
    assert not driver.swap("root", b"", 0)


@pytest.mark.parametrize(
    ("answers", "unsure"), [([FULL], True), ([TIMED_OUT, BEATEN], True), ([TIMED_OUT, DENIED], True), ([DENIED], False)]
)
def test_a_write_is_said_to_have_failed_only_if_it_cannot_have_happened(answering, answers, unsure):
    with pytest.raises(StoreError) as caught:
        answering(*answers).swap("root", b"", 0)
    assert (UNSURE in str(caught.value)) == unsure
