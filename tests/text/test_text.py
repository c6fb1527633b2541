"""Each name and value either is refused with its place, or arrives as the text that it is."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from moorage import InputError, MoorageError
from moorage.base.host import Host
from moorage.ceph.conf import parsed
from moorage.ceph.services import nfs
from moorage.cli import output
from moorage.hosts.connection import command_for
from moorage.loader.loading import load
from tests.ceph.support import World
from tests.crashes.harness import plant
from tests.support import Sandbox
from tests.text.support import ALL_AT_ONCE, CANARY, TEXTS, filled, literal, on_a_terminal, strings

RECORD = "import json, os, sys; json.dump([sys.argv[1:], os.environ['T'], os.getcwd()], open(os.environ['TO'], 'w'))"


def refused(error):
    assert all(fault.at and fault.at.line for fault in error.faults), error
    return True


def tasks_get_every_text(box):
    def tasks(index):
        text, to = f"{{{{ app.texts[{index}] }}}}", f"{box.path}/seen-{index}"
        folder, given = f"out/in/{{{{ app.names[{index}] }}}}", {"T": text, "TO": to}
        program = {"run": [sys.executable, "-ISc", RECORD, text], "env": given, "cwd": folder}
        yield {"file": {"path": f"{folder}/%s", "content": text, "validate": ["test", "-f", "%s"]}}
        yield {"file": {"path": f"{folder}/link", "state": "link", "target": f"{{{{ app.names[{index}] }}}}"}}
        yield {"command": program}

    names = [re.sub("[\r\n]", "", text.replace("/bin/", "")) for text in TEXTS]
    values = {"texts": {"default": TEXTS}, "names": {"default": names}}
    listed = [task | {"name": f"t{index}-{n}"} for index in range(len(TEXTS)) for n, task in enumerate(tasks(index))]
    app = {"placement": {"hosts": ["here"]}, "settings": values, "tasks": listed}
    box.write(json.dumps({"hosts": {"here": {"connection": "local"}}, "components": {"app": app}})).converge()
    for index, (text, name) in enumerate(zip(TEXTS, names, strict=True)):
        folder = os.path.normpath(box.path / "out/in" / name)
        assert json.loads(box.read(f"seen-{index}")) == [[text], text, folder]
        assert (box.path / folder / "%s").read_bytes().decode() == text
        assert os.readlink(f"{folder}/link") == name
    assert (list(box.path.rglob("owned")), box.plan()["steps"]) == ([], [])


def test_values_reach_files_and_programs_as_they_are(box):
    tasks_get_every_text(box)


def test_the_checker_finds_a_shell_between(box, monkeypatch):
    through_a_shell = """['sh', '-c', ' '.join(f'"{word}"' for word in args["run"])], timeout"""
    plant(monkeypatch, "moorage.tasks.remote.commands", 'args["run"], timeout', through_a_shell)
    with pytest.raises(AssertionError):
        tasks_get_every_text(box)


def on_a_host(task, component="app", name="t", host="here"):
    placed = {"placement": {"hosts": [host]}, "tasks": [{"name": name} | task]}
    return {"hosts": {host: {"connection": "local"}}, "components": {component: placed}}


FILE = {"file": {"path": "f"}}
NAMES = {
    "host": on_a_host(FILE, host="@"),
    "label": {"hosts": {"a": {"labels": ["@"]}}},
    "component": on_a_host(FILE, component="@"),
    "task": on_a_host(FILE, name="@"),
    "setting": {"components": {"app": {"settings": {"@": {"default": 1}}}}},
    "owner": on_a_host({"file": {"path": "f", "owner": "@"}}),
    "account": on_a_host({"user": {"name": "@"}}),
    "group": on_a_host({"user": {"name": "a", "groups": ["@"]}}),
    "package": on_a_host({"package": {"names": ["@"]}}),
    "unit": on_a_host({"service": {"unit": "@"}}),
    "unit's user": on_a_host({"service": {"run": ["a"], "user": "@"}}),
    "variable": on_a_host({"service": {"run": ["a"], "env": {"@": "a"}}}),
    "address": {"hosts": {"a": {"address": "@"}}},
    "login": {"hosts": {"a": {"ssh": {"user": "@"}}}},
}


@pytest.mark.parametrize("slot", NAMES)
def test_a_name_that_could_mean_something_is_refused(box, slot):
    for text in TEXTS:
        with pytest.raises(InputError) as caught:
            box.write(json.dumps(filled(NAMES[slot], literal(text)))).check()
        assert refused(caught.value)


def test_a_site_may_have_any_name_and_keeps_to_its_own_folder(box, own_home):
    name = "../a $(b) %h\n'é"
    box.write(json.dumps(on_a_host(FILE) | {"site": {"name": name}})).converge()
    assert [path.name for path in (own_home / "state").iterdir()] == [":2e:2e:2fa:20:24:28b:29:20:25h:0a:27:c3:a9"]


def test_ssh_takes_an_address_and_a_user_for_what_they_are(box, tmp_path):
    """With -G, ssh only prints what it would do."""
    config = 'it\'s -a "con fig" %h'
    box.write("Port 2222", config)
    host = {"address": "fe80::1%lo", "ssh": {"user": "corp\\a.b@c$", "config": config}, "python": ALL_AT_ONCE}
    box.write(json.dumps({"hosts": {"a": host}}))
    words = command_for(load(box.path).edit.declarations["host"].entries["a"], box.path, 30)
    shown = subprocess.run(["ssh", "-G", *words[1:]], capture_output=True, text=True, check=True).stdout.splitlines()
    assert {"user corp\\a.b@c$", "port 2222"} <= set(shown)
    split = subprocess.run(["sh", "-c", f"printf '%s\\0' {words[-1]}"], capture_output=True, cwd=tmp_path).stdout
    assert split.decode().split("\0")[:-1] == command_for(Host("", local=True, python=ALL_AT_ONCE), box.path, 30)


def service(kind, **spec):
    return {"service_type": kind, "service_id": "a", "spec": spec}


def export(**keys):
    return service("nfs", exports=[{"filesystem": "a", "clients": ["*"]} | keys])


CEPH = {
    "pool": {"ceph": {"pools": {"@": {}}}},
    "application": {"ceph": {"pools": {"a": {"application": "@"}}}},
    "device class": {"ceph": {"pools": {"a": {"device_class": "@"}}}},
    "client": {"ceph": {"clients": {"@": {"caps": {"mon": "allow r"}}}}},
    "caps": {"ceph": {"clients": {"a": {"caps": {"mon": "allow @"}}}}},
    "file system": {"ceph": {"filesystems": {"@": {}}}},
    "network": {"ceph": {"public_network": "@"}},
    "section": {"ceph": {"config": {"osd.@": {"a": 1}}}},
    "option": {"ceph": {"config": {"osd": {"@": 1}}}},
    "value": {"ceph": {"config": {"osd": {"a": "@"}}}},
    "ceph.conf": {"ceph": {"config": {"global": {"mgr_initial_modules": "@"}}}},
    "rack": {"service_type": "host", "hostname": "h4", "labels": ["ceph"], "location": {"rack": "@"}},
    "OSD spec": {
        "service_type": "osd",
        "service_id": "@",
        "placement": {"label": "ceph"},
        "data_devices": {"all": True},
    },
    "service": service("mds") | {"service_id": "@"},
    "realm": service("rgw", rgw_realm="@"),
    "namespace": service("nfs", namespace="@"),
    "NFS pool": service("nfs", pool="@"),
    "path": export(path="/@"),
    "pseudo": export(pseudo="/@"),
    "clients": export(clients=["@"]),
    "exported file system": export(filesystem="@"),
    "iqn": service("iscsi", iqn="iqn.@"),
    "image": service("iscsi", images={"@": "1G"}, initiators=["*"]),
    "initiator": service("iscsi", images={"a": "1G"}, initiators=["iqn.@"]),
}


def ceph_gets_only_text(world, slot):
    """Whole, it may be an argument to librados. In a file, it may stand in Ganesha's quotes, or be plain words."""
    for text in TEXTS:
        written = literal(text) if slot in ("value", "ceph.conf") else text
        try:
            world.declare(ceph=json.dumps(filled(CEPH[slot], written)))
        except InputError as error:
            assert refused(error)
            continue
        sent = strings([step.call.args for step in world.component_plan().steps if step.call])
        found = {each for each in sent if CANARY in each}
        assert found, "it was dropped"
        for each in found - {text, f"allow {text}".strip()}:
            if slot == "ceph.conf":
                assert parsed(each).keys() == {"global"} and not set("\"'\\#;$") & set(each)
            elif slot in ("path", "pseudo"):
                assert CANARY not in re.sub(r'"[^"\\\n]*";\n', "", each) and f'"/{text}"' in each
            else:
                assert re.fullmatch(r"[\w.:-]+", text), each


