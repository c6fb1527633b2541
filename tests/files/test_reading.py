import codecs
import os

import pytest
import yaml

from moorage.loader.store_lookup import named_store
from tests.support import Sandbox


def test_include_and_use(box, tmp_path):
    box.write("include: [../common/*.yaml, sub/one.yaml]\ncomponents: {a: {use: web.yaml}}")
    box.write("placement: {label: web}\nsettings: {port: {type: integer, default: 80, maximum: 99}}", "web.yaml")
    box.write("components: {b: {use: ../web.yaml, settings: {port: {default: 81}}}}", "sub/one.yaml")
    Sandbox(tmp_path / "common").write("hosts: {h: {labels: [web]}}\n---\n---\nhosts: {i: }", "hosts.yaml")
    assert box.render()["hosts"] == {"h": {"a": {"port": 80}, "b": {"port": 81}}, "i": {}}
    box.edit("81", "100", "sub/one.yaml")
    assert box.faults()[0].startswith("sub/one.yaml:1: b.port: the default does not fit")


def test_what_is_no_site_file_is_left_alone(box):
    box.tasks("""
        - {name: a, file: {path: a, template: app.yaml}}
        - {name: b, file: {path: b, source: api.yml}}
    """)
    box.write("{% if true %}a: {{ host.name }}{% endif %}", "app.yaml").write("components: {x: [1]}", "api.yml")
    for name in (".hidden.yaml", "clouds.yaml", "clouds-public.yaml", "secure.yaml"):
        box.write("nonsense: [", name)
    assert box.check() == []


def test_host_defaults(box):
    box.write("""
        host_defaults: {labels: [all], location: {room: a, rack: r0}}
        hosts: {h: {location: {rack: r1}}, i: {labels: [own], address: 192.0.2.1}}
        components: {c: {placement: {host_pattern: "*"}, settings: {h: {link: "{{ host }}"}}}}
    """)
    h, i = (views["c"]["h"] for views in box.render()["hosts"].values())
    assert (h["address"], h["labels"], h["location"]) == ("h", ["all"], {"room": "a", "rack": "r1"})
    assert (i["address"], i["labels"]) == ("192.0.2.1", ["own"])


@pytest.mark.parametrize("text", ["52:54:00:42:25:43", "0644", "1.10", "NO", "1e3", "2001-01-01", "true"])
def test_text_stays_as_typed_and_is_quoted_on_export(box, text):
    box.write(f"""
        components:
          c:
            settings:
              a: {{type: string, default: {text}}}
              b: {{type: array, items: {{type: string}}}}
              c: {{type: string, enum: [x, {text}], default: x}}
        values: [{{set: {{c.b: [{text}]}}}}]
    """).commit()
    box.run("set", f"c.c={text}")
    assert yaml.safe_load(box.run("render").stdout)["site"]["c"] == {"a": text, "b": [text], "c": text}
    assert yaml.safe_load(box.run("export").stdout) == {"values": [{"set": {"c.c": text}}]}


def test_booleans_mean_what_they_say(box):
    box.write('components: {c: {settings: {a: {type: boolean, default: yes}, b: {type: boolean, default: "false"}}}}')
    assert box.render()["site"]["c"] == {"a": True, "b": False}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
    ],
)
def test_however_a_file_was_saved(box, save):
    text = "site:\n  store: x.db\ncomponents:\n  c:\n    settings:\n      a:\n        default: |\n          é\n"
    (box.path / "site.yaml").write_bytes(save(text))
    box.commit()
    assert box.get("c.a") == "é\n"
    assert (box.path / "x.db").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"site.yaml": "site: {store: x.db}"},
        {"site.yaml": "# a store\nhosts: {}\n---\n'site':\n  # where\n\n  store: x.db\nvalues: []"},
        {"site.yaml": '{"site": {"store": "x.db"}}'},
        {"site.yaml": "  site:\n    store: x.db"},
        {"site.yaml": "hosts: {&s x.db: {}}\nsite: {store: *s}"},
        {"site.yaml": "<<: {site: {store: x.db}}"},
        {"site.yaml": "hosts: {site: {}, store: {labels: [site, include]}}\nsite:\n  {store:\n   x.db}"},
        {"site.yaml": "include:\n- a/*.yaml", "a/b.yaml": "site: {\n  store: x.db\n}"},
    ],
)
def test_every_command_finds_the_same_store(box, files):
    for name, text in (files | {"c.yaml": "components: {c: {settings: {a: {default: 1}}}}"}).items():
        (box.path / name).parent.mkdir(exist_ok=True)
        (box.path / name).write_text(text)
    box.commit()
    assert box.get("c.a") == 1
    assert not (box.path / ".moorage").exists()


def test_the_store_is_found_while_the_rest_of_a_file_is_being_edited(box):
    box.write("site: {store: x.db}\ncomponents: {c: {settings: {a: {default: 1}}}}\n").commit()
    box.edit("1}}}}", "[")
    assert box.get("c.a") == 1


def test_what_a_long_file_names_is_parsed_once_for_each_text(box, monkeypatch):
    hosts = "".join(f"  host{number}:\n" for number in range(500))
    box.write(f"hosts:\n{hosts}include: more/*.yaml\nsite: {{store: a.db}}")
    assert named_store(box.path) == "a.db"
    with monkeypatch.context() as patch:
        patch.delattr("moorage.base.yamldoc.parse_keys")
        assert named_store(box.path) == "a.db"

    times = (box.path / "site.yaml").stat()
    box.edit("a.db", "b.db")
    os.utime(box.path / "site.yaml", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert named_store(box.path) == "b.db"
    box.write("[damaged", ".moorage/store-lookup.json")
    assert named_store(box.path) == "b.db"
    assert named_store(box.write("site: {store: c.db}", "more/new.yaml").path) is None


def test_check_warns_of_values_that_never_count(box):
    box.write("""
        hosts: {a: {labels: [web]}, b: {labels: [db]}}
        components:
          app: {placement: {label: web}, settings: {n: {default: 1}}}
          one: {settings: {n: {default: 1}}}
        values:
          - {set: {app.n: 2}}
          - {label: web, set: {app.n: 3}}
          - {label: db, set: {app.n: 4}}
          - {host: a, set: {one.n: 5}}
    """)
    assert [warning.partition("; ")[0] for warning in box.check()] == [
        "site.yaml:6: this value of app.n never takes effect: stronger ones hide it on every host, "
        "such as that of site.yaml:7",
        "site.yaml:8: this value of app.n never takes effect: app is on no host labelled db",
        "site.yaml:9: this value of one.n never takes effect: one has no placement, "
        "so only a value for the site counts",
    ]


def test_init(box):
    box.run("init")
    assert box.check() == []
    assert "exists already" in box.run("init", "--example", "hello", status=2).stderr
    assert "did you mean 'hello'" in box.run("init", "--example", "helo", status=2).stderr
