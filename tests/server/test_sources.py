"""The `env`, `file` and `command` sources are those of whoever sends the files."""

import msgspec
import pytest

from moorage import InputError
from moorage.client.files import packed
from moorage.client.sources import answers, local_sources
from moorage.loader.loading import load
from moorage.results.api import Question
from tests.server.support import Served
from tests.support import Sandbox

SITE = """
hosts: {far: {connection: local, labels: [web]}}
components:
  app:
    placement: {label: web}
    settings:
      release: {type: string, from: {env: REL}}
      notes: {type: string, from: {file: "{{ self.release }}.txt"}}
      word: {type: string, secret: true, from: {command: [cat, word]}}
"""
SENDERS = {"release": "v2", "notes": "the sender's notes", "word": "swordfish"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    store = str(tmp_path / "store.db")
    sender = Sandbox(tmp_path / "site", store).write(SITE).write(SENDERS["notes"], "v2.txt").write("swordfish", "word")
    home = Sandbox(tmp_path / "home", store).write("wrong", "v1.txt").write("wrong", "v2.txt").write("wrong", "word")
    monkeypatch.setenv("REL", "v1")
    with Served(sender, "--no-reconcile", at=home) as served:
        monkeypatch.setenv("REL", "v2")
        yield served


def test_an_apply_deploys_the_senders_value(served):
    box = served.box
    task = f"- {{name: t, file: {{path: {box.path}/out, content: '{{{{ self.release }}}}'}}}}"
    box.tasks(task, "{release: {type: string, from: {env: REL}}}")
    assert served.client().apply()["changed"] == 1
    assert box.read("out") == "v2"


def test_later_changes_keep_what_was_sent_and_never_take_the_servers(served):
    admin = served.client()
    admin.commit()
    assert admin.get("app", reveal=True) == SENDERS
    served.ok("POST", "/v1/orchestrator/add_host_label", json={"host": "far", "label": "new"})
    assert admin.get("app", reveal=True) == SENDERS
    assert admin.get("app.word") == "<secret>"

    admin.set({"app.release": "v1"})
    assert admin.get("app.notes") == {"pending": "whoever sends the files"}
    assert "app.notes is pending" in served.box.notices[-1]
    admin.unset("app.release")
    admin.commit()
    assert admin.get("app", reveal=True) == SENDERS


def test_what_the_sender_lacks_is_a_fault(served, monkeypatch):
    (served.box.path / "word").unlink()
    assert served.client().check(secrets=False) == []
    monkeypatch.delenv("REL")
    with pytest.raises(InputError, match=r"site\.yaml:6: app\.release: the environment variable REL is not set"):
        served.client().commit()


def test_a_sender_that_supplies_nothing_is_refused(served):
    answer = served.call("POST", "/v1/files/commit", data=msgspec.json.encode({"files": packed(served.box.path)}))
    assert (answer.status, "must supply this source" in answer.body["detail"]) == (422, True)


def test_a_server_cannot_have_the_sender_run_what_its_files_do_not_say(served):
    site = served.box.path
    sources = local_sources(load(site).edit)
    for request in ({"command": ["touch", "word"]}, {"file": "word"}, {"env": "HOME"}):
        with pytest.raises(InputError, match="these files do not have"):
            answers(site, sources, [Question(id="1", folder=sources[0].folder, json=False, request=request)])
