"""TLS and credentials."""

import logging
import re
import traceback
from urllib.parse import quote

import pytest

from moorage.store.driver import StoreError
from tests.lab.stores.servers import PASSWORD
from tests.store.support import blobs_of, commit, views_of


def refusal(store):
    with pytest.raises(StoreError, match=r"^cannot use the store .*$") as caught:
        store.root()
    told = "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in told
    assert quote(PASSWORD, safe="") not in told
    return str(caught.value)


def test_many_blobs_pass_through_tls(secure_server, connect):
    driver = connect(secure_server.url()).driver
    blobs = blobs_of(b"%d" % number * (number % 500) for number in range(3000))
    driver.put_blobs(blobs)
    assert driver.get_blobs(blobs) == blobs


def test_the_password_may_be_in_the_url_a_file_or_the_environment(
    secure_server, connect, tmp_path, monkeypatch, caplog, capfd
):
    caplog.set_level(logging.NOTSET)
    (tmp_path / "password").write_text(PASSWORD + "\n")
    commit(connect(secure_server.url("tests/three-ways")), url=1)
    commit(connect(secure_server.url("tests/three-ways", password="", password_file="password")), file=2)
    monkeypatch.setenv("MOORAGE_STORE_PASSWORD", PASSWORD)
    store = connect(secure_server.url("tests/three-ways", password=""))
    assert views_of(store.revision()) == {"url": 1, "file": 2}
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr()) + store.driver.name


def test_a_wrong_password_is_turned_away(secure_server, connect):
    commit(connect(secure_server.url("tests/guarded")), a=1)
    message = refusal(connect(secure_server.url("tests/guarded", password=PASSWORD + "!")))
    assert "authentication failed" in message or "permission denied" in message


def test_without_a_login_nothing_can_be_read(secure_server, connect):
    url = secure_server.url()
    commit(connect(url), a=1)
    message = refusal(connect(re.sub("//.*@", "//", url)))
    assert re.search("no password supplied|write USER@|permission denied", message)


def test_etcd_s_dislike_of_a_common_name_is_explained(running, connect):
    server = running("etcd", True)
    assert "no common name" in refusal(connect(server.url(cert=server.certificates / "named.pem", key=None)))


def test_the_certificate_and_its_key_may_share_a_file(secure_server, connect):
    store = connect(secure_server.url(cert=secure_server.certificates / "client.pem", key=None))
    commit(store, a=1)
    assert store.root().head == 1


@pytest.mark.parametrize("authority", ["stranger.crt", None])
def test_a_server_of_another_authority_is_not_trusted(secure_server, connect, authority):
    url = secure_server.url(ca=authority and secure_server.certificates / authority)
    assert "certificate verify failed" in refusal(connect(url))


def test_a_server_under_another_name_is_not_trusted(secure_server, connect):
    message = refusal(connect(secure_server.url(hosts=f"localhost:{secure_server.port}")))
    assert "not valid for 'localhost'" in message or 'does not match host name "localhost"' in message


@pytest.mark.parametrize("left_out", [["cert", "key"], ["ca", "cert", "key"]])
def test_a_client_without_a_certificate_gets_one_line(secure_server, connect, left_out):
    assert "; check " in refusal(connect(secure_server.url(**dict.fromkeys(left_out))))


def test_tls_never_falls_back_to_plain_text(server, connect):
    assert "; check " in refusal(connect(server.url(tls="on", timeout=3)))
