"""`import hiera`, with the real Puppet and eyaml."""

import json
import random
import shutil
import subprocess

import pytest
import yaml

from tests.importing.support import Import
from tests.lab.apt import install
from tests.manual.pages import ROOT, blocks
from tests.manual.reader import Reader
from tests.readers.support import run

TREE = {
    "hiera.yaml": """
        version: 5
        defaults: {datadir: data, data_hash: yaml_data}
        hierarchy:
          - {name: Forced, path: forced.json, data_hash: json_data}
          - {name: Nodes, path: "nodes/%{trusted.certname}.yaml"}
          - name: Secrets
            paths: ["secrets/%{role}.eyaml"]
            lookup_key: eyaml_lookup_key
            options: {pkcs7_private_key: keys/private_key.pkcs7.pem, pkcs7_public_key: keys/public_key.pkcs7.pem}
          - {name: Both, path: "site/%{::site}/%{role}.yaml"}
          - {name: Role, path: "role/%{role}.yaml"}
          - {name: Site, path: "site/%{facts.site}.yaml"}
          - {name: Team, path: "team/%{team}.yaml"}
          - {name: Common, glob: "common/*.yaml"}
    """,
    "facts/web1.example.json": '{"role": "web", "site": "eu", "os": {"family": "Debian"}}',
    "facts/web2.example.yaml": "role: web\nsite: us\nos: {family: RedHat}\n",
    "facts/cached.yaml": """
        --- !ruby/object:Puppet::Node::Facts
        name: db1.example
        values: {role: db, site: eu, os: {family: Debian}}
        timestamp: 2024-01-01 00:00:00.000000000 +00:00
    """,
    "data/forced.json": '{"forced": true}',
    "data/common/a.yaml": """
        lookup_options:
          classes: {merge: unique}
          "^app::.*_options$": {merge: {strategy: deep}}
          shallow: {merge: hash}
          knocked: {merge: {strategy: deep, knockout_prefix: "--"}}
          api_key: {convert_to: Sensitive}
        classes: [base, ntp]
        app::port: 80
        app::url: "http://%{trusted.certname}:%{lookup('app::port')}/%{literal('%')}{x} {{ y }}"
        app::port_text: "%{lookup('app::port')}"
        app::copy: "%{alias('app::tls_options')}"
        app::first: "%{lookup('app::tls_options.ciphers.0')} %{lookup('forced')}%{lookup('missing')}"
        app::tls_options: {ciphers: [a], inner: {x: 1}}
        repo: "%{facts.os.family}-main"
        shallow: {one: {x: 1}}
        knocked: [a, b]
        api_key: visible-in-git
        by_family: {"%{facts.os.family}": 1}
        dsn: "pg://%{lookup('db::password')}@db"
        dotted.key: 1
        loop: "%{lookup('loop')}"
    """,
    "data/role/web.yaml": """
        classes: nginx
        app::port: 8080
        app::tls_options: {ciphers: [b, a], inner: {y: 2}}
        shallow: {one: {y: 2}}
        knocked: [--a]
    """,
    "data/role/unused.yaml": "app::port: 1\n",
    "data/site/eu.yaml": "app::port: 443\nclasses: [gdpr, base]\nzone: eu\n",
    "data/site/eu/web.yaml": "zone: eu-web\n",
    "data/nodes/web2.example.yaml": "app::port: 1\nforced: false\n",
}
SECRET = "swordfish"


@pytest.fixture(scope="module", autouse=True)
def installed():
    if not (shutil.which("puppet") and shutil.which("eyaml")):
        install("puppet-agent", "hiera-eyaml")


def tree(folder):
    found = Import(folder, TREE)
    run(["eyaml", "createkeys"], cwd=folder)
    words = ["eyaml", "encrypt", "--output", "string", "--string", SECRET]
    token = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True, timeout=60).stdout.strip()
    found.write({"data/secrets/db.eyaml": f"open: plain\ndb::password: {token}\nusers: {{ann: 'pw {token}'}}\n"})
    return found


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return tree(tmp_path_factory.mktemp("shop")).done("hiera", "hiera.yaml", "--facts", "facts")


def test_a_nodes_values(shop):
    options = {"ciphers": ["a", "b"], "inner": {"x": 1, "y": 2}}
    assert shop.values["web1.example"] == {
        "forced": True,
        "classes": ["nginx", "gdpr", "base", "ntp"],
        "app__port": 8080,
        "app__url": "http://web1.example:8080/%{x} {{ y }}",
        "app__port_text": "8080",
        "app__copy": options,
        "app__first": "a true",
        "app__tls_options": options,
        "repo": "Debian-main",
        "fact_os_family": "Debian",
        "shallow": {"one": {"y": 2}},
        "knocked": ["b"],
        "api_key": "visible-in-git",
        "by_family": {"Debian": 1},
        "dsn": "pg://@db",
        "dotted_key": 1,
        "zone": "eu-web",
    }
    assert [shop.values[node]["app__port"] for node in ("web2.example", "db1.example")] == [1, 443]
    assert (shop.result["lost"], shop.result["unresolved"]) == (0, 3)


