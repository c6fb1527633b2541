"""Modules: several components under one name, with one set of settings."""

import pytest

from moorage.base import age
from moorage.loader.loading import load
from moorage.loader.modules.describing import describe
from moorage.site.encrypting import make_identity
from tests.support import HERE

SHOP = """
description: A shop named <module>.
settings:
  greeting: {type: string, default: hello, description: What it says.}
  password: {generate: password}
components:
  <module>_db:
    settings:
      password: {link: "{{ <module>.password }}"}
    tasks:
      - {name: data, file: {path: <module>.db, content: "{{ self.password }}"}}
  <module>_web:
    after: [<module>_db]
    settings:
      greeting: {default_link: "{{ <module>.greeting }}"}
      databases: {link: "{{ members('<module>_db') | length }}"}
    tasks:
      - {name: page, file: {path: <module>.html, template: page.j2}}
"""
TWICE = """
components:
  eu: {use: shop.yaml, placement: {hosts: [here]}}
  us: {use: shop.yaml, placement: {hosts: [here]}, settings: {greeting: {default: howdy}}}
"""
STORE = """
components:
  <module>_app:
    settings: {keyring: {link: "{{ ceph.clients.<module>.keyring }}"}}
ceph:
  pools: {<module>_data: {application: rbd}}
  clients: {<module>: {caps: {mon: profile rbd, osd: profile rbd pool=<module>_data}}}
"""
CLUSTER = "hosts: {a: {address: 192.0.2.1}}\n---\n{service_type: mon, placement: {hosts: [a]}}\n---\n"


@pytest.fixture
def shops(box):
    return (
        box.write(SHOP, "shop.yaml").write("{{ self.greeting }} x{{ self.databases }}", "page.j2").write(HERE + TWICE)
    )


def test_a_module_is_used_twice_and_removed(shops):
    assert shops.check() == []
    assert sorted(shops.converge()) == ["eu_db.data", "eu_web.page", "us_db.data", "us_web.page"]
    assert (shops.read("eu.html"), shops.read("us.html")) == ("hello x1", "howdy x1")
    assert shops.read("eu.db") == shops.get("eu.password", reveal=True) != shops.read("us.db")
    assert shops.converge() == []
    shops.set({"eu.greeting": "hallo"})
    assert shops.converge() == ["eu_web.page"]

    shops.edit("  us:", "  #")
    assert shops.apply()["blocked"] == 2
    shops.apply(allow_destroy=["us_db", "us_web"])
    assert not (shops.path / "us.html").exists() and shops.converge() == []


def test_its_name_stands_for_all_its_components(shops):
    task = "{name: t, command: {run: [cp, us.html, copy]}}"
    shops.write(f"components: {{a: {{after: [us], placement: {{count: 1}}, tasks: [{task}]}}}}", "a.yaml")
    assert shops.converge(components=["eu"]) == ["eu_db.data", "eu_web.page"]
    assert shops.converge() == ["us_db.data", "us_web.page", "a.t"]


def test_a_renamed_module_keeps_its_secrets_and_files(shops):
    shops.edit("path: <module>.db", "path: '{{ self.password }}.db'", "shop.yaml")
    shops.write(HERE + TWICE.partition("  us:")[0]).converge()
    password = shops.get("eu.password", reveal=True)
    shops.edit("eu: {", "europe: {renamed_from: eu, ")
    assert {step["component"] for step in shops.plan()["steps"]} == {"europe_web"}
    shops.commit()
    assert shops.get("europe.password", reveal=True) == password


def test_its_components_are_changed_beside_use(shops):
    token = age.encrypt_value("psst", [make_identity().recipient])
    shops.edit("path: <module>.db", "path: '{{ host.name }}.db'", "shop.yaml")
    shops.write(f"""
        hosts: {{a: , b: , c: }}
        host_defaults: {{connection: local}}
        components:
          eu:
            use: shop.yaml
            placement: {{hosts: [a]}}
            components:
              eu_db: {{placement: {{hosts: [b, c]}}}}
              <module>_web: {{settings: {{greeting: {{default: {token}}}}}}}
    """).commit()
    assert shops.get("eu_web", host="a", reveal=True) == {"greeting": "psst", "databases": 2}


def test_a_module_uses_another(shops):
    shops.write("components: {<module>_shop: {use: ../shop.yaml}}", "parts/mall.yaml")
    shops.write(HERE + "components: {m: {use: parts/mall.yaml, placement: {count: 1}}}")
    assert shops.converge(components=["m"]) == ["m_shop_db.data", "m_shop_web.page"]


