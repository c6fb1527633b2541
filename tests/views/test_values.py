import pytest

from tests.support import keys


def test_links_keep_types_and_cross_hosts(shop):
    assert shop.json("get", "app.db_port", "--host", "web1") == 5432
    assert shop.get("front.backends") == [f"http://192.0.2.1{n}:8080" for n in (1, 2, 3)]
    assert shop.run("get", "front.backends.0").stdout == "http://192.0.2.11:8080\n"


def test_precedence(shop):
    def workers():
        return [shop.get("app.workers", host=f"web{n}") for n in (1, 2, 3)]

    assert workers() == [2, 16, 8]
    shop.set({"app.workers": 3}, label="eu")
    assert workers() == [3, 3, 8]
    shop.commit()
    assert workers() == [3, 3, 8]
    shop.unset("app.workers", label="eu")
    assert workers() == [2, 16, 8]


def test_equal_ranks_that_disagree_need_a_priority(shop):
    shop.write("values: [{label: web, set: {app.workers: 5}}]", "more.yaml")
    (fault,) = shop.faults()
    assert "site.yaml:28" in fault and "more.yaml:1" in fault and "web2" in fault
    shop.edit("label: web,", "label: web, priority: 1,", "more.yaml")
    shop.commit()
    assert shop.explain("app.workers", host="web2")["origin"]["file"] == "more.yaml"


def test_a_missing_key_is_an_error_unless_it_has_a_default(box):
    box.write('components: {c: {settings: {a: {default: {}}, b: {link: "x{{ self.a.k }}"}}}}')
    assert "there is no key 'k'" in box.faults()[0]
    box.edit("a.k", "a.k | default('y')")
    assert box.render()["site"]["c"]["b"] == "xy"


def test_values_are_never_evaluated(box):
    box.write('components: {c: {settings: {a: {default: "{{ 1 + 1 }}"}, b: {link: "-{{ self.a }}"}}}}')
    assert box.render()["site"]["c"]["b"] == "-{{ 1 + 1 }}"


def test_deep_merge(box):
    box.write("""
        components: {c: {settings: {a: {merge: deep, default: {x: {p: 1, q: [1]}}}}}}
        values: [{set: {c.a: {x: {q: [2]}}}}]
    """).commit()
    box.run("set", "c.a={y: 1}")
    assert box.get("c.a") == {"x": {"p": 1, "q": [2]}, "y": 1}


def test_hosts_chosen_for_a_count_stay(box):
    box.write("hosts: {m: , n: , z: }\ncomponents: {c: {placement: {count: 2}, settings: {a: {default: 1}}}}").commit()
    box.edit("m: ,", "a: , m: ,")
    assert box.commit()["changes"] == []
    box.edit("n: ,", "")
    assert keys(box.commit()) == [("c.a", "a"), ("c.a", "n")]


def test_a_dry_run_lists_exactly_what_set_changes(shop):
    rehearsed = shop.json("set", "app.port=81", "--label", "eu", "--dry-run")
    assert keys(rehearsed) == [("front.backends", "db1")] + [
        (key, host) for host in ("web1", "web2") for key in ("app.port", "app.url")
    ]
    assert len(shop.history()) == 1
    assert shop.json("set", "app.port=81", "--label", "eu") == rehearsed | {"revision": 2}


