"""Every fault is reported with its place and its cure, and nothing is stored."""

import pytest

MANY = """
hosts:
  web1: {address: 192.0.2.11, lables: [web]}
components:
  db:
    settings:
      port: {type: integer, default: many}
  app:
    placement: {hosts: [web2]}
    settings:
      a: {link: "{{ db.prot }}"}
      b: {link: "{{ dv.port }}"}
      c: {link: "{{ hosts.db1.address }}"}
  ring:
    settings:
      x: {link: "{{ self.y }}"}
      y: {link: "{{ ring.x }}"}
"""


def test_one_run_reports_every_fault(box):
    box.write(MANY).write("components: {db: {}}", "twice.yaml")
    for command in (["check"], ["commit"], ["plan"], ["apply", "--yes"]):
        assert box.run(*command, status=2).stderr.splitlines() == [
            "site.yaml:2: unknown key 'lables' in host web1; did you mean 'labels'?",
            'site.yaml:6: db.port: the default does not fit: "many" is not of type "integer"; '
            "correct it, or the schema",
            "site.yaml:8: app is placed on the unknown host 'web2'; did you mean 'web1'?",
            "site.yaml:10: app.a: db.prot does not exist; did you mean 'port'?",
            "site.yaml:11: app.b: there is no component 'dv'; choose from app, db, ring",
            "site.yaml:12: app.c: hosts.db1 does not exist; choose from web1",
            "site.yaml:15: links form a cycle: ring.x -> ring.y -> ring.x; give one of them a value",
            "twice.yaml:1: the component 'db' is declared twice, here and at site.yaml:4; remove or rename one",
        ]
    assert not (box.path / ".moorage").exists()
    assert box.json("check", status=2)["faults"][0]["line"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hots: {}", "did you mean 'hosts'?"),
        ("placement: {label: a}", "this Ceph spec has no 'service_type'"),
        ("{placement: {label: a}, tasks: []}", "unknown key 'placement' in a site file"),
        ("[a, b]", "must be a mapping"),
        ("format: 2", "reads format 1 only"),
        ("hosts: [a]", "must be a mapping"),
        ("hosts: {a: {}, a: {}}", "declared twice"),
        ("hosts: {a b: {}}", "cannot be named"),
        ("hosts: {a: {address: -oProxyCommand=x}}", "a host name or an IP address"),
        ("hosts: {a: {ssh: {port: 70000}}}", "from 1 to 65535"),
        ("components: {a: {migrations: [{from: 1, rename: {x: y}}]}}", "has no setting 'y'"),
        ("hosts: {a: {labels: 'x, y'}}", "cannot be a label"),
        ("include: [missing.yaml]", "there is no file 'missing.yaml'"),
        ("components: {host: {}}", "reserved"),
        ("components: {a: {use: missing.yaml}}", "cannot read missing.yaml"),
        ("components: {a: {use: site.yaml}}", "site.yaml uses itself"),
        ("components: {a: {settings: {x: 1}}}", "must be a mapping"),
        ("components: {a: {settings: {x: {type: int}}}}", "did you mean 'integer'?"),
        ("components: {a: {settings: {x: {default: 1, maximun: 3}}}}", "did you mean 'maximum'?"),
        ("components: {a: {settings: {x: {default: 1, maximum: big}}}}", "is not valid"),
        ("components: {a: {settings: {x: {$ref: 'http://127.0.0.1:9/x'}}}}", "is not valid"),
        ("components: {a: {settings: {x: {default: a, format: ip4}}}}", "is not valid"),
        ("components: {a: {settings: {x: {link: '{{ site.name | int }}'}}}}", "no number"),
        ("components: {a: {settings: {x: {type: string}}}}", "it has no value"),
        ("components: {a: {settings: {x: {default: 1, link: '{{ b.c }}'}}}}", "has both"),
        ("components: {a: {settings: {x: {link: b.c}}}}", "reads nothing"),
        ("components: {a: {settings: {x: {link: {{ b.c }}}}}}", "put it in quotes"),
        ("components: {a: {settings: {x: {link: '{{ b. }}'}}}}", "not valid Jinja"),
        ("components: {a: {settings: {x: {link: '{{ host.name }}'}}}}", "no placement"),
        ("components: {a: {settings: {x: {link: '{{ 9 ** (9 ** 9) }}'}}}}", "too large"),
        ("components: {a: {settings: {x: {link: '{{ site.name.__class__ }}'}}}}", "cannot read '__class__'"),
        ("components: {a: {settings: {x: {generate: pasword}}}}", "did you mean 'password'?"),
        ("components: {a: {settings: {x: {output: {task: t}}}}}", "has no command 't'"),
        ("components: {a: {placement: {count: 1}}}", "wants 1 hosts, and 0 qualify"),
        ("components: {a: {placement: {label: }}}", "is empty"),
        ("components: {a: {after: [b]}, b: {after: [a]}}", "forms a cycle"),
        ("components: {a: {after: [c]}}", "there is no such component"),
        ("components: {a: {serial: 0}}", "a number of hosts"),
        ("components: {a: {tasks: [{name: t, command: {run: [x]}}]}}", "no placement"),
        ("values: [{set: {a.b: 1}}]", "there is no component 'a'"),
        ("values: [{host: a, label: b, set: {}}]", "has both"),
        ("values: [{host: , set: {}}]", "is empty"),
        ("values: [{host: null, set: {}}]", "must be a name"),
        ("{hosts: {web-1: {}}, components: {a: {settings: {x: {link: '{{ hosts.web-1 }}'}}}}}", "hosts['web-1']"),
        ("hosts: {a: {}\n", "not valid YAML"),
    ],
)
def test_a_fault_names_its_place_and_cause(box, text, message):
    faults = box.write(text).faults()
    assert faults[0].startswith("site.yaml:1: ") or "YAML" in message
    assert message in faults[0]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("{file: {path: x}}", "has no 'name'"),
        ("{name: t}", "exactly one kind"),
        ("{name: t, fiel: {}}", "did you mean 'file'?"),
        ("{name: t, file: {content: x}}", "needs 'path'"),
        ("{name: t, file: {path: x, mode: rw}}", "'mode' must be three or four octal digits"),
        ("{name: t, file: {path: x, content: a, source: site.yaml}}", "has both"),
        ("{name: t, file: {path: x, template: missing}}", "cannot read missing"),
        ("{name: t, file: {path: x, state: link}}", "go together"),
        ("{name: t, file: {path: x, content: a, validate: [cat]}}", "does not name the file"),
        ("{name: t, file: {path: '{{ app.nope }}'}}", "app.nope does not exist"),
        ("{name: t, file: {path: '{{ db.port }}'}}", "a task sees only app and host"),
        ("{name: t, file: {path: '{{ item }}'}}", "only in a task that has 'each'"),
        ("{name: t, file: {path: x, input: ini}}", "has no translator 'ini'"),
        ("{name: t, each: 3, file: {path: x}}", "must be a list"),
        ("{name: t, each: [1, 2], file: {path: x}}", "manages x, as does app.t"),
        ("{name: t, command: {run: echo hi}}", "for a shell, write"),
        ("{name: t, command: {run: [x], env: {A B: c}}}", "variables' names"),
        ("{name: t, command: {run: [x], rerun_on: [t]}}", "forms a cycle"),
        ("{name: t, package: {names: [--purge]}}", "NAME or NAME=VERSION"),
        ("{name: t, service: {run: [x], unit: x}}", "exactly one"),
        ("{name: t, service: {run: [x], restart_on: [config]}}", "there is no task app.config"),
        ("{name: t, service: {run: [x], ready: {tcp: http}}}", "PORT or HOST:PORT"),
    ],
)
def test_a_fault_in_a_task(box, task, message):
    (fault,) = box.tasks(f"- {task}").faults()
    assert fault.startswith("site.yaml:8: ")
    assert message in fault


def test_a_fault_in_a_template_has_the_templates_line(box):
    box.tasks("- {name: t, file: {path: x, template: t/a.j2}}").write("one\n{{ app.two }}\n{{ app.three }}", "t/a.j2")
    assert [fault.split(": ")[0] for fault in box.faults()] == ["t/a.j2:2", "t/a.j2:3"]


def test_a_file_that_cannot_be_read_is_not_blamed_on_what_refers_to_it(box):
    box.write("components: {a: {placement: {hosts: [h]}}}").write("hosts:\n\th: {}", "hosts.yaml")
    (fault,) = box.faults()
    assert fault.startswith("hosts.yaml:2: ")


def test_a_directory_without_files_is_no_empty_site(box):
    assert "there are no site files" in box.run("apply", "--yes", status=2).stderr


def test_faults_in_tasks_are_found_without_a_host(box):
    box.write("""
        components:
          a:
            placement: {label: none}
            tasks:
              - {name: one, command: {run: echo hi}}
              - {name: two, file: {path: "{{ a.nope }}", mode: rw}}
              - {name: three, file: {path: x, state: directory, content: x}}
    """)
    assert [fault.split(":")[1] for fault in box.faults()] == ["5", "6", "6", "7"]
