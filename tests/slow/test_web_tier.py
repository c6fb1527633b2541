"""The site of docs/howto/web-tier.md, applied as it is written, with the lab's three hosts in place of its eight."""

import pytest
import yaml

from tests.ceph.live import SMALL, LiveSite, outcomes
from tests.certificates import public_part
from tests.manual.pages import ROOT, blocks
from tests.slow.test_library_web import VIRTUAL, body

LABELS = {"h1": ["front", "db"], "h2": ["front", "web"], "h3": ["web"]}


@pytest.fixture
def site(lab, tmp_path):
    lab.fresh()
    site = LiveSite(lab, tmp_path, timeout=1200)
    for block in blocks(ROOT / "docs/howto/web-tier.md"):
        if block.file:
            site.write(block.file, block.text)
    hosts = {name: {"address": f"10.213.0.1{name[1]}", "labels": [*more, "storage"]} for name, more in LABELS.items()}
    defaults = {"sudo": True, "ssh": {"user": "ops", "config": str(lab.ssh_config)}}
    site.write("site.yaml", yaml.safe_dump({"host_defaults": defaults, "hosts": hosts}))
    site.edit("\nceph:\n", f"\nceph:\n  config: {SMALL}\n", "ceph.yaml")
    site.edit("192.0.2.100", VIRTUAL, "front.yaml")
    yield site
    units = "-u haproxy -u keepalived -u nginx -u 'moorage-*' -u 'postgresql*'"
    for host in LABELS:
        print(lab.ssh(host, f"journalctl --no-pager {units} | grep -v 'GET / ' | tail -40", check=False).stdout)


def test_the_web_tier(site, lab):
    site.apply()
    check_the_front_serves_from_both_hosts_what_one_wrote_to_ceph(site, lab)
    check_a_rotated_password_reaches_the_database_and_the_application(site, lab)


def check_the_front_serves_from_both_hosts_what_one_wrote_to_ceph(site, lab):
    lab.ssh("h2", "echo harbour > /srv/shop/uploads/word")
    assert lab.ssh("h3", "cat /srv/shop/uploads/word").stdout == "harbour\n"
    ca = public_part(site.run("get", "pki.authority", "--reveal"))
    for path in ("/files/word", "/uploads/word"):
        assert [body(VIRTUAL, 443, path, ca) for _ in range(2)] == ["harbour\n"] * 2
    assert outcomes(site.apply(), "changed") == {}


def check_a_rotated_password_reaches_the_database_and_the_application(site, lab):
    def logs_in(dsn):
        return lab.ssh("h2", f"psql -Atc 'select 1' {dsn}", check=False).stdout == "1\n"

    lab.ssh("h2", "apt-get update", timeout=120)
    lab.ssh("h2", "apt-get install --yes --no-install-recommends '^postgresql-client-[0-9]+$'", timeout=300)
    old = site.run("get", "app.dsn", "--host", "h2", "--reveal")
    assert logs_in(old)
    site.run("rotate", "db.passwords.shop")
    assert outcomes(site.apply(), "changed").keys() == {("h1", "accounts"), ("h2", "serve"), ("h3", "serve")}
    assert logs_in(site.run("get", "app.dsn", "--host", "h2", "--reveal")) and not logs_in(old)