def test_levels_become_labels_and_merges_and_interpolations_stay_alive(shop):
    files = yaml.safe_load(shop.site.read("hosts.yaml"))
    assert files["hosts"]["web1.example"] == {"labels": ["site/eu/web"]}
    assert files["labels"] == {"site/eu/web": {"implies": ["role/web", "site/eu"]}}
    frozen = {each["name"] for each in shop.result["notes"] if each["kind"] == "frozen"}
    assert frozen == {"shallow", "knocked", "by_family"}
    shop.site.write("values: [{host: web1.example, set: {vars.app__port: 9, vars.classes: [new]}}]", "more.yaml")
    values = shop.render()["web1.example"]
    (shop.site.path / "more.yaml").unlink()
    assert (values["app__port_text"], values["classes"][:2]) == ("9", ["new", "nginx"])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("forced", "data/nodes/web2.example.yaml:2: left out: it never takes effect, since that of data/forced.json:1"),
        ("knocked", "data/role/web.yaml:5: frozen: a site would give another value than Puppet"),
        ("loop", "data/common/a.yaml:21: left out: in a site, links form a cycle"),
        ("%{team}", "hiera.yaml:0: no value: no node's facts have it"),
        ("", "data/role/unused.yaml:0: left out: none of the given nodes reads it"),
    ],
)
def test_what_is_not_carried_is_listed_with_its_place(shop, name, start):
    [line] = shop.notes(name)
    assert line.startswith(start)


def test_eyaml_values_stay_secret(shop):
    db, masked = shop.values["db1.example"], shop.render(reveal=False)["db1.example"]
    assert (db["db__password"], db["users"], db["dsn"]) == (SECRET, {"ann": f"pw {SECRET}"}, f"pg://{SECRET}@db")
    assert SECRET not in shop.written() + shop.printed + str(masked)
    assert (masked["open"], masked["api_key"]) == ("plain", "<secret>")


def test_without_the_private_key_the_encrypted_values_are_listed(tmp_path):
    found = tree(tmp_path)
    (tmp_path / "keys/private_key.pkcs7.pem").unlink()
    found.done("hiera", "hiera.yaml", "--facts", "facts")
    assert found.notes("db::password")[0].startswith("data/secrets/db.eyaml:2: left out: it is encrypted")
    assert found.notes("dsn")[0].startswith("data/common/a.yaml:19: ")
    assert found.values["db1.example"]["open"] == "plain"


def test_the_manuals_page_does_what_it_shows(tmp_path):
    Reader(tmp_path).follow(blocks(ROOT / "docs/howto/migrating.md"), having="Puppet")


def test_a_random_tree_has_the_values_that_puppet_lookup_gives(tmp_path):
    """One node is asked for by `puppet apply`, which shares no code with the import's reader."""
    chance, levels = random.Random(1), ["%{a}/%{b}", "b/%{b}", "%{c}/%{a}", "a/%{a}", "c/%{c}", "common"]
    config = {"version": 5, "hierarchy": [{"name": "all", "paths": [f"{level}.yaml" for level in levels]}]}
    nodes = {f"n{number}": {name: f"{name}{chance.randrange(3)}" for name in "abc"} for number in range(10)}
    files = {"hiera.yaml": json.dumps(config)} | {f"facts/{name}.json": json.dumps(it) for name, it in nodes.items()}
    options = {"^list": {"merge": "unique"}, "^map": {"merge": "deep"}}
    for path in sorted({level.replace("%", "").format(**facts) for level in levels for facts in nodes.values()}):
        data = {f"one{chance.randrange(8)}": path for _ in range(4)}
        data |= {f"list{chance.randrange(3)}": [path, chance.choice("xy")]}
        data |= {f"map{chance.randrange(3)}": {chance.choice("pq"): {"at": path, "all": [path]}}}
        files[f"data/{path}.yaml"] = json.dumps(data | ({"lookup_options": options} if path == "common" else {}))
    found = Import(tmp_path, files).done("hiera", "hiera.yaml", "--facts", "facts")
    assert found.result["notes"] == []
    variables = "".join(f"${name} = '{value}'\n" for name, value in nodes["n3"].items())
    wanted = f"$all = {sorted(found.values['n3'])}.map |$key| {{ [$key, lookup($key)] }}\n"
    found.write({"look.pp": variables + wanted + "notice(inline_template('FOUND<%= JSON.generate(@all.to_h) %>'))"})
    found.write(
        {f"var/{it}/facts/n3.json": '{"name": "n3", "values": {"x": 1}}' for it in ("client_data", "server_data")}
    )
    places = [f"--{name}dir={tmp_path / name}" for name in ("conf", "code", "var", "ssl", "log", "run", "public")]
    words = [
        "--certname=n3",
        "--facts_terminus=json",
        "--color=false",
        "--no-report",
        f"--hiera_config={tmp_path}/hiera.yaml",
    ]
    printed = run(["puppet", "apply", "look.pp", *places, *words], cwd=tmp_path)
    assert found.values["n3"] == json.loads(printed.partition("FOUND")[2].partition("\n")[0])


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"hiera.yaml": ":backends: [yaml]\n"}, "hiera.yaml: this is no hiera.yaml of version 5"),
        ({"hiera.yaml": "version: 5\nhierarchy: [{name: V, lookup_key: hiera_vault}]\n"}, '"V" uses hiera_vault'),
        ({"hiera.yaml": "version: 5\ndefaults: {datadir: no_such, data_hash: yaml_data}\n"}, "to no file that exists"),
        ({"data/common.yaml": "a: [\n"}, "data/common.yaml"),
        ({"facts/a.json": "{"}, "facts/a.json: this is not valid JSON"),
        ({"facts/a.yaml": "x: 1\n"}, "hold the facts of the same node, a"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, files, said):
    sound = {"hiera.yaml": "version: 5\n", "data/common.yaml": "a: 1\n", "facts/a.json": "{}"}
    assert said in Import(tmp_path, sound | files).run("hiera", "hiera.yaml", "--facts", "facts", status=2)
    assert not (tmp_path / "site").exists()
