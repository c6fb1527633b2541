"""Any sequence of changes, applied incrementally, gives what computing from nothing gives."""

import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from moorage import InputError
from moorage.base.errors import Faults
from moorage.engine.commit import Edit, prepare
from moorage.store.drivers.urls import open_driver
from moorage.store.revision import Revision
from moorage.store.store import Store
from moorage.views.outside import Outside
from moorage.views.stored import Views, public
from tests.support import Sandbox

HOSTS, LABELS = ("h1", "h2", "h3"), ("red", "blue", "green")
LINKS = (
    "{{ g.n }}",
    "{{ self.n }}",
    "{{ g.key }}-{{ self.n }}",
    "{{ a.n | default(-1) }}",
    "{{ b.x | default(-2) }}",
    "{{ b.y | default(-3) }}",
    "{{ (a | default({})).keys() | list }}",
    "{{ self.m.k | default(0) }}",
    "{{ g.n if self.n > 1 else self.m }}",
    "{{ self[['n', 'm'][g.n % 2]] }}",
    "{{ members('a') | map(attribute='n') | sum }}",
    "{{ members('b') | map(attribute='host.address') | list }}",
    "{{ host.labels | default([]) }}",
    "{{ hosts | list }}",
    "{{ own.n }}",
    "{{ self.o | default('none') }}",
    "{{ self.d }}",
    "{{ self.l | length }}",
    "{{ members('a') | selectattr('o', 'defined') | map(attribute='host.name') | list }}",
)
VALUE_LINKS = (
    ("n", "{{ g.n + 1 }}"),
    ("n", "{{ self.d }}"),
    ("n", "{{ host.labels | length }}"),
    ("o", "{{ self.n if g.n else g.key }}"),
    ("o", "{{ a.o }}"),
    ("d", "{{ self.o | default(7) }}"),
    ("l", ["{{ g.n }}", "{{ host.address }}"]),
    ("m", {"l": "{{ self.n }}"}),
)
IMPLICATIONS = ({}, {"red": {"implies": "blue"}}, {"blue": {"implies": "red"}}, {"green": {"implies": ["red", "blue"]}})
PLACEMENTS = ({"label": "red"}, {"label": "blue"}, {"host_pattern": "*"}, {"host_pattern": "h[12]"}, {"count": 1})

DELETION = st.just("<delete>")
number, component = st.integers(0, 3), st.sampled_from("ab")
scope = st.sampled_from([{}, *({"host": name} for name in HOSTS), *({"label": name} for name in LABELS)])
value = st.one_of(
    st.tuples(st.sampled_from(["a.n", "b.n", "a.o", "b.o", "a.d", "b.d"]), number, scope),
    st.tuples(st.sampled_from(["a.l", "b.l"]), st.lists(number | DELETION, max_size=2), scope),
    st.tuples(st.just("g.n"), number, st.just({})),
    st.tuples(st.sampled_from(["a.m", "b.m"]), st.dictionaries(st.sampled_from("kl"), number | DELETION), scope),
)
host = st.none() | st.fixed_dictionaries(
    {"address": st.sampled_from("xy"), "labels": st.lists(st.sampled_from(LABELS), unique=True)}
)
change = st.one_of(
    st.tuples(st.just("host"), st.sampled_from(HOSTS), host),
    st.tuples(st.just("link"), component, st.sampled_from("xyz"), st.none() | st.sampled_from(LINKS)),
    st.tuples(st.just("place"), component, st.sampled_from(PLACEMENTS)),
    st.tuples(st.just("values"), st.lists(value, max_size=3)),
    st.tuples(st.sampled_from(["set", "set", "unset"]), value),
    st.tuples(st.just("links"), st.lists(st.tuples(component, st.sampled_from(VALUE_LINKS), scope), max_size=3)),
    st.tuples(st.just("labels"), st.sampled_from(IMPLICATIONS)),
    st.tuples(st.just("optional"), component, st.sampled_from([None, {}, {"default_link": "{{ self.o }}"}])),
    st.tuples(st.just("own"), number),
    st.tuples(st.just("revert"), st.integers(1, 6)),
    st.tuples(st.just("rotate")),
)


