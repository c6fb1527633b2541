"""`moorage inventory`."""

import json

import pytest

from moorage import InputError
from tests.readers.support import PASSWORD, committed


def test_what_is_masked_or_pending_is_named_and_left_out(box):
    found = committed(box).json("inventory")
    web1 = found["hosts"]["web1"]
    assert (list(found["hosts"]), found["site"]["views"]) == (["idle", "web1", "web2"], {"db": {"port": 5432}})
    assert list(web1["views"]["my-app"]) == ["workers", "mode", "text", "mixed"]
    assert sorted(web1["missing"]) == ["late.id", "my-app.hiera", "my-app.password"]
    assert (sorted(web1["secret"]), list(web1["translations"]["my-app"])) == (
        ["my-app.hiera", "my-app.password"],
        ["vars"],
    )
    assert PASSWORD not in json.dumps(found)


def test_one_hosts_export_holds_nothing_else_and_is_private(box, tmp_path):
    committed(box).run("inventory", "--host", "web2", "--reveal", "--to", file := tmp_path / "out/web2.json")
    found = json.loads(file.read_text())
    assert (found["site"], list(found["hosts"]), file.stat().st_mode & 0o777) == (None, ["web2"], 0o600)
    assert found["hosts"]["web2"]["views"]["my-app"]["password"] == PASSWORD
    assert "no host wbe2" in box.run("inventory", "--host", "wbe2", "--to", file, status=2).stderr
    assert json.loads(file.read_text()) == found


def test_an_owner_reveals_nothing(box):
    with committed(box).open("late") as site, pytest.raises(InputError, match="may not reveal"):
        site.inventory(reveal=True)
