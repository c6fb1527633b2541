"""Real `puppet apply`, with Moorage's Hiera backend."""

import codecs

import pytest

from tests.lab.apt import install
from tests.lab.stores.certificates import issue
from tests.readers.puppet import Environment, expected
from tests.readers.support import BIN, SOURCES, committed, source, with_rivals
from tests.support import free_port


@pytest.fixture(scope="module", autouse=True)
def installed():
    install("puppet-agent")


@pytest.fixture
def puppet(tmp_path):
    return Environment(tmp_path)


@pytest.mark.parametrize("kind", SOURCES)
def test_puppet_reads_a_value_and_then_its_change(box, tmp_path, puppet, kind):
    with source(kind, committed(box), tmp_path) as found:
        printed = puppet.use(found.options).apply()
        assert (puppet.seen(), "s3cr" in printed, "Sensitive [value redacted]" in printed) == (expected(4), False, True)
        found.change({"my-app.workers": 16})
        puppet.apply()
        assert puppet.seen() == expected(16)


def test_one_request_over_tls_with_the_hosts_own_token(box, tmp_path, puppet):
    issued = issue(tmp_path / "issued")
    tls = ("--tls-cert", str(issued / "server.crt"), "--tls-key", str(issued / "server.key"))
    with source("server", committed(box), tmp_path, *tls) as found:
        found.use_role("host:web1")
        token = tmp_path / "token"
        token.write_bytes(codecs.BOM_UTF16_LE + token.read_text().replace("\n", "\r\n").encode("utf-16-le"))
        assert "certificate verify failed" in puppet.use(found.options).apply(status=1)
        puppet.use(found.options, ca_file=str(issued / "ca.crt")).apply()
        assert (puppet.seen(), found.requests()) == (expected(4), 1)
        assert "answers 403" in puppet.apply(host="web2", status=1)


def test_a_default_never_stands_in_for_what_cannot_be_read(box, tmp_path, puppet):
    (tmp_path / "token").write_text("token")
    with source("export", committed(box), tmp_path) as found:
        (tmp_path / "cut.json").write_bytes((tmp_path / "export.json").read_bytes()[:-9])
        puppet.manifest("notice(lookup('late::id', undef, undef, 'a default'))")
        for options, words in [
            (found.options, "late.id is pending"),
            (found.options | {"host": "web9"}, "the site has no host 'web9'"),
            ({"server": f"http://127.0.0.1:{free_port()}", "token_file": str(tmp_path / "token")}, "does not answer"),
            ({"export": str(tmp_path / "none.json")}, "cannot read"),
            ({"export": str(tmp_path / "cut.json")}, "no whole JSON document"),
            ({"site": str(box.path), "command": str(BIN / "moorage"), "reveal": False}, "my-app.hiera is secret"),
        ]:
            printed = puppet.use(options).apply(status=1)
            assert (words in printed, "s3cr" in printed) == (True, False), printed


def test_an_export_gives_no_secret_that_was_not_asked_for(box, tmp_path, puppet):
    with source("export", committed(box), tmp_path) as found:
        puppet.manifest("notice(lookup('my_app::workers'))\nnotice(lookup('my_app::password'))")
        printed = puppet.use(found.options, reveal=False, sensitive=False).apply(status=1)
    assert ("]): 4" in printed, "my_app::password is secret" in printed, "s3cr" in printed) == (True, True, False)


def test_two_components_that_disagree_on_a_key_give_no_value(box, tmp_path, puppet):
    with source("export", with_rivals(box), tmp_path) as found:
        puppet.manifest("notice(lookup('profile::mode'))\nnotice(lookup('profile::threads'))")
        printed = puppet.use(found.options).apply(status=1)
    assert "]): same" in printed and "one.hiera and two.hiera disagree on profile::threads" in printed


def test_site_wide_views_and_hosts_that_the_site_lacks(box, tmp_path, puppet):
    with source("export", committed(box), tmp_path) as found:
        puppet.manifest(
            "notice([lookup('db::port'), lookup('db::password') =~ String, lookup('my_app::mode', undef, undef, 7)])"
        )
        printed = puppet.use(found.options, site_wide=True, optional=True, sensitive=False).apply(host="stranger")
    assert "[5432, true, 7]" in printed
