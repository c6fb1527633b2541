"""Links that a value may override, settings without a value, and lists that are joined."""

import pytest

from tests.support import HERE, keys

SITE = """
hosts:
  web1: {labels: [web, eu]}
  web2: {labels: [web, eu]}
  web3: {labels: [web]}
components:
  db:
    settings:
      password: {type: string, secret: true, default: hunter2}
  app:
    placement: {label: web}
    settings:
      base: {type: string, default: /srv}
      conf: {type: string, default_link: "{{ self.base }}/app.conf"}
      cert: {type: string, optional: true}
      key: {type: string, optional: true, default_link: "{{ self.cert }}.key"}
      tls: {type: boolean, link: "{{ self.cert is defined }}"}
      packages: {type: array, merge: append, default: [curl]}
values:
  - {label: eu, link: {app.conf: "/eu/{{ host.name }}.conf"}}
  - {host: web2, set: {app.cert: /a.pem}}
"""


@pytest.fixture
def site(box):
    box.write(SITE).commit()
    return box


def column(box, name):
    return [view["app"].get(name, "none") for view in box.render(reveal=True)["hosts"].values()]


def stored(box, name):
    return [box.get("app", host=host).get(name, "none") for host in ("web1", "web2", "web3")]


def more(box, *entries):
    return box.write("values:\n" + "".join(f"  - {entry}\n" for entry in entries), "more.yaml")


def test_a_link_counts_until_a_stronger_value_hides_it_and_again_after_unset(site):
    assert stored(site, "conf") == ["/eu/web1.conf", "/eu/web2.conf", "/srv/app.conf"]
    assert keys(site.set({"app.base": "/opt"})) == [
        *[("app.base", host) for host in ("web1", "web2", "web3")],
        ("app.conf", "web3"),
    ]
    site.set({"app.conf": "{{ self.base }}"}, label="web")
    assert stored(site, "conf") == ["{{ self.base }}"] * 3
    site.set({"app.base": "/var"})
    site.unset("app.conf", label="web")
    assert stored(site, "conf") == ["/eu/web1.conf", "/eu/web2.conf", "/var/app.conf"]


def test_explain_shows_the_link_that_counts_on_that_host_and_only_what_it_reads(site):
    assert site.run("explain", "app.conf", "--host", "web1").stdout.splitlines() == [
        'app.conf = "/eu/web1.conf"  on web1',
        '  from  "/eu/{{ host.name }}.conf" (files, label:eu, site.yaml:19)',
        '  hides "{{ self.base }}/app.conf" (default_link, site.yaml:13)',
        "No other setting and no task uses it.",
    ]
    assert [read["key"] for read in site.explain("app.conf", host="web3")["links"]] == ["app.base"]
    assert site.explain("app.base", host="web1")["used_by"]["views"] == []
    assert site.explain("app.base", host="web3")["used_by"]["views"] == [{"key": "app.conf", "hosts": ["web3"]}]


def test_a_watcher_is_told_that_a_link_caused_the_change(site):
    site.set({"app.base": "/opt"})
    [view] = site.watch("app", since=1, host="web3")["views"]
    assert view["settings"] == {"base": "overrides", "conf": "link"}


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ('{host: web3, link: {app.conf: "{{ self.bsae }}"}}', "app.bsae does not exist; did you mean 'base'?"),
        ('{label: nobody, link: {app.conf: "{{ dbb.x | default(1) }}"}}', "there is no component 'dbb'"),
        ('{host: web3, link: {app.conf: "{{ 1 + 1 }}"}}', "which converts with | int or | string"),
        ('{host: web3, link: {app.conf: "{{ 1 + }}"}}', "app.conf: "),
        ("{host: web3, link: {app.conf: /plain}}", "this link reads nothing"),
        ('{link: {app.tls: "{{ true }}"}}', "app.tls is a link, and cannot be set"),
        ('{host: web3, link: {app.conf: "{{ self.cert }}"}}', "app.cert has no value (on web3); give it"),
        ('{host: web3, link: {app.base: "{{ self.conf }}"}}', "links form a cycle: app.base -> app.conf -> app.base"),
        ('{host: web3, link: {app.base: "{{ self.base }}/x"}}', "a link cannot read the value that it replaces"),
        ('{host: web3, link: {app.packages: "{{ self.base }}"}}', "'merge: append' joins lists, and this is text"),
        ("{set: {app.packages: vim}}", "'merge: append' joins lists, and this is text; write it as [ITEM]"),
        ("{label: eu}", "has no 'set'"),
    ],
)
def test_a_fault_in_a_value_is_reported_at_its_line(site, entry, fault):
    [line] = more(site, entry).faults("commit")
    assert line.startswith("more.yaml:2: ")
    assert fault in line


