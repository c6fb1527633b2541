import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from moorage.store.drivers.urls import open_driver
from moorage.store.store import Store
from moorage.store.table import REMOVED, Table

# Runs of names, so that leaves split and empty.
RUNS = st.builds(lambda start, size: [f"n{start + n}" for n in range(size)], st.integers(0, 300), st.integers(0, 1500))
NAMES = RUNS | st.lists(st.text(max_size=3), max_size=5)
STEPS = st.tuples(st.sampled_from(["set", "remove", "replace"]), NAMES, st.integers(0, 2), st.booleans())


class Point(msgspec.Struct):
    x: int


def stored(store, table):
    """The table as a new reader finds it."""
    store.record({"tables": {"it": table}})
    return store.ledger("tables")["it"]


def fetches(store, monkeypatch):
    """The digests of each round trip from now on."""
    calls, get_blobs = [], store.driver.get_blobs
    monkeypatch.setattr(store.driver, "get_blobs", lambda digests: calls.append(digests) or get_blobs(digests))
    return calls


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=7), NAMES)
def test_it_behaves_as_a_dict(steps, probes):
    with tempfile.TemporaryDirectory() as folder, closing(Store(open_driver("store.db", Path(folder)))) as store:
        table, model = Table(), {}
        for verb, names, value, save in steps:
            before, old = table, model
            entries = dict.fromkeys(names, value)
            if verb == "set":
                table, model = table.updated(entries), model | entries
            elif verb == "remove":
                table = table.updated(dict.fromkeys(names, REMOVED))
                model = {name: model[name] for name in model.keys() - names}
            else:
                table, model = table.replaced(entries), dict(entries)
            if save:
                table = stored(store, table)
            assert table.some(probes) == {name: model[name] for name in probes if name in model}
            assert [table.get(name) for name in probes[:9]] == [model.get(name) for name in probes[:9]]
            assert table.differences(before) == {name for name in old | model if old.get(name) != model.get(name)}
            assert bool(table) == bool(model)
            assert dict(table.items()) == model
            assert dict(before.items()) == old


@settings(max_examples=40)
@given(st.lists(st.tuples(NAMES, st.sampled_from([1, 2, REMOVED]), NAMES), max_size=6))
def test_what_is_inherited_changes_no_entry_of_either_table(steps):
    with tempfile.TemporaryDirectory() as folder, closing(Store(open_driver("store.db", Path(folder)))) as store:
        table, model, states = Table(), {}, []
        for names, x, probes in steps:
            changes = dict.fromkeys(names, x if x is REMOVED else Point(x))
            earlier, table = table, stored(store, table.of(Point).updated(changes))
            model = {name: point for name, point in (model | changes).items() if point is not REMOVED}
            table.inherit(earlier)
            assert table.of(Point).some(probes) == {name: model[name] for name in probes if name in model}
            states.append((table, model))
        for table, model in states:
            assert table.of(Point).whole() == model
            assert table.whole() == msgspec.to_builtins(model)


def test_names_with_one_hash_are_all_kept(store, monkeypatch):
    monkeypatch.setattr("moorage.store.table._slot", lambda name, depth: 0)
    entries = {str(number): number for number in range(200)}
    assert stored(store, Table().updated(entries)).some(entries) == entries


def test_a_few_changes_write_and_compare_only_a_few_nodes(store, monkeypatch):
    old = stored(store, Table().updated({f"n{number}": number for number in range(10_000)}))
    count = len(store.driver.list_blobs())
    new = stored(store, old.updated({"n1": -1, "n2": -2, "n3": REMOVED}))
    assert len(store.driver.list_blobs()) - count <= 8
    calls = fetches(store, monkeypatch)
    assert new.differences(old) == {"n1", "n2", "n3"}
    assert sum(map(len, calls)) <= 14


def test_some_entries_take_one_round_trip_for_each_level(store, monkeypatch):
    table = stored(store, Table().updated({f"n{number}": number for number in range(10_000)}))
    calls = fetches(store, monkeypatch)
    assert len(table.some([f"n{number}" for number in range(50)])) == 50
    assert len(calls) == 3


def test_tables_read_as_different_types_compare_by_content(store):
    old = stored(store, Table().updated({"a": Point(1), "b": Point(2)}))
    new = stored(store, old.of(Point).updated({"b": Point(3)})).of(Point)
    assert new.differences(old) == {"b"}
    assert (old["a"], new["a"]) == ({"x": 1}, Point(1))


def test_one_and_true_differ():
    table = Table().updated({"a": 1, "b": 1})
    assert table.replaced({"a": True, "b": 1}).differences(table) == {"a"}
