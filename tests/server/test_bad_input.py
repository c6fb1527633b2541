"""What is malformed gets a 4xx that names the cause."""

import socket

import pytest

from moorage import InputError
from moorage.client import RemoteSite, Unreachable
from tests.lab.stores import certificates
from tests.server.support import Served
from tests.support import free_port

VALUES = "/v1/values"


@pytest.mark.parametrize(
    ("method", "path", "data", "status", "words"),
    [
        ("POST", VALUES, b"{", 400, "not valid JSON"),
        ("POST", VALUES, b'{"set": {"db.port": "\xff"}}', 400, "UTF-8"),
        ("POST", VALUES, b'{"set": {"app.motto": "\\ud800"}}', 400, "not valid JSON"),
        ("POST", VALUES, b'{"set": {"db.port": NaN}}', 400, "not valid JSON"),
        ("POST", VALUES, b'{"set": {"db.port": 1e999}}', 400, "out of range"),
        ("POST", VALUES, b"[" * 500_000, 400, "nested"),
        ("POST", VALUES, b'{"set": {"a.b": ' + b"[" * 100 + b"]" * 100 + b"}}", 400, "nested"),
        ("POST", VALUES, b'{"sett": {}}', 400, "sett"),
        ("POST", VALUES, b'{"set": {"db.port": 1}, "host": 7}', 400, "$.host"),
        ("POST", VALUES, b"[]", 400, "object"),
        ("POST", VALUES, b"{}", 422, "nothing to set"),
        ("POST", VALUES, b'{"set": {"app.workers": 1' + b"0" * 30 + b"}}", 422, "64 bits"),
        ("POST", VALUES, b'{"set": {"db.port": 1}, "unset": ["db.port"]}', 422, "twice"),
        ("POST", "/v1/runs", b'{"kind": "plan", "expect": "x"}', 422, "takes no 'expect'"),
        ("POST", "/v1/runs", b'{"kind": "apply", "parallel": 0}', 400, "parallel"),
        ("POST", "/v1/files/check", b'{"files": {"directory": "s", "contents": {"/tmp/x": ""}}}', 422, "outside"),
        ("POST", "/v1/files/check", b'{"files": {"directory": "..", "contents": {}}}', 422, "no name"),
        ("POST", "/v1/files/check", b'{"files": {"directory": "s", "contents": {"a\\u0000": ""}}}', 422, "unpack"),
        ("POST", "/v1/tokens", b'{"role": "root"}', 422, "no role"),
        ("POST", "/v1/orchestrator/remove_osds", b'{"osd_ids": 3}', 400, "osd_ids"),
        ("POST", "/v1/revisions/x/revert", None, 400, "number"),
        ("GET", "/v1/hosts?limit=0", None, 400, "limit"),
        ("GET", "/v1/hosts?q=a&q=b", None, 400, "twice"),
        ("GET", "/v1/hosts?q=%ff", None, 400, "UTF-8"),
        ("GET", "/v1/pulse?timeout=nan", None, 400, "timeout"),
        ("GET", "/v1/hosts/%00%ff/views", None, 404, "no host"),
        ("GET", "/v1/nothing", None, 404, "no such route"),
        ("PUT", "/v1/hosts", None, 405, "GET"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request(served, method, path, data, status, words):
    found = served.call(method, path, data=data)
    assert (found.status, found.headers["content-type"]) == (status, "application/problem+json")
    assert words in found.body["detail"]


def test_a_body_that_is_too_large_or_no_json(served):
    assert served.call("POST", VALUES, headers={"Content-Length": str(1 << 30)}).status == 413
    assert served.call("POST", "/v1/runs", "reader", headers={"Content-Length": str(2 << 20)}).status == 413
    assert served.call("POST", VALUES, data=iter([b" " * (1 << 20), b"  "])).status == 413
    assert served.call("POST", VALUES, data=b"a=b", headers={"Content-Type": "text/plain"}).status == 415


def test_lists_are_paged_and_searched(api):
    assert api.ok("GET", "/v1/hosts?limit=1").items() >= {"total": 2, "next": 1}.items()
    for query, expected in (("offset=1", "web2"), ("q=EU", "web1"), ("label=eu", "web1")):
        assert [host["name"] for host in api.ok("GET", f"/v1/hosts?{query}")["items"]] == [expected]
    found = api.ok("POST", f"{VALUES}?limit=1&offset=2", json={"set": {"db.port": 1}, "dry_run": True})
    assert ([it["host"] for it in found["changes"]], found["total"], found["hosts"]) == (["web2"], 3, 2)


def test_metrics_count_by_route(served):
    served.call("GET", "/v1/hosts/whatever/views")
    text = served.ok("GET", "/metrics", "reader")
    assert 'moorage_http_requests_total{method="GET",route="/v1/hosts/{host}/views",status="404"}' in text
    assert "\nmoorage_reconciler_active 0.0\n" in text


def test_it_listens_beyond_loopback_only_with_tls(box, tmp_path):
    assert "--insecure" in box.run("serve", "--listen", "0.0.0.0:0", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in box.run("serve", "--listen", f"127.0.0.1:{taken.getsockname()[1]}", status=1).stderr
    issued = certificates.issue(tmp_path / "certificates")
    with Served(box, "--tls-cert", issued / "server.crt", "--tls-key", issued / "server.key") as served:
        with pytest.raises(Unreachable, match="MOORAGE_CA_FILE"):
            served.client().history()
        assert served.client(ca=str(issued / "ca.crt")).history() == []


def test_a_client_says_what_is_wrong():
    with pytest.raises(Unreachable, match="check that `moorage serve` runs"):
        RemoteSite(f"http://127.0.0.1:{free_port()}", "token").history()
    for url in ("127.0.0.1:1", "http://me:hunter2@127.0.0.1:1", "http://127.0.0.1:x", "http://"):
        with pytest.raises(InputError, match="URL is not valid"):
            RemoteSite(url, "token")