def test_a_version_rises_only_with_a_change(shop):
    def versions():
        return [shop.get("app", host=f"web{n}", versioned=True)["version"] for n in (1, 2, 3)]

    shop.set({"app.port": 81}, host="web2")
    shop.set({"app.port": 8080}, host="web3")
    assert versions() == [1, 2, 1]
    shop.edit("hosts:\n", "# A remark moves every line.\nhosts:\n")
    shop.commit()
    assert versions() == [1, 2, 1]
    assert shop.commit()["revision"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["set", "db.port=70000"], "greater than the maximum"),
        (["set", "db.port=x"], "is not of type"),
        (["set", "app.port=1", "db.prot=1"], "did you mean 'port'"),
        (["set", "app.db_port=1"], "is a link"),
        (["set", "db.port=1", "--host", "web1"], "no placement"),
        (["set", "app.port=1", "--host", "db1"], "app is not on db1"),
        (["set", "app.port=1", "--host", ""], "is empty"),
        (["set", "app.port=1", "--label", "us"], "no host of app has the label"),
        (["set", "db.port=1", "--if-revision", "7"], "at revision 1, not 7"),
        (["set", "db.port"], "has no '='"),
        (["set", "app.workers=1"], "This hides app.workers = 16 (files, label:eu, site.yaml:28)"),
        (["unset", "db.port"], "has no value for site"),
        (["rotate", "db.port"], "is not generated"),
        (["revert", "9"], "does not exist"),
        (["get", "app.port"], "name one with --host"),
        (["get", "app._facts", "--host", "web1"], "does not exist"),
        (["explain", "app"], "names no setting"),
        (["plan", "--host", "web9"], "there is no host"),
    ],
)
def test_a_refusal_leaves_the_store_as_it_was(shop, words, message):
    assert message in shop.run(*words, status=2).stderr
    assert len(shop.history()) == 1


def test_the_past(shop):
    shop.set({"db.port": 1})
    shop.set({"app.workers": 1})
    assert [each["message"] for each in shop.json("history")] == ["set app.workers", "set db.port", "commit"]
    assert shop.json("get", "db.port", "--at", "1") == 5432
    assert keys(shop.json("diff", 2, 3)) == [("app.workers", f"web{n}") for n in (1, 2, 3)]
    assert shop.json("revert", 1)["revision"] == 4
    assert shop.diff(1, 4)["changes"] == []
    shop.run("store", "prune", "--keep", 2)
    assert "has been pruned" in shop.faults("get", "db.port", at=1)[0]
    assert shop.get("db.port", at=3) == 1


def test_exported_overrides_give_the_same_views_as_a_file(shop, tmp_path):
    shop.set({"db.port": 1})
    shop.set({"app.port": 2}, label="eu")
    shop.set({"app.port": 3}, host="web2")
    shop.write(shop.run("export").stdout, "exported.yaml")
    before = shop.render()
    shop.revert(1)
    assert shop.render() == before


def test_explain(shop):
    found = shop.json("explain", "app.workers", "--host", "web1")
    assert (found["origin"]["scope"], found["origin"]["line"]) == ("host:web1", 29)
    assert [(entry["layer"], entry["value"]) for entry in found["hidden"]] == [
        ("files", 16),
        ("files", 8),
        ("default", 4),
    ]
    users = shop.explain("db.port")["used_by"]
    assert [view["key"] for view in users["views"]] == ["app.db_port", "app.dsn"]
    assert [(task["task"], task["hosts"]) for task in users["tasks"]] == [("app.config", ["web1", "web2", "web3"])]
    text = shop.run("explain", "front.backends").stdout
    assert "reads app.url" in text and "reads app.port = 8080" in text


def test_moving_a_store(shop, tmp_path):
    password = shop.get("db.password", reveal=True)
    shop.run("store", "backup", tmp_path / "backup")
    shop.run("store", "copy", tmp_path / "copy.db")
    shop.run("--store", tmp_path / "restored.db", "store", "restore", tmp_path / "backup")
    for name in ("copy.db", "restored.db"):
        assert shop.run("--store", tmp_path / name, "get", "db.password", "--reveal").stdout == f"{password}\n"


def test_a_revert_says_when_the_files_would_undo_it(box):
    for default in (1, 2):
        box.write(f"components: {{a: {{settings: {{x: {{default: {default}}}}}}}}}").commit()
    box.set({"a.x": 3})
    assert box.run("revert", 2).stderr == ""
    assert "use `moorage apply --revision 5`" in box.run("revert", 1).stderr