def start(links):
    def placed(label, x, y):
        owned = {"n": {"default": 1}, "m": {"merge": "deep", "default": {"k": 9}}}
        owned |= {"o": {"optional": True}, "d": {"default_link": "{{ self.n + 1 }}"}}
        owned |= {"l": {"merge": ["append", "unique"], "default": [0]}}
        return {"placement": {"label": label}, "settings": owned | {"x": {"link": x}, "y": {"link": y}}}

    shared = {"settings": {"n": {"default": 0}, "key": {"generate": "password"}}}
    hosts = {"h1": {"labels": ["red"]}, "h2": {"labels": ["red", "blue"]}}
    components = {
        "g": shared,
        "own": {"settings": {"n": {"default": -4}}},
        "a": placed("red", *links[:2]),
        "b": placed("blue", *links[2:]),
    }
    return {"hosts": hosts, "labels": {name: {} for name in LABELS}, "components": components}


def make(box, files, kind, *args):
    if kind == "set":
        return box.set({args[0][0]: args[0][1]}, **args[0][2])
    if kind == "unset":
        return box.unset(args[0][0], **args[0][2])
    if kind in ("revert", "rotate"):
        return getattr(box, kind)(*args or ["g.key"])
    if kind == "own":
        with box.open("own") as owner:
            return owner.set({"own.n": args[0]}) if args[0] > 1 else owner.register({"settings": {"n": {}}})
    if kind == "host":
        files["hosts"] = {name: each for name, each in (files["hosts"] | {args[0]: args[1]}).items() if each}
    elif kind == "link":
        linked = files["components"][args[0]]["settings"]
        linked.pop(args[1], None)
        linked |= {args[1]: {"link": args[2]}} if args[2] else {}
    elif kind == "place":
        files["components"][args[0]]["placement"] = args[1]
    elif kind == "values":
        files["values"] = [entry for entry in files.get("values", ()) if "link" in entry]
        files["values"] += [where | {"set": {key: given}} for key, given, where in args[0]]
    elif kind == "links":
        files["values"] = [entry for entry in files.get("values", ()) if "set" in entry]
        files["values"] += [where | {"link": {f"{name}.{key}": link}} for name, (key, link), where in args[0]]
    elif kind == "labels":
        files["labels"] = {name: {} for name in LABELS} | args[0]
    elif kind == "optional":
        declared = files["components"][args[0]]["settings"]
        declared.pop("p", None)
        declared |= {} if args[1] is None else {"p": {"optional": True} | args[1]}
    return box.write(json.dumps(files)).commit()


def contents(revision):
    views = Views.of(revision)
    rows = ((host, views.row(host)) for host in ("", *HOSTS))
    return {(name, host): public(view) for host, row in rows for name, (_, view) in row.items() if view is not None}


def from_nothing(revision):
    """Only which hosts hold a `count` depends on the past, so that is passed on as a declaration."""
    from msgspec.structs import replace

    from moorage.views.model import Placement, Template

    views, intent = Views.of(revision), revision.intent
    pinned = {
        name: replace(each, placement=each.placement and Placement(each.at, tuple(views.members(name))))
        for name, each in intent.declared("files", "template", Template).items()
    }
    edit = Edit(intent=intent.replaced("files", "template", pinned, None, Template))
    return prepare(Revision(outputs=revision.outputs), edit, lambda intent: [], Outside("none"), Faults()).revision


@settings(max_examples=120)
@given(st.tuples(*[st.sampled_from(LINKS[:4] + LINKS[6:])] * 4), st.lists(change, min_size=4, max_size=14))
def test_incremental_views_and_versions_equal_those_computed_from_nothing(links, changes):
    with tempfile.TemporaryDirectory() as folder:
        box, files = Sandbox(Path(folder)), start(links)
        store = Store(open_driver(".moorage/store.db", box.path))
        last, versions = {}, {}
        for each in [("start",), *changes]:
            attempt, head = json.loads(json.dumps(files)), store.root().head
            try:
                make(box, attempt, *each)
                files = attempt
            except InputError:
                assert each[0] != "start" and store.root().head == head
                continue
            revision = store.revision()
            expected = contents(from_nothing(revision))
            assert contents(revision) == expected
            for key in expected.keys() | last.keys():
                was, now = (repr_of(side.get(key)) for side in (last, expected))
                versions[key] = versions.get(key, 0) + (was != now)
                assert Views.of(revision).row(key[1])[key[0]][0] == versions[key]
            last = expected
        store.close()


def repr_of(view):
    """The order of a view's settings does not count, but that of the keys inside a value does."""
    return view and {name: repr(getattr(value, "reveal", lambda v=value: v)()) for name, value in view.items()}
