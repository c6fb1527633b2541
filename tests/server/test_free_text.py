"""Text that would decide what runs is an admin's. These sites are only committed, so nothing runs."""

import json

import pytest

from moorage import Forbidden, InputError
from moorage.server.free_text import restrains

X = "{{ self.x }}"
DECIDING = {
    "script": {"command": {"run": ["sh", "-c", f"echo {X}"]}},
    "script after options": {"command": {"run": ["/bin/bash", "-o", "pipefail", "-ec", f"echo {X}"]}},
    "python": {"service": {"run": ["python3", "-c", f"print('{X}')"]}},
    "program": {"command": {"run": [X]}},
    "bare name": {"command": {"run": ["{{ x }}"]}},
    "wrapped": {"command": {"run": ["sudo", "-u", "app", "sh", "-c", X]}},
    "argument that is run": {"command": {"run": ["sh", "-c", 'exec "$1"', "sh", X]}},
    "path argument": {"command": {"run": ["backup", f"--to=/srv/{X}"]}},
    "removed": {"command": {"run": ["rm", "-r", X]}},
    "guard": {"command": {"run": ["true"], "unless": ["sh", "-c", X]}},
    "readiness": {"service": {"run": ["app"], "ready": {"command": ["sh", "-c", X]}}},
    "read script": {"command": {"run": ["sh"], "stdin": f"echo {X}"}},
    "library": {"command": {"run": ["true"], "env": {"LD_PRELOAD": X}}},
    "user": {"command": {"run": ["true"], "user": X}},
    "path": {"file": {"path": f"/srv/{X}", "content": ""}},
    "executable": {"file": {"path": "/srv/a", "mode": "0755", "content": X}},
    "unit file": {"file": {"path": "/etc/systemd/system/a.service", "content": X}},
    "item": {"each": [X], "command": {"run": ["sh", "-c", "{{ item }}"]}},
    "package": {"package": {"names": [X]}},
    "image": {"container": {"image": X}},
}
HARMLESS = {
    "argument": {"command": {"run": ["sh", "-c", 'echo "$1"', "sh", X]}},
    "option": {"service": {"run": ["app", f"--motto={X}"], "env": {"MOTTO": X}}},
    "content": {"file": {"path": "/etc/app.conf", "mode": "0644", "content": X}},
    "input": {"command": {"run": ["app"], "stdin": X}},
}


def commit(api, task, own=None, linked=None, **more):
    """`app.x` links to `base.word`."""
    app = {"placement": {"hosts": ["far"]}, "tasks": [{"name": "t"} | task]}
    app["settings"] = {"x": {"link": "{{ base.word }}"} | (linked or {})}
    base = {"settings": {"word": {"default": "plain"} | (own or {})}}
    api.box.write(json.dumps({"hosts": {"far": {}}, "components": {"app": app, "base": base}} | more)).commit()


@pytest.mark.parametrize("name", DECIDING)
def test_only_an_admin_sets_it(api, name):
    commit(api, DECIDING[name])
    for role in ("operator", "owner:base"):
        with pytest.raises(Forbidden, match=r"base\.word goes into '\w+' of the task app\.t.*pattern.*site\.yaml:1"):
            api.client(role).set({"base.word": "other"})
    api.client().set({"base.word": "other"})
    api.client("operator").unset("base.word")


@pytest.mark.parametrize("name", HARMLESS)
def test_data_is_an_operators(api, name):
    commit(api, HARMLESS[name])
    assert api.client("operator").set({"base.word": "any; text"})["changes"]


def test_a_schema_on_the_way_or_a_number_lets_an_operator_in(api):
    schema = {"type": "string", "pattern": "^[a-z]+$"}
    for word, where in (("own", {"own": schema}), ("linked", {"linked": schema})):
        commit(api, DECIDING["script"], **where)
        assert api.client("operator").set({"base.word": word})["changes"]
    commit(api, DECIDING["script"])
    assert api.client("operator").set({"base.word": 5})["changes"]


def test_an_owner_cannot_lift_the_restraint(api):
    owner, word = api.client("owner:base"), {"type": "string", "default": "plain", "enum": ["plain", "fancy"]}
    commit(api, DECIDING["script"], word)
    owner.register({"settings": {"word": word}})
    owner.set({"base.word": "fancy"})
    with pytest.raises(Forbidden):
        owner.register({"settings": {"word": {"type": "string", "default": "a; b"}}})
    owner.register({"settings": {"word": word | {"enum": ["plain", "fancy", "a; b"]}}})
    with pytest.raises(Forbidden):
        owner.set({"base.word": "a; b"})


def test_user_data_is_an_admins(api):
    group = {"cloud": "c", "count": 1, "image": "i", "flavor": "f", "user_data": "#!/bin/sh\n{{ base.word }}"}
    commit(api, HARMLESS["content"], machines={"vm": group})
    with pytest.raises(Forbidden, match="user data"):
        api.client("operator").set({"base.word": "other"})


def test_so_is_a_hosts_free_text(api):
    task, revisions = {"command": {"run": ["sh", "-c", "echo {{ host.location.rack }}"]}}, {}
    for rack in ("a;b", "r1", "r2"):
        commit(api, task, hosts={"far": {"location": {"rack": rack}}})
        revisions[rack] = api.box.history(1)[0]["revision"]
    api.client("operator").revert(revisions["r1"])
    with pytest.raises(Forbidden, match="the location of far"):
        api.client("operator").revert(revisions["a;b"])


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "string", "pattern": "[a-z]+"}, False),
        ({"pattern": "^[a-z]+$"}, False),
        ({"type": ["integer", "string"]}, False),
        ({"anyOf": [{"type": "integer"}, {"const": "auto"}]}, True),
        ({"type": "array", "items": {"enum": ["a"]}}, True),
        ({"type": "array"}, False),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, False),
        ({"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": False}, True),
    ],
)
def test_what_restrains(schema, expected):
    assert restrains(schema, True) is expected


@pytest.mark.parametrize("reading", ["x", "hostvars.far.x", "lookup('vars', 'x')", "vars['x']"])
def test_a_script_in_ansibles_dialect_is_an_admins_however_it_reads_the_text(api, reading):
    task = {
        "name": "t",
        "file": {"path": "/srv/a", "content": f"#jinja2: trim_blocks: True\n#!/bin/sh\n{{{{ {reading} }}}}"},
    }
    app = {"dialect": "ansible", "placement": {"hosts": ["far"]}, "tasks": [task]}
    components = {"app": app, "vars": {"settings": {"x": {"default": "plain"}}}}
    api.box.write(json.dumps({"hosts": {"far": {}}, "components": components})).commit()
    with pytest.raises(Forbidden, match=r"vars\.x goes into 'content' of the task app\.t"):
        api.client("operator").set({"vars.x": "other"})


def test_an_owner_can_neither_bring_filters_nor_drop_them(api):
    api.box.write("class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n", "shout.py")
    api.box.write(json.dumps({"components": {"base": {"filters": ["shout.py"]}}})).commit()
    with pytest.raises(InputError, match="filters"):
        api.client("owner:base").register({"filters": ["shout.py"]})
    with pytest.raises(Forbidden, match="would drop base's filters"):
        api.client("owner:base").register({"settings": {"word": {"default": "a"}}})