def test_a_link_and_a_value_of_equal_rank_disagree_even_if_they_are_written_alike(site):
    [line] = more(site, '{label: web, set: {app.conf: "/eu/{{ host.name }}.conf"}}').faults("commit")
    assert "disagree at equal rank" in line
    more(site, '{label: web, link: {app.conf: "/eu/{{ host.name }}.conf"}}').commit()
    assert stored(site, "conf")[2] == "/eu/web3.conf"


def test_a_value_breaks_a_cycle_of_default_links_and_cannot_then_be_unset(box):
    box.write("""
        components:
          c:
            settings:
              a: {default_link: "{{ self.b }}"}
              b: {default_link: "{{ self.a }}", type: integer}
        values: [{set: {c.a: 1}}]
    """).commit()
    box.set({"c.b": 2})
    box.edit("values: [{set: {c.a: 1}}]", "")
    box.commit()
    assert box.get("c") == {"a": 2, "b": 2}
    assert "links form a cycle: c.a -> c.b -> c.a" in box.faults("unset", "c.b")[0]


def test_what_a_link_makes_from_a_secret_is_secret_on_its_hosts_alone(site):
    more(site, '{host: web3, link: {app.conf: "pw={{ db.password }}"}}').commit()
    assert stored(site, "conf") == ["/eu/web1.conf", "/eu/web2.conf", "<secret>"]
    assert column(site, "conf")[2] == "pw=hunter2"
    assert b"hunter2" not in site.stored_bytes()
    site.edit("conf: {type: string,", "conf: {type: string, secret: true,")
    site.commit()
    assert site.get("app.conf", host="web1", at=2) == "<secret>"


def test_the_link_of_a_secret_setting_is_neither_stored_nor_shown_in_clear(site):
    more(site, '{link: {db.password: "swordfish-{{ site.name }}"}}').commit()
    assert site.get("db.password", reveal=True).startswith("swordfish-")
    assert b"swordfish" not in site.stored_bytes()
    assert "swordfish" not in site.run("explain", "db.password").stdout
    assert site.check(secrets=False) == []


def test_an_optional_setting_is_missing_from_its_view_until_it_has_a_value(site):
    assert stored(site, "cert") == ["none", "/a.pem", "none"]
    assert stored(site, "key") == ["none", "/a.pem.key", "none"]
    assert stored(site, "tls") == [False, True, False]
    assert site.faults("get", "app.cert", host="web1")[0].startswith("app.cert has no value on web1")
    assert site.run("explain", "app.cert", "--host", "web1").stdout.startswith("app.cert has no value  on web1\n")
    site.set({"app.cert": "/b.pem"}, host="web1")
    assert '+ app.key = "/b.pem.key"  on web1' in site.run("diff", 1, 2).stdout
    assert keys(site.unset("app.cert", host="web1")) == [("app.cert", "web1"), ("app.key", "web1"), ("app.tls", "web1")]
    assert "cert" not in site.inventory()["hosts"]["web1"]["views"]["app"]


@pytest.mark.parametrize(
    ("link", "value"),
    [
        ("members('app') | selectattr('cert', 'defined') | map(attribute='host.name') | list", ["web2"]),
        ("members('app') | map(attribute='cert', default='-') | list", ["-", "/a.pem", "-"]),
        ("members('app')[0].cert | default('-')", "-"),
        ("members('app')[0].get('cert', '-')", "-"),
        ("['cert' in members('app')[0], 'cert' in members('app')[1]]", [False, True]),
        ("members('app')[0].keys() | list", ["base", "conf", "tls", "packages"]),
    ],
)
def test_other_components_can_ask_whether_there_is_a_value(site, link, value):
    site.write(f'components: {{front: {{settings: {{x: {{link: "{{{{ {link} }}}}"}}}}}}}}', "front.yaml").commit()
    assert site.get("front.x") == value


def test_optional_excuses_only_a_missing_value_and_not_a_mistake(site):
    site.edit("{{ self.cert }}.key", "{{ self.packages[5] }}")
    assert "there is no item 5" in site.faults()[0]