@pytest.mark.parametrize(
    ("file", "old", "new", "fault"),
    [
        ("site.yaml", "  us:", "  u-s:", "site.yaml:5: a module cannot be used under the name 'u-s'"),
        ("site.yaml", "howdy", "[1]", "site.yaml:5: us.greeting: the default does not fit"),
        (
            "site.yaml",
            "eu: {",
            "eu: {serial: 1, ",
            "site.yaml:4: unknown key 'serial' in component eu; this is a module",
        ),
        ("site.yaml", "eu: {", "eu: {components: {eu_bd: {}}, ", "site.yaml:4: the module has no component 'eu_bd'"),
        ("site.yaml", "eu: {", "eu: {components: {eu_db: {use: x}}, ", "site.yaml:4: eu_db is defined by its module"),
        ("site.yaml", ", placement: {hosts: [here]}}", "}", "shop.yaml:6: eu_db has tasks, and no placement"),
        ("shop.yaml", "<module>_web", "web", "shop.yaml:11: each use of this module declares the component 'web'"),
        ("shop.yaml", "<module>.greeting", "<module>.greting", "shop.yaml:14: eu_web.greeting: eu.greting does not"),
        (
            "shop.yaml",
            "components:",
            "components:\n  <module>_x: {use: shop.yaml}",
            "shop.yaml:6: shop.yaml uses itself",
        ),
        (
            "shop.yaml",
            "    tasks:",
            "    placement: {count: 1}\n    tasks:",
            "site.yaml:4: none of the components of eu",
        ),
    ],
)
def test_a_fault_has_its_own_file_and_line(shops, file, old, new, fault):
    shops.edit(old, new, file)
    assert any(each.startswith(fault) for each in shops.faults()), shops.faults()


def test_each_use_gets_its_own_pools_and_clients(box):
    uses = "components: {a1: {use: store.yaml}, a2: {use: store.yaml, ceph: {pools: {a2_data: {application: rgw}}}}}"
    box.write(STORE, "store.yaml").write(CLUSTER + uses).commit()
    cluster = load(box.path).edit.declarations["ceph"].entries["ceph"]
    assert {name: pool.application for name, pool in cluster.pools.items()} == {"a1_data": "rbd", "a2_data": "rgw"}
    assert cluster.clients["a2"].caps["osd"] == "profile rbd pool=a2_data"
    assert box.get("a2_app.keyring", reveal=True).startswith("[client.a2]")


@pytest.mark.parametrize(
    ("site", "fault"),
    [
        ("components: {a: {use: store.yaml}}", "site.yaml:1: the module a needs a Ceph cluster"),
        (
            CLUSTER + "components: {a: {use: store.yaml, renamed_from: b}}",
            "site.yaml:5: the module b cannot be renamed",
        ),
        (
            CLUSTER + "components: {a: {use: store.yaml}}\nceph: {pools: {a_data: {application: rbd}}}",
            "store.yaml:5: the pool 'a_data' is declared twice, here and at site.yaml:6",
        ),
        (
            CLUSTER + "components: {a: {use: store.yaml, ceph: {pools: {a_dta: {application: rbd}}}}}",
            "site.yaml:5: the module a has no pool 'a_dta'; did you mean 'a_data'?",
        ),
        (CLUSTER + "components: {a: {use: store.yaml, ceph: {config: {}}}}", "site.yaml:5: unknown key 'config'"),
    ],
)
def test_a_module_adds_to_a_cluster_and_changes_nothing_else_in_it(box, site, fault):
    faults = box.write(STORE, "store.yaml").write(site).faults()
    assert any(each.startswith(fault) for each in faults), faults


def test_the_placeholder_is_text_in_a_component_that_is_no_module(box):
    box.write("settings: {xml: {default: <module>}}", "parts/c.yaml").write(
        "components: {c: {use: parts/c.yaml}}"
    ).commit()
    assert box.get("c.xml") == "<module>"


def test_a_module_is_described_from_its_settings(shops):
    module = describe(shops.path, "shop.yaml")
    assert (module.description, module.components) == ("A shop named NAME.", ["NAME_db", "NAME_web"])
    assert [(it.name, it.type, it.default, it.secret) for it in module.settings] == [
        ("greeting", "string", '`"hello"`', False),
        ("password", "any", "generated", True),
    ]
