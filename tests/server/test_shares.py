"""No client keeps the server from others, or makes it hold memory, work or log without bound."""

import json
import os
import select
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.server.clock import Clock
from tests.server.support import TRANSLATOR, Served
from tests.support import until

LOOPS = "{% for a in range(500) %}{% for b in range(500) %}{% endfor %}{% endfor %}{{ host.name }}"
SLOW = {"definition": {"placement": {"host_pattern": "*"}, "settings": {"slow": {"link": LOOPS}}}}


@pytest.fixture
def sockets():
    with ExitStack() as stack:
        yield stack


def connect(served, sockets):
    client = sockets.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    client.settimeout(10)
    client.connect(("127.0.0.1", urlsplit(served.url).port))
    return client


def ask(served, sockets, role, line, body=None):
    """Send a request, and leave its answer unread."""
    data = "" if body is None else json.dumps(body)
    head = f"Host: x\r\nAuthorization: Bearer {served.token(role)}\r\nContent-Type: application/json"
    client = connect(served, sockets)
    client.sendall(f"{line} HTTP/1.1\r\n{head}\r\nContent-Length: {len(data)}\r\n\r\n{data}".encode())
    return client


def answered(clients, seconds=0):
    return select.select(clients, [], [], seconds)[0]


def status(client, seconds=20):
    assert answered([client], seconds), "it was not answered"
    return int(client.recv(12).split()[1])


def computes(served):
    def ticks():
        return sum(map(int, Path(f"/proc/{served.process.pid}/stat").read_text().split()[13:15]))

    before = ticks()
    time.sleep(1)
    return ticks() - before > os.sysconf("SC_CLK_TCK") / 50


@pytest.fixture
def many_hosts(box):
    hosts = {f"h{number}": {} for number in range(1000)}
    box.write(json.dumps({"hosts": hosts, "components": {"db": {"settings": {"port": {"default": 1}}}}})).commit()
    with Served(box, "--no-reconcile", "--grace", "5") as served:
        yield served


def test_an_owner_who_computes_keeps_nobody_waiting_and_ends_with_its_token(many_hosts, sockets):
    served = many_hosts
    slow = [ask(served, sockets, "owner:spin", "PUT /v1/components/spin", SLOW) for _ in range(8)]
    until(lambda: computes(served))
    for port, role in enumerate(("admin", "operator", "owner:db"), 2):
        assert status(ask(served, sockets, role, "POST /v1/values", {"set": {"db.port": port}})) == 200
    (token,) = (it["id"] for it in served.box.tokens() if it["role"] == "owner:spin")
    assert status(ask(served, sockets, "admin", f"DELETE /v1/tokens/{token}")) == 200
    assert list(map(status, slow)) == [401] * 8


def test_work_ends_when_its_client_has_gone(many_hosts, sockets):
    for _ in range(8):
        ask(many_hosts, sockets, "owner:spin", "PUT /v1/components/spin", SLOW)
    until(lambda: computes(many_hosts))
    sockets.close()
    until(lambda: len(many_hosts.events("request")) == 8, 20)
    assert {it["status"] for it in many_hosts.events("request")} == {408}
    assert len(many_hosts.box.history()) == 1


def read_all(client):
    size = 0
    try:
        while piece := client.recv(1 << 20):
            size += len(piece)
    except ConnectionResetError:
        pass
    return size


def test_answers_that_nobody_reads_are_few_and_are_dropped(box, tmp_path, sockets):
    size, clock = 12 << 20, Clock(tmp_path)
    settings = {"text": {"default": "x" * (size // 100)}}
    components = {"app": {"placement": {"host_pattern": "*"}, "settings": settings}}
    box.write(json.dumps({"hosts": {f"h{number}": {} for number in range(100)}, "components": components})).commit()
    with Served(box, "--no-reconcile", "--grace", "5", program=clock.program) as served:
        readers = [ask(served, sockets, "reader", "GET /v1/diff?from=0") for _ in range(5)]
        until(lambda: len(answered(readers)) >= 2)
        assert len(served.ok("GET", "/v1/diff?from=0", "operator")["changes"]) == 100
        first = answered(readers)
        assert len(first) == 2
        until(lambda: clock.skip(1) or len(answered(readers)) > 3)
        assert max(map(read_all, first)) < size
        sockets.close()


@pytest.mark.parametrize(
    "half", [b"GET /healthz HT", b"POST /v1/session HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{"]
)
def test_half_sent_requests_give_way_and_do_not_fill_the_log(box, sockets, half):
    few_files = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", sys.executable, "-m", "moorage"]
    with Served(box, "--no-reconcile", program=few_files) as served:
        for _ in range(400):
            connect(served, sockets).sendall(half)
        assert status(ask(served, sockets, "admin", "GET /v1/whoami"), 5) == 200
        sockets.close()
        served.stop()
        assert len(served.log().splitlines()) < 120
        assert not served.events("library")


def test_one_token_does_not_get_all_connections(box, sockets):
    few_files = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh", sys.executable, "-m", "moorage"]
    with Served(box, "--no-reconcile", program=few_files) as served:
        served.token("reader")
        poll = f"GET /v1/pulse?since={served.ok('GET', '/v1/pulse')['cursor']}&timeout=60"
        polls = [ask(served, sockets, "reader", poll) for _ in range(33)]
        assert list(map(status, answered(polls, 10))) == [429]


def test_a_translator_that_loops_stops_neither_answers_nor_the_end(box, sockets):
    mark = box.path / "looping"
    loop = f"""
    def translate(self, inputs):
        while inputs.own["loop"]:
            open({str(mark)!r}, "w").close()
        return {{}}
"""
    site = "components: {app: {settings: {loop: {default: false}, port: {default: 1}}, translators: {v: 'v.py:Vars'}}}"
    box.write(site).write(TRANSLATOR + loop, "v.py").commit()
    with Served(box, "--no-reconcile") as served:
        looping = ask(served, sockets, "operator", "POST /v1/values", {"set": {"app.loop": True}})
        until(mark.exists)
        assert status(ask(served, sockets, "admin", "POST /v1/values", {"set": {"app.port": 2}})) == 200
        served.process.terminate()
        assert served.process.wait(40) == 0
        assert status(looping) == 422
    mark.unlink()
    time.sleep(0.5)
    assert not mark.exists()
