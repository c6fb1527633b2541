from moorage.results.commands import Listening
from moorage.server.app import routes
from moorage.site import Site
from tests.compatibility import printed
from tests.compatibility.cloud_stub import STUB, stub
from tests.compatibility.surface import current, missing, promised


def test_the_public_surface_only_grows():
    now, before = current(), promised()
    assert missing(before, now) == [], "users rely on these; put them back"
    assert missing(now, before) == [], "if these are meant to be public for good, run `make surface`"


def test_the_cloud_librarys_stub_matches_its_registry():
    assert STUB.read_text() == stub(), "run `make surface`"


def test_a_planted_removal_of_each_kind_is_found(monkeypatch):
    from moorage.cli.commands.history import history_command

    monkeypatch.delattr(Site, "rotate")
    monkeypatch.setattr(Site, "history", lambda self, most=None: None)
    monkeypatch.setattr(history_command, "params", history_command.params[1:])
    monkeypatch.setattr("moorage.loader.values.ValueKeys.known", {"host", "label", "link", "set"})
    monkeypatch.setattr("tests.compatibility.surface.routes", lambda: routes()[1:])
    monkeypatch.setitem(printed.OWN, "init", Listening)
    gone = missing(promised(), current())
    assert len(gone) == 8
    assert {
        "$ moorage history | --limit= -n=",
        "file site.values.[] | priority",
        "moorage.site.Site | rotate",
        "result of $ moorage init --json | .files:array .files[]:string",
        "moorage.site.Site.history() | 0:limit=None",
    } < set(gone)
