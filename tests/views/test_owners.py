from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage import InputError
from tests.support import keys

DB = {"version": "1", "settings": {"port": {"type": "integer"}, "name": {"type": "string", "default": "main"}}}
APP = {"settings": {"dsn": {"type": "string", "link": "{{ db.name }}:{{ db.port }}"}, "size": {"default": 1}}}


@pytest.fixture
def owners(box):
    with box.open("db") as db, box.open("app") as app:
        db.register(DB)
        app.register(APP)
        yield db, app


def test_a_write_reaches_linked_views_in_one_revision(owners):
    db, app = owners
    assert app.get("app.dsn") == {"pending": "owner db"}
    assert keys(db.set({"db.port": 1})) == [("app.dsn", None), ("db.port", None)]
    assert app.get("app.dsn", versioned=True) == {"revision": 3, "version": 2, "value": "main:1"}


def test_an_owner_writes_only_its_own_settings(owners):
    _, app = owners
    for act, message in [
        (lambda: app.set({"db.port": 1}), "not app's to write"),
        (lambda: app.set({"app.dsn": "x"}), "is a link"),
        (lambda: app.revert(1), "may not revert"),
        (lambda: app.apply(), "may not apply"),
        (lambda: app.get("db.port", reveal=True), "may not reveal"),
        (lambda: app.register({"settings": {"x": {"from": {"env": "HOME"}}}}), "only site files"),
        (lambda: app.register({"tasks": []}), "unknown key 'tasks'"),
    ]:
        with pytest.raises(InputError, match=message):
            act()
    assert len(app.history()) == 2


@pytest.mark.parametrize("settings", [{}, {"port": {"type": "string"}}])
def test_what_others_link_to_cannot_be_removed_or_retyped(owners, settings):
    db, app = owners
    definition = {"version": "2", "settings": {"name": DB["settings"]["name"]} | settings}
    with pytest.raises(InputError, match=r"db\.port cannot be .* by app\.dsn"):
        db.register(definition)
    with pytest.raises(InputError, match=r"app\.dsn"):
        db.unregister()
    app.unregister()
    db.register(definition)


def test_layers(box, owners):
    db, _ = owners
    box.write("values: [{set: {db.name: filed}}]").commit()
    assert db.get("db.name") == "filed"
    db.set({"db.name": "owned"})
    box.commit()
    assert db.get("db.name") == "owned"
    box.set({"db.name": "overridden"})
    db.set({"db.name": "again"})
    assert db.get("db.name") == "overridden"


def test_a_new_version_carries_values_over_or_is_refused(box):
    with box.open("c") as c:
        c.register({"settings": {"old": {"type": "integer"}, "junk": {}, "key": {"generate": "password"}}})
        c.set({"c.old": 70, "c.junk": 1})
        key = c.get("c.key", reveal=True)
        new = {"version": "2", "settings": {"new": {"type": "integer", "maximum": 9}, "pw": {"generate": "password"}}}
        with pytest.raises(InputError, match=r"(?s)c\.junk no longer fits.*c\.old no longer fits"):
            c.register(new)
        new["migrations"] = [{"from": "1", "rename": {"old": "new", "key": "pw"}, "drop": ["junk"]}]
        with pytest.raises(InputError, match="70 is greater than the maximum"):
            c.register(new)
        c.set({"c.old": 7})
        c.register(new)
        assert c.get("c", reveal=True) == {"new": 7, "pw": key}


def test_a_renamed_component_keeps_its_secrets_and_overrides(box):
    box.write("components: {a: {settings: {key: {generate: password}, n: {default: 1}}}}").commit()
    box.set({"a.n": 2})
    before = box.get("a", reveal=True)
    box.edit("a: {", "b: {renamed_from: a, ")
    box.commit()
    assert box.get("b", reveal=True, versioned=True) == {"revision": 3, "version": 3, "value": before}
    box.revert(2)
    assert box.get("a", reveal=True) == before


def test_an_owner_learns_what_changed_and_why(box, owners):
    db, app = owners
    assert app.watch(since=2) == {"revision": 2, "views": []}
    app.set({"app.size": 2})
    db.set({"db.port": 1})
    (view,) = app.watch(since=2)["views"]
    assert view == {"host": None, "version": 3, "removed": False, "settings": {"dsn": "link", "size": "own"}}
    box.set({"app.size": 3})
    assert box.json("watch", "app", "--since", 4)["views"][0]["settings"] == {"size": "overrides"}


def test_watching_blocks_until_one_of_its_views_changes(box, owners):
    db, _ = owners
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(box.watch, "app", since=2, timeout=60)
        db.set({"db.name": "still pending for app"})
        db.set({"db.port": 1})
        assert watching.result()["revision"] == 4
    box.run("watch", "app", "--since", 4, "--timeout", 0.1, status=3)


def test_concurrent_writers_lose_no_update(box):
    box.write("components: {c: {settings: {%s}}}" % ", ".join(f"s{n}: {{default: 0}}" for n in range(12))).commit()  # noqa: UP031
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: box.set({f"c.s{n}": n + 1}), range(12)))
    assert list(box.get("c").values()) == list(range(1, 13))


def test_a_migration_does_not_overwrite_values(box):
    box.write("components: {a: {settings: {x: {default: 1}, y: {default: 2}}}}").commit()
    box.set({"a.x": 10, "a.y": 20})
    box.write("components: {a: {version: 2, migrations: [{from: 1, rename: {x: y}}], settings: {y: {default: 2}}}}")
    assert "a.x would become a.y, which has values of its own" in box.faults("commit")[0]
    assert "`moorage unset a.x`" in box.write("hosts: {}").check()[0]
