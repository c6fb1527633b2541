"""One suite for `Site` and for `RemoteSite`, whose server has no checkout."""

import inspect
import threading
from contextlib import ExitStack

import pytest

from moorage import Absent, InputError, Stale
from moorage.client import RemoteSite
from moorage.orchestrator import (
    DeviceSelection,
    DriveGroupSpec,
    InventoryNode,
    OrchestratorClientMixin,
    OrchestratorValidationError,
    SiteOrchestrator,
    set_backend,
)
from moorage.reconcile.progress import Progress
from moorage.site import Site
from tests.server.support import SITE, TRANSLATOR, Served
from tests.support import Sandbox, keys, names

both = pytest.mark.parametrize("way", ["local", "remote"])


def opened(served, way, owner=None):
    return served.box.open(owner) if way == "local" else served.client(f"owner:{owner}" if owner else "admin")


@pytest.fixture
def site(api, way):
    with opened(api, way) as site:
        yield site


def test_the_twins_have_the_same_methods():
    def methods(twin):
        found = inspect.getmembers(twin, inspect.isfunction)
        parameters = {name: inspect.signature(it).parameters.values() for name, it in found if name[0] != "_"}
        return {name: [(it.name, it.kind, it.default) for it in each] for name, each in parameters.items()}

    assert methods(RemoteSite) == methods(Site)


def test_every_read_gives_the_same(api):
    api.box.set({"app.motto": "ünï {{ x }}", "db.password": "swordfish-2"})
    reads = [
        lambda it: it.get("app", host="web1", versioned=True),
        lambda it: it.get("app.vars.workers", host="web1", reveal=True),
        lambda it: it.get("db.port", at=1),
        lambda it: it.explain("app.dsn", host="web2"),
        lambda it: it.history(),
        lambda it: it.history(1),
        lambda it: it.diff(1, reveal=True),
        lambda it: it.export(),
        lambda it: it.export("app.vars", reveal=True),
        lambda it: it.render("web1"),
        lambda it: it.inventory(),
        lambda it: it.inventory(["web2", "nine"], site_wide=False),
        lambda it: it.check(),
        lambda it: it.watch("app", since=1),
        lambda it: it.plan(),
        lambda it: it.status(),
        lambda it: it.tokens(),
        lambda it: it.reconciler(),
    ]
    remote = api.client()
    with api.box.open() as local:
        for read in reads:
            api.box.notices.clear()
            assert read(remote) == read(local)
            half = len(api.box.notices) // 2
            assert api.box.notices[:half] == api.box.notices[half:]


@both
def test_values_are_previewed_written_and_taken_back(site):
    head = site.history(1)[0]["revision"]
    preview = site.set({"db.port": 6000}, dry_run=True)
    assert keys(preview) == [("db.port", None), ("app.db_port", "web1"), ("app.db_port", "web2")]
    assert site.set({"db.port": 6000}, if_revision=head) == preview | {"revision": head + 1}
    assert keys(site.set({"app.motto": "hi"}, label="eu")) == [("app.motto", "web1")]
    assert keys(site.unset("app.motto", label="eu")) == [("app.motto", "web1")]
    assert keys(site.rotate("db.salt")) == [("db.salt", None)]
    site.revert(head)
    assert site.get("app.db_port", host="web2") == 5432


@both
def test_hiding_narrower_values_is_asked(site):
    with pytest.raises(InputError, match="nothing was changed"):
        site.set({"app.workers": 1}, confirm=lambda report: not report["hides"])
    assert site.get("app.workers", host="web1") == 16


@both
def test_errors_keep_their_type_and_their_faults(site, api):
    for error, words, call in (
        (Stale, "the store is at revision", lambda: site.set({"db.port": 1}, if_revision=0)),
        (Absent, "did you mean 'web1'", lambda: site.get("app", host="wab1")),
        (Absent, "did you mean 'port'", lambda: site.get("db.prot")),
        (Absent, "revision 9999 does not exist", lambda: site.diff(9999)),
        (InputError, "65535", lambda: site.set({"db.port": 70000})),
        (InputError, "there is no host 'nine'", lambda: site.plan(hosts="nine")),
    ):
        with pytest.raises(error, match=words):
            call()
    api.box.edit("{{ db.port }}", "{{ db.prot }}")
    with pytest.raises(InputError) as caught:
        site.commit()
    assert [(*fault.at, fault.cure) for fault in caught.value.faults] == [("site.yaml", 15, "did you mean 'port'?")]


@both
def test_an_owner_registers_writes_and_watches(api, way):
    with opened(api, way, "cache") as cache:
        links = {"size": {"type": "integer"}, "port": {"link": "{{ db.port }}"}}
        since = cache.register({"settings": links})["revision"]
        assert cache.get("cache")["size"].keys() == {"pending"}
        since = cache.set({"cache.size": 3})["revision"]
        assert cache.watch(since=since, timeout=0.05) == {"revision": since, "views": []}
        (later := threading.Timer(0.2, api.box.set, [{"db.port": 1}])).start()
        assert cache.watch(since=since, timeout=60)["views"][0]["settings"] == {"port": "link"}
        later.join()
        with pytest.raises(InputError, match="not cache's to write"):
            cache.set({"db.port": 2})
        assert ("cache.size", None) in keys(cache.unregister())


