"""A fault in the use of the library names a line of the site, and a cure that its user can follow."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.files.test_library_data import HOSTS, site

PAGE = Path(__file__).parents[2] / "docs/howto/web-tier.md"
SERVICES = "it.services: {web: {port: 80, servers: [x]}}"


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("memcached", "it.port: 0", "minimum of 1; correct the value$"),
        ("memcached", "it.largest_item_megabytes: 64", "raise 'megabytes' to 128"),
        ("haproxy", f"{SERVICES}, it.server_names: ['https://shop.example']", "give a bare name"),
        ("postgresql", "it.users: {shop: {}}, it.passwords: {shop: pässword}", "at 'shop', <secret> .*printable ASCII"),
        ("postgresql", "it.options: {port: 5433}", "use its 'listen', 'port'"),
        ("mariadb", "it.options: {datadir: /srv}", "mount that on /var/lib/mysql"),
        ("postgresql", "it.users: {postgres: {}}", "keeps that name for itself"),
        ("prometheus", "it.options: {rule_files: []}", "the setting of the same name"),
        ("postgresql", "it.users: {shop: {grnats: {}}}", "at 'shop', there is no key 'grnats'.*did you mean 'grants'"),
        ("postgresql", "it.passwords.shop: x", "give it.passwords the value '{shop: VALUE}', which keeps"),
        *(
            (name, "it.listen: '192.0.2.1:5432'", "the port in 'port'")
            for name in ("postgresql", "mariadb", "rabbitmq", "memcached", "prometheus", "alertmanager")
        ),
    ],
)
def test_a_value_is_refused_at_its_line_with_a_cure(box, name, values, said):
    [fault] = site(box, name, values).faults("commit")
    assert fault.startswith("site.yaml:5: ")
    assert re.search(said, fault)
    assert "pässword" not in fault


def test_the_keys_of_another_secret_are_not_shown(box):
    setting = "{secret: true, additionalProperties: {minLength: 9}, default: {hidden: short}}"
    [fault] = box.write(f"components: {{it: {{settings: {{tokens: {setting}}}}}}}").faults()
    assert "<secret> is shorter than 9 characters" in fault
    assert "hidden" not in fault


def test_a_fault_inside_the_library_names_the_line_that_uses_it(box):
    [fault] = site(box, "haproxy", "it.connections: 9").faults()
    assert fault.startswith("site.yaml:3: it.services: it has no value (in .moorage/library/haproxy/main.yaml:")
    box.write("components: {pki: {settings: {ca: {generate: authority}}}}", "pki.yaml")
    box.write("values: [link: {it.authority: '{{ pki.ca }}'}]", "tls.yaml")
    [fault] = site(box, "haproxy", f"{SERVICES}, it.server_names: ['shop:443']").faults("commit")
    assert fault.startswith("site.yaml:3: ")
    assert "(in .moorage/library/haproxy/main.yaml:" in fault


def test_two_of_a_kind_on_one_host_are_named_by_their_lines(box):
    used = "{use: 'moorage:memcached', placement: {hosts: [a]}}"
    faults = box.write(f"{HOSTS}components:\n  one: {used}\n  two: {used}\n").faults()
    assert all(re.match(r"site.yaml:4: .* at site.yaml:3 .*different hosts", fault) for fault in faults)


def test_a_bare_name_of_the_library_gets_its_prefix(box):
    [fault] = box.write("components: {db: {use: postgresql}}").faults()
    assert fault.endswith('write use: "moorage:postgresql"')


@pytest.mark.parametrize("use", ["moorage:postgresql", "parts/db.yaml"])
def test_tasks_beside_use_never_replace_those_of_the_library(box, use):
    box.write("use: 'moorage:postgresql'", "parts/db.yaml")
    tasks = "tasks: [{name: extra, file: {path: /etc/x, content: x}}]"
    [fault] = box.write(
        f"{HOSTS}components:\n  db:\n    use: '{use}'\n    placement: {{count: 1}}\n    {tasks}"
    ).faults()
    assert fault.startswith("site.yaml:6: these tasks would replace all that db has from")
    assert fault.endswith("after: [db]")


def test_the_web_tier_escapes_the_password_in_its_dsn(box):
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        box.write(text, name)
    box.write("values: [set: {db.passwords: {shop: 'a@b/c#d ?%'}}]", "password.yaml").commit()
    dsn = urlsplit(box.run("get", "app.dsn", "--host", "web1", "--reveal").stdout.strip())
    assert (unquote(dsn.password), dsn.hostname, dsn.path) == ("a@b/c#d ?%", "192.0.2.21", "/shop")
