"""The library's PostgreSQL, MariaDB and RabbitMQ, each on one host of Debian 12, 13 and 14 at once."""

import json
from contextlib import contextmanager

import pytest

from tests.slow.library_data.clients import ADDRESSES, Mariadb, Postgresql, Rabbitmq, listeners, logs

HOSTS = ("h1", "h2", "h3")
AWKWARD = 'it\'s "a" \\ ; -- $(word) %s'
SITE = """
include: [{hosts}]
components:
  h1: {{use: "moorage:{kind.name}", placement: {{hosts: [h1]}}}}
  h2: {{use: "moorage:{kind.name}", placement: {{hosts: [h2]}}}}
  h3: {{use: "moorage:{kind.name}", placement: {{hosts: [h3]}}}}
  tools: {{placement: {{label: lab}}, tasks: [{{name: amqp, package: {{names: [amqp-tools]}}}}]}}
"""
VALUES = """
  - link: {{{host}.listen: "{{{{ host.address }}}}"}}
    set:
      {host}.{kind.stores}: {{shop: {{}}, shop_2: {{owner: shop}}, shopx2: {{}}}}
      {host}.users: {{shop: {{}}, idle: {{}}, reader: {{grants: {{shop: {kind.read_only}}}}}}}
      {host}.passwords: {{reader: {awkward}}}
      {host}.options: {kind.options}
"""


@pytest.fixture(scope="module")
def hosts(lab):
    lab.fresh(system="bookworm,trixie,forky", ceph=False)


@contextmanager
def edited(box, *replacements):
    before = text = box.read("values.yaml")
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    box.write(text, "values.yaml")
    try:
        yield
    finally:
        box.write(before, "values.yaml")


def misspelt_option(box, client):
    with edited(box, ("heartbeat", "heartbaet")):
        failed = [json.dumps(step) for step in box.apply()["steps"] if step["state"] == "failed"]
    assert ["heartbaet" in step for step in failed] == [True] * 3, failed
    assert box.converge() == [] and all(client(host, "shop").logs_in() for host in HOSTS)


def other_owners(box, client, kind):
    def assert_reads(user):
        for each in (client(host, user) for host in HOSTS):
            assert each.sql("SELECT word FROM seen") == "ahoy\n", each.error

    grants = [f"{host}.accounts" for host in HOSTS]
    for owner in (client(host, "shop") for host in HOSTS):
        made = owner.sql("CREATE TABLE counted (n SERIAL); CREATE VIEW seen AS SELECT word FROM words")
        assert made is not None, owner.error
    with edited(box, ("databases: {shop: {}", "databases: {shop: {owner: idle}")):
        if kind is Mariadb:
            assert "shop.seen runs with the rights of shop" in json.dumps(box.apply())
        else:
            box.converge(allow_destroy=grants)
            assert_reads("idle")
            assert client("h1", "shop").logs_in("shop_2") and not client("h1", "shop").logs_in()
    box.converge(allow_destroy=True)
    former = client("h1", "shop")
    with edited(box, ("users: {shop: {}, ", "users: {"), ("{owner: shop}", "{}")):
        box.converge(allow_destroy=grants)
        assert_reads("reader")
        assert not former.logs_in()
    box.converge(allow_destroy=True)
    assert_reads("shop")
    assert all(client(host, "shop").sql("INSERT INTO counted VALUES (DEFAULT)") is not None for host in HOSTS)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("kind", [Mariadb, Postgresql, Rabbitmq])
def test_from_blank_hosts_to_taking_it_out(lab, hosts, box, subtests, kind):
    def client(host, user):
        """On the same system as the server, and so with a client of its version."""
        return kind(lab, host, host, user, box.get(f"{host}.passwords", reveal=True)[user])

    def on_all(*tasks):
        return [f"{host}.{task}" for host in HOSTS for task in tasks]

    box.write(SITE.format(hosts=lab.hosts_file, kind=kind))
    values = (VALUES.format(host=host, kind=kind, awkward=json.dumps(AWKWARD)) for host in HOSTS)
    box.write("values:" + "".join(values), "values.yaml")
    box.converge()
    owners = {host: client(host, "shop") for host in HOSTS}
    for host, owner in owners.items():
        with subtests.test("its users have what they were granted, and no more", host=host):
            owner.prepare()
            assert owner.add("ahoy"), owner.error
            reader = client(host, "reader")
            assert reader.words() == {"ahoy"}, reader.error
            assert not reader.add("more")
            assert owner.logs_in("shop_2"), owner.error
            assert not owner.logs_in("shopx2") and not reader.logs_in("shop_2")
        with subtests.test("it is configured, and closed to others", host=host):
            assert owner.has_the_options()
            assert not any(kind(lab, host, host, *login).logs_in() for login in kind.default_logins)
            open_ports = {each for each in listeners(lab, host, kind.processes) if each[0] != "127.0.0.1"}
            assert open_ports == {(ADDRESSES[host], port) for port in kind.ports}
    assert kind(lab, "h3", "h2", "shop", owners["h2"].password).logs_in()
    assert box.converge() == []

    for host in HOSTS:
        lab.ssh(host, kind.drop)
        box.rotate(f"{host}.passwords.shop")
    plan = json.dumps(box.plan())
    assert "+ user idle" in plan and "shop_2" in plan and "~ password of shop" in plan
    assert sorted(box.converge()) == on_all("accounts")
    for host in HOSTS:
        renewed = client(host, "shop")
        assert renewed.logs_in("shop_2") and not owners[host].logs_in()
        seen = plan + logs(lab, host)
        assert [each for each in (owners[host].password, renewed.password, AWKWARD) if each in seen] == []

    if kind is Rabbitmq:
        with subtests.test("a misspelt option is named, and stops nothing"):
            misspelt_option(box, client)
    else:
        with subtests.test("the data follows its owner"):
            other_owners(box, client, kind)

    readers = [client(host, "reader") for host in HOSTS]
    lines = box.read("values.yaml").splitlines(keepends=True)
    taken_out = (f".{kind.stores}:", ".users:", ".passwords:")
    box.write("".join(line for line in lines if not any(key in line for key in taken_out)), "values.yaml")
    assert {step["destroys"] for step in box.apply()["steps"]} == set(on_all("accounts"))
    assert all(reader.logs_in() for reader in readers)
    box.converge(allow_destroy=on_all("accounts"))
    assert not any(reader.logs_in() for reader in readers)

    box.destroy()
    for host in HOSTS:
        assert not {port for _, port in listeners(lab, host, kind.processes)} & kind.ports
        lab.ssh(host, kind.start, timeout=120)
    for host in HOSTS:
        assert lab.ssh(host, kind.look).stdout.split() == ["ahoy"]
        lab.ssh(host, f"systemctl stop '{kind.unit}'")
