"""A client that runs for weeks, against a fake that can be slow, silent, rude or large."""

import logging
import math
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.cloudlab.fakes import FakeCloud, Response, refuse, server
from moorage import InputError
from moorage.cloud import LoginFailed, NotOffered, TimedOut, Unavailable
from moorage.cloud import connect as connect_to


def in_threads(work, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_nothing_is_sent_until_needed_and_threads_share_one_login(fake, connect):
    cloud = connect()
    assert fake.requests == []
    assert in_threads(lambda _: cloud.flavors.list(), 16) == [[]] * 16
    assert (len(fake.tokens), len(fake.seen("GET", r"/v2\.1/$"))) == (1, 1)


def test_o13_one_new_login_when_the_token_is_revoked(fake, connect):
    cloud = connect()
    cloud.flavors.list()
    fake.tokens[0] = "revoked"
    in_threads(lambda _: cloud.flavors.list(), 8)
    assert len(fake.tokens) == 2
    fake.inject("GET", "/flavors", refuse(401), math.inf)
    with pytest.raises(LoginFailed):
        cloud.flavors.list()
    assert len(fake.tokens) == 3


def test_the_new_login_waits_out_the_second_of_the_revocation(fake, connect, monkeypatch):
    (cloud := connect()).flavors.list()
    fake.tokens[0], pauses = "revoked", []
    monkeypatch.setattr(time, "sleep", lambda seconds: pauses.append((seconds, len(fake.tokens))))
    cloud.flavors.list()
    assert (1, 1) in pauses and len(fake.tokens) == 2


def test_a_token_near_its_end_is_replaced_before_it_is_refused(fake, connect):
    fake.token_life, cloud = 5, connect()
    cloud.flavors.list()
    fake.token_life, before = 3600, len(fake.tokens)
    cloud.flavors.list()
    assert len(fake.tokens) == before + 1 and fake.requests[-1].headers["x-auth-token"] == fake.tokens[-1]


def test_o15_a_silent_cloud_times_out_and_holds_up_no_other(fake, connect):
    assert {each.key: each.value for each in connect().settings()}["api_timeout"] == "60"
    fake.inject("GET", "/servers", fake.hang, math.inf)
    cloud = connect(api_timeout=0.5)
    with ThreadPoolExecutor(1) as pool, FakeCloud() as other:
        stuck = pool.submit(cloud.servers.list)
        assert connect_to(auth=other.auth).servers.list() == cloud.flavors.list() == []
        with pytest.raises(Unavailable, match="no reply in time"):
            stuck.result()


def test_retry_after_is_heeded(fake, connect):
    times = []
    fake.inject("GET", "/flavors", refuse(429, retry_after="1"))
    connect(on_request=lambda each: times.append(time.monotonic())).flavors.list()
    assert times[-1] - times[-2] >= 1


def test_a_retry_after_beyond_the_deadline_is_not_slept_through(fake, connect):
    fake.inject("GET", "/flavors", refuse(429, "slow down", retry_after="900"))
    cloud = connect()
    with pytest.raises(Unavailable, match="slow down"):
        cloud.flavors.list()
    with pytest.raises(TimedOut, match="the rate limit of compute"):
        cloud.flavors.list()
    assert len(fake.seen("GET", "/flavors")) == 1 and cloud.networks.list() == []


def test_rate_and_concurrency_are_limited_for_each_service(fake, connect):
    inside, most, lock = [], [], threading.Lock()

    def count(request, forward):
        with lock:
            inside.append(request)
            most.append(len(inside))
        time.sleep(0.05)
        with lock:
            inside.pop()
        return forward(request)

    fake.inject("GET", "/networks", count, math.inf)
    cloud = connect(concurrency={"network": 2}, rate_limit={"compute": 20})
    in_threads(lambda _: cloud.networks.list(), 10)
    assert max(most) <= 2
    started = time.monotonic()
    in_threads(lambda _: cloud.flavors.list(), 10)
    assert time.monotonic() - started >= 0.45


def test_o19_a_cached_list_expires_and_our_own_write_drops_it(fake, connect):
    lasting, brief = (connect(cache={"expiration": {"server": age}}) for age in (-1, 0.2))
    assert lasting.servers.list() == brief.servers.list() == []
    fake.lists["servers"] = [server(1)]
    time.sleep(0.25)
    assert (len(lasting.servers.list()), len(brief.servers.list())) == (0, 1)
    lasting.forget()
    assert len(lasting.servers.list()) == 1
    fake.inject("DELETE", "/servers/", lambda request, forward: (fake.lists["servers"].clear(), Response(204))[1])
    lasting.servers.delete("s1")
    assert lasting.servers.list() == []


def test_waiters_share_one_poll(fake, connect):
    fake.lists["servers"] = [server(n, status="BUILD", addresses={}) for n in range(40)]
    waiting, cloud = set(), connect(on_progress=lambda progress: waiting.add(progress.what))

    def finish(request, forward):
        if len(waiting) == 40 and len(fake.seen("GET", "/servers/detail")) >= 3:
            fake.lists["servers"] = [server(n, addresses={}) for n in range(40)]
        return forward(request)

    fake.inject("GET", "/servers/detail", finish, math.inf)
    done = in_threads(lambda n: cloud.servers.wait(server(n)["id"]), 40)
    assert {each.status for each in done} == {"ACTIVE"}
    # Each waiter reads its server once before and once after.
    assert len(fake.seen("GET", "/servers/")) < 80 + 40


def test_a_wait_has_a_deadline_and_survives_an_outage(fake, connect):
    fake.lists["servers"] = [server(1, status="BUILD")]
    with pytest.raises(
        TimedOut, match=r"gave up after 1 s, waiting for server 's1' to be ready \(it is BUILD\)"
    ) as error:
        connect().servers.wait("s1", timeout=1)
    assert error.value.exit_status == 3
    fake.inject("GET", "/servers/0", refuse(503), 3)
    fake.inject("GET", "/servers/0", lambda request, forward: Response(200, {"server": server(1)}), math.inf)
    assert connect(status_code_retries=0).servers.wait("s1").status == "ACTIVE"


def test_two_hundred_servers_cost_three_requests_and_neutron_is_believed(fake, connect):
    stale = {"addr": "203.0.113.99", "version": 4, "OS-EXT-IPS:type": "floating"}
    fake.lists["servers"] = servers = [server(n) for n in range(200)]
    servers[0]["addresses"]["private"].append(stale)
    attached = {"floating_ip_address": "203.0.113.5", "fixed_ip_address": "10.0.0.200", "port_id": "p"}
    fake.lists["floatingips"] = [{"id": "f", "port_details": {"device_id": servers[199]["id"]}, **attached}]
    cloud = connect()
    cloud.flavors.list()
    fake.requests.clear()
    assert [each.public_ip for each in cloud.servers.list()] == [""] * 199 + ["203.0.113.5"]
    assert len(fake.requests) == 3


def test_o12_pages_are_followed_on_our_own_host_and_never_in_a_circle(fake, connect):
    fake.page, fake.lists["servers"] = 2, [server(n) for n in range(5)]
    page = {"servers": fake.lists["servers"][:2]}
    page["servers_links"] = [{"rel": "next", "href": f"http://localhost:1/servers?marker={server(1)['id']}"}]
    fake.inject("GET", "/servers", lambda request, forward: Response(200, page))
    assert len(connect().servers.list()) == 5
    fake.inject("GET", "/servers", lambda request, forward: Response(200, page), math.inf)
    with pytest.raises(Unavailable, match="the same page"):
        connect().servers.list()


@pytest.mark.parametrize(
    "body", [b"<html>hello</html>", b"[]", b"", b'{"servers": [7]}', b'{"servers": [{"name": 1}]}']
)
def test_nonsense_is_our_own_error(fake, connect, body):
    fake.inject("GET", "/servers", lambda request, forward: Response(200, body))
    with pytest.raises(Unavailable):
        connect().servers.list()


def test_a_missing_service_is_named(fake, connect):
    with pytest.raises(NotOffered, match="cloud arguments does not offer the block-storage service"):
        connect().volumes.list()
    with pytest.raises(NotOffered, match="does not offer floating IPs"):
        connect(floating_ip_source="None").floating_ips.list()
    with pytest.raises(NotOffered, match="does not offer routers"):
        connect().routers.list()
    assert not connect(has_compute=False).offers("compute")


@pytest.mark.parametrize(("theirs", "agreed"), [("2.104", "2.79"), ("2.38", "2.38"), ("", None)])
def test_the_microversion_is_agreed(fake, connect, theirs, agreed):
    fake.microversion = theirs
    connect().flavors.list()
    assert fake.requests[-1].headers.get("x-openstack-nova-api-version") == agreed


def test_metrics_and_logs_hold_no_secret(fake, connect, caplog):
    seen = []
    caplog.set_level(logging.DEBUG)
    fake.inject("GET", "/flavors", lambda request, forward: Response(500, {"message": request.headers["x-auth-token"]}))
    with pytest.raises(Unavailable, match="<secret>"):
        connect(on_request=seen.append, status_code_retries=0).flavors.list()
    assert [(each.service, each.method, each.status) for each in seen][-3:] == [
        ("identity", "POST", 201), ("compute", "GET", 200), ("compute", "GET", 500)
    ]  # fmt: skip
    assert caplog.text and not any(secret in caplog.text + repr(seen) for secret in (*fake.tokens, "fake-password"))


def test_the_token_does_not_follow_a_redirect_to_another_host(fake, connect):
    with FakeCloud() as other:
        fake.inject("GET", "/flavors", lambda request, forward: Response(302, b"", {"location": f"{other.url}/x"}))
        other.inject("GET", "/x", lambda request, forward: Response(200, {"flavors": []}))
        assert connect().flavors.list() == [] and "x-auth-token" not in other.requests[0].headers


def test_tls_is_verified(tmp_path):
    made = "req -x509 -newkey ed25519 -nodes -subj /CN=fake -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(["openssl", *made.split()], capture_output=True, check=True, timeout=60)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with FakeCloud(tls=context) as fake:
        assert connect_to(auth=fake.auth, cacert="cert").flavors.list() == []
        with pytest.raises(Unavailable, match="set `cacert`"):
            connect_to(auth=fake.auth, connect_retries=0).flavors.list()
        text = Path("cert").read_text()
        with_key = connect_to(auth=fake.auth, cacert=Path("key").read_text() + text)
        assert with_key.flavors.list() == []
        assert "PRIVATE" not in repr(with_key.settings())
        with pytest.raises(InputError, match="whole certificates in PEM"):
            connect_to(auth=fake.auth, cacert=text[:100])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"flavour": "x"}, "'flavour' cannot be given for a server; did you mean 'flavor'"),
        ({"image": "x"}, "a server needs flavor"),
        ({"flavor": "x"}, "boots from an image or from a volume"),
        ({"flavor": {"memory": 1}}, "the least ram"),
        ({"config_drive": "maybe"}, "give true or false"),
        ({"volumes": [{"size": 0}]}, "a number above zero"),
        ({"networks": [{"uuid": "x"}]}, "mappings with network"),
        ({"metadata": "a=b"}, "give a mapping"),
        ({"metadata": {"moorage_mark": "x"}}, "cannot be a key of a server's metadata"),
        ({"timeout": -1}, "seconds above zero"),
    ],
)
def test_a_plain_mistake_costs_no_request(fake, connect, fields, message):
    with pytest.raises(InputError, match=message):
        connect().servers.create("web", **fields)
    assert fake.requests == []
