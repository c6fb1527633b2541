"""The console's cookie, its protection against other sites, and its files."""

import re
import time
from pathlib import Path

import pytest

import moorage.server
from tests.server.support import Served
from tests.support import until

OWN = {"Moorage-Console": "1", "Sec-Fetch-Site": "same-origin"}


@pytest.fixture
def served(box):
    box.write("components: {app: {}}").commit()
    with Served(box, "--no-reconcile") as served:
        yield served


def log_in(served, token, headers=OWN):
    return served.call("POST", "/v1/session", None, json={"token": token}, headers=headers)


def cookie_of(served, token):
    return {"Cookie": log_in(served, token).headers["set-cookie"].partition(";")[0]}


def status(served, headers, method="GET", path="/v1/whoami"):
    return served.call(method, path, None, headers=headers).status


def test_a_cookie_stands_for_its_token_on_every_server_until_one_of_them_ends(served, box):
    made = box.create_token("reader")
    first, second = (cookie_of(served, made["token"]) for _ in range(2))
    value = first["Cookie"].partition("=")[2]
    assert value.encode() not in box.stored_bytes()
    assert status(served, {"Authorization": f"Bearer {value}"}) == 401
    assert status(served, first | OWN, "POST", "/v1/reconciler/pause") == 403

    with Served(box, "--no-reconcile") as other:
        assert other.ok("GET", "/v1/whoami", None, headers=first)["id"] == made["id"]
        assert status(other, first | OWN, "DELETE", "/v1/session") == 204
    assert (status(served, first), status(served, second)) == (401, 200)
    box.revoke_token(made["id"])
    assert status(served, second) == 401

    brief = cookie_of(served, box.create_token("reader", lifetime=5)["token"])
    until(lambda: status(served, brief) == 401 or time.sleep(0.3))

    cookies = [cookie_of(served, served.token("reader")) for _ in range(21)]
    assert [status(served, each) for each in cookies] == [401] + [200] * 20
    assert value not in served.log()


def test_only_the_consoles_own_pages_write_with_the_cookie(served):
    cookie, mark = cookie_of(served, served.token("operator")), {"Moorage-Console": "1"}
    cases = [
        (OWN, True),
        (mark | {"Origin": served.url}, True),
        ({}, False),
        ({"Sec-Fetch-Site": "same-origin"}, False),
        (mark | {"Sec-Fetch-Site": "same-site"}, False),
        (mark | {"Origin": "http://127.0.0.1:1"}, False),
        (mark | {"Origin": "null"}, False),
    ]
    for headers, own in cases:
        assert status(served, cookie | headers, "POST", "/v1/reconciler/resume") == (200 if own else 403), headers
        assert log_in(served, served.token("operator"), headers).status == (204 if own else 403), headers

    assert log_in(served, served.token("owner:app")).status == 403
    behind_tls = log_in(served, served.token("reader"), OWN | {"Origin": "https://moorage.example"})
    assert "Secure" in behind_tls.headers["set-cookie"]


def test_a_stranger_gets_the_login_page_alone_and_every_file_has_the_policy(served):
    cookie, folder = cookie_of(served, served.token("reader")), Path(moorage.server.__file__).parent / "console/static"
    assert "Log in to Moorage" in served.call("GET", "/", None).body
    assert "main.js" in served.call("GET", "/", None, headers=cookie).body
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) > 20
    for file in files:
        path = f"/console/{file.relative_to(folder)}"
        assert status(served, {}, path=path) == (200 if file.parent.name == "entry" else 401)
        answer = served.call("GET", path, None, headers=cookie)
        assert answer.body == file.read_text()
        assert answer.headers["content-security-policy"].startswith("default-src 'self'; ")
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", answer.body)
        assert status(served, cookie | {"If-None-Match": answer.headers["etag"]}, path=path) == 304
    assert status(served, cookie, path="/console/../pages.py") == 404