def test_tasks_and_translators_see_no_value(box):
    tasks = """
        - {name: a, file: {path: a, content: "{{ cert is defined }} {{ self.cert | default('-') }} {{ app | list }}"}}
        - {name: b, when: "{{ cert is defined }}", file: {path: b, content: "{{ cert }}"}}
    """
    box.tasks(tasks, "{cert: {optional: true}, n: {default: 1}}", "translators: {t: 't.py:T'}")
    code = "from moorage.translators import Variables\nclass T(Variables):\n    accepts = {'self': '*'}\n"
    box.write(code + "    def settings(self, inputs):\n        return dict(inputs.own)\n", "t.py")
    assert box.converge() == ["app.a"]
    assert (box.read("a"), box.get("app.t")) == ("False - ['n']", {"n": 1})
    box.set({"app.cert": "c"})
    assert (box.converge(), box.get("app.t")) == (["app.a", "app.b"], {"cert": "c", "n": 1})
    box.unset("app.cert")
    box.edit('when: "{{ cert is defined }}", ', "")
    assert "task app.b: app.cert has no value" in box.faults()[0]


def test_an_owner_may_leave_an_optional_setting_and_override_its_own_default_link(box):
    box.write(HERE).commit()
    settings = {"a": {"optional": True}, "b": {}, "c": {"default_link": "{{ self.a | default(site.name) }}"}}
    with box.open("own") as owner:
        owner.register({"settings": settings})
        assert owner.get("own") == {"b": {"pending": "owner own"}, "c": box.path.name}
        owner.set({"own.c": 1})
        assert owner.get("own.c") == 1
        owner.unset("own.c")
    box.overrule("own.c")
    assert box.get("own.c") == {"pending": "owner own"}


def test_lists_are_joined_across_layers_and_a_set_replaces_only_its_own_part(site):
    more(
        site,
        "{label: web, set: {app.packages: [nginx]}}",
        '{label: eu, link: {app.packages: ["{{ host.name }}"]}}',
        "{host: web2, set: {app.packages: [{<delete>: curl}, vim]}}",
    ).commit()
    assert stored(site, "packages") == [["curl", "web1", "nginx"], ["web2", "nginx", "vim"], ["curl", "nginx"]]
    site.run("set", "app.packages=[git]")
    assert site.set({"app.packages": ["tmux"]}).get("hides") is None
    assert stored(site, "packages")[2] == ["curl", "nginx", "tmux"]
    site.set({"app.packages": ["<delete>", "only"]}, host="web3")
    assert stored(site, "packages")[2] == ["only"]
    assert len(site.explain("app.packages", host="web3")["merged"]) == 3


@pytest.mark.parametrize(
    ("merge", "weaker", "stronger", "merged"),
    [
        ("prepend", "[a, b]", "[b, c]", ["b", "c", "a", "b"]),
        ("[prepend, unique]", "[a, b]", "[b, c]", ["b", "c", "a"]),
        ("[append, unique]", "[1, {a: 1, b: 2}]", "[true, {b: 2, a: 1}]", [1, {"a": 1, "b": 2}, True]),
        ("[deep, append]", "{a: [1], b: 2}", "{a: [3], b: <delete>}", {"a": [1, 3]}),
    ],
)
def test_ways_to_join(box, merge, weaker, stronger, merged):
    box.write(f"components: {{c: {{settings: {{x: {{merge: {merge}, default: {weaker}}}}}}}}}")
    more(box, f"{{set: {{c.x: {stronger}}}}}").commit()
    assert box.get("c.x") == merged


@pytest.mark.parametrize(
    ("setting", "fault"),
    [
        ("{optional: true, default: 1}", "is optional, but 'default' always gives it a value"),
        ('{link: "{{ 1 }}", default_link: "{{ 2 }}"}', "has both 'link' and 'default_link'"),
        ("{default_link: text}", "reads nothing"),
        ("{merge: unique, default: []}", "does not say how lists are joined"),
        ("{merge: [append, prepend], default: []}", "cannot be all of append, prepend"),
        ("{merge: apend, default: []}", "did you mean 'append'?"),
        ("{merge: append, default: {a: [1]}}", "write merge: [deep, append]"),
        ("{merge: append, maxItems: 1, default: [1, 2]}", "has more than 1 item"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(box, setting, fault):
    [line] = box.write(f"components: {{c: {{settings: {{x: {setting}}}}}}}").faults()
    assert fault in line