@pytest.mark.parametrize("slot", CEPH)
def test_ceph_gets_only_text(tmp_path, slot):
    ceph_gets_only_text(World(tmp_path).running(), slot)


def test_the_checker_finds_a_quote_in_an_export(tmp_path, monkeypatch):
    monkeypatch.setattr(nfs, "_PATH", re.compile("/.*"))
    with pytest.raises(AssertionError):
        ceph_gets_only_text(World(tmp_path).running(), "path")


def test_the_store_keeps_any_text_under_any_directory(tmp_path):
    box = Sandbox(tmp_path / "file:a'; DROP TABLE blobs; --?mode=ro#%41")
    box.write("site: {name: a}\ncomponents: {app: {settings: {t: {type: string, default: a}}}}").commit()
    box.set({"app.t": ALL_AT_ONCE})
    assert (box.get("app.t"), (box.path / ".moorage/store.db").is_file()) == (ALL_AT_ONCE, True)


def test_a_value_in_a_url_adds_no_header_and_can_be_encoded(box):
    seen = []

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.path)
            self.send_response(200)
            self.end_headers()

    def fetching(**source):
        given = {"t": {"default": ALL_AT_ONCE}, "u": {"from": source}}
        return box.write(json.dumps({"components": {"app": {"settings": given}}})).commit()

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        for source in ({"url": url + "{{ app.t }}"}, {"url": url, "headers": {"A": "{{ app.t }}"}}):
            with pytest.raises(MoorageError, match="malformed"):
                fetching(**source)
        fetching(url=url + "?q={{ app.t | urlencode }}")
        server.shutdown()
    assert set(map(unquote, seen)) == {f"/?q={ALL_AT_ONCE}"}


def terminal_gets_only_text(box):
    given = json.dumps({"t": {"type": "string", "default": ALL_AT_ONCE}})
    box.tasks(
        """
        - {name: f, file: {path: f, content: "{{ app.t }}"}}
        - {name: c, command: {run: [sh, -c, 'echo "$0"; exit 1', "{{ app.t }}"]}}
        """,
        given,
    )
    lines = ("plan", "apply --yes", "set app.t=@@", "get app.t --host here", "render", "explain app.t --host here")
    lines += ("diff 1 2", "export", "status", "render --json", "get @", "plan --host @", "commit --no-such@")
    for line in lines:
        written = on_a_terminal(box, *filled(line.split(), ALL_AT_ONCE))
        assert CANARY in written, line
        assert not re.search("\x1b\\[2J|\x9b|\u202e", written), line


def test_a_terminal_gets_no_control_sequence(box):
    terminal_gets_only_text(box)


def test_the_checker_finds_output_that_is_not_escaped(box, monkeypatch):
    monkeypatch.setattr(output, "printable", str)
    with pytest.raises(AssertionError, match="plan"):
        terminal_gets_only_text(box)