@both
def test_the_orchestrator_reads_writes_and_refuses(api, way, monkeypatch):
    monkeypatch.setenv("MOORAGE_TOKEN", api.token("admin"))
    set_backend(SiteOrchestrator(api.box.open()) if way == "local" else api.url)
    try:
        it = OrchestratorClientMixin()
        group = DriveGroupSpec("nowhere*", data_devices=DeviceSelection(rotates=True))
        good, *bad = (
            it.add_host_label("web2", "new"),
            it.drain_host("nine"),
            it.create_osds(group),
            it.add_host(7.5, []),
        )
        it._orchestrator_wait([good, *bad, hosts := it.get_hosts()])
        assert (good.is_persistent, good.is_effective, good.result) == (True, False, "web2")
        assert all(isinstance(each.exception, OrchestratorValidationError) for each in bad)
        assert "nine" in str(bad[0].exception)
        assert hosts.result[1] == InventoryNode("web2", [], hosts.result[1].addr, ["web", "new"], "")
        assert any(it.wait([good]) for _ in range(30))
        assert good.is_effective
    finally:
        set_backend(None)


class Told(Progress):
    def __init__(self):
        self.told = []

    def planned(self, plan):
        self.told.append(names(plan))

    def began(self, step):
        self.told.append(f"began {step.name}")

    def ended(self, entry):
        self.told.append(f"{entry.state} {entry.step.name}")


@both
def test_a_site_is_planned_applied_and_destroyed(tmp_path, way):
    store, out = str(tmp_path / "store.db"), tmp_path / "out"
    box = Sandbox(tmp_path / "site", store).write("{{ app.word }}\n", "../common/text.j2")
    box.tasks(f"- {{name: text, file: {{path: {out}, template: ../common/text.j2}}}}", "{word: {default: one}}")
    with ExitStack() as stack:
        if way == "remote":
            site = stack.enter_context(Served(box, "--no-reconcile", at=Sandbox(tmp_path / "empty", store))).client()
        else:
            site = stack.enter_context(box.open())
        with pytest.raises(InputError, match="nothing was changed"):
            site.apply(confirm=lambda plan: False)
        with pytest.raises(Stale, match="the plan is now"):
            site.apply(expect="0" * 16)
        assert not out.exists()
        result = site.apply(expect=site.plan()["hash"], confirm=lambda plan: True, progress=(progress := Told()))
        assert (result["changed"], out.read_text()) == (1, "one\n")
        assert progress.told == [["app.text"], "began text", "changed text"]
        assert site.apply(revision=site.set({"app.word": "two"})["revision"])["changed"] == 1
        assert (out.read_text(), site.status()["drifted"]) == ("two\n", 0)
        with pytest.raises(Stale):
            number = site.set({"app.word": "three"})["revision"]
            site.apply(revision=number, confirm=lambda plan: bool(box.set({"app.word": "newer"})))
        assert out.read_text() == "two\n"
        assert (site.destroy()["changed"], out.exists()) == (1, False)


def test_a_source_that_is_sent_stays_private_or_executable(tmp_path):
    store, modes = str(tmp_path / "store.db"), {"key": 0o600, "script": 0o755, "page": 0o644}
    box = Sandbox(tmp_path / "site", store)
    for name, mode in modes.items():
        (box.write(name, name).path / name).chmod(mode)
    box.tasks("\n".join(f"- {{name: {name}, file: {{path: {tmp_path / name}, source: {name}}}}}" for name in modes))
    with Served(box, "--no-reconcile", at=Sandbox(tmp_path / "empty", store)) as served:
        served.client().apply()
    assert {name: (tmp_path / name).stat().st_mode & 0o777 for name in modes} == modes


def test_the_command_line_works_from_afar(api, tmp_path, monkeypatch):
    far = Sandbox(tmp_path / "site").write(SITE.replace("hello", "ahoy")).write(TRANSLATOR, "vars.py")
    assert "MOORAGE_TOKEN_FILE" in far.run("--server", api.url, "history", status=2).stderr
    made = api.box.run("token", "create", "--role", "admin", "--name", "deploys", "--expires", "1h").stdout
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf" + made.replace("\n", "\r\n").encode())
    monkeypatch.setenv("MOORAGE_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("MOORAGE_SERVER", api.url)
    assert keys(far.json("commit")) == [("app.motto", "web1"), ("app.motto", "web2")]
    far.run("set", "app.motto=0644", "app.workers=0x10", "--host", "web2")
    assert api.box.get("app", host="web2").items() >= {"motto": "0644", "workers": 16}.items()
    assert api.box.history(1)[0]["author"] == "deploys (admin)"
    assert [row["hostname"] for row in far.json("orch", "host", "ls")] == ["web1", "web2"]
    far.write("service_type: host\nhostname: web2\nlabels: [1.10]\nlocaton: {}", "spec.txt")
    assert "spec.txt:4" in far.run("orch", "apply", "-i", far.path / "spec.txt", status=2).stderr
    far.edit("locaton", "location", "spec.txt")
    assert far.json("orch", "apply", "-i", far.path / "spec.txt")["effective"]
    assert api.box.inventory("web2")["hosts"]["web2"]["host"]["labels"] == ["web", "1.10"]
    assert not (far.path / ".moorage").exists()
