"""Valid edits and commands that would lose a secret, show one, or write over a file."""

import pytest

from moorage import InputError
from tests.support import Sandbox

SITE = """
components:
  vault:
    settings:
      key: {generate: password}
      login:
        from: {file: login.txt}
        secret: true
"""
TRANSLATOR = "from moorage.translators import Hiera\n\nclass Data(Hiera):\n    accepts = {'self': '*'}\n"


@pytest.fixture
def vault(box):
    box.write("hunter22", "login.txt").write(SITE).commit()
    return box


def test_a_rename_keeps_its_secret_or_is_refused_and_so_does_undoing_it(vault):
    key = vault.get("vault.key", reveal=True)
    for old, new in (("vault", "safe"), ("safe", "vault")):
        vault.write(SITE.replace("vault:", f"{new}:"))
        for method in ("check", "commit"):
            assert f"add `renamed_from: {old}`" in vault.faults(method)[0]
        vault.edit(f"{new}:", f"{new}:\n    renamed_from: {old}")
        vault.commit()
        assert vault.get(f"{new}.key", reveal=True) == key


def test_a_new_component_can_take_anothers_place(vault):
    key = vault.get("vault.key", reveal=True)
    vault.write("components: {}").commit()
    vault.write(SITE.replace("vault:", "safe:")).commit()
    assert vault.get("safe.key", reveal=True) != key


def test_a_secret_is_shown_only_when_the_files_say_so(vault):
    vault.edit("        secret: true\n", "")
    for method in ("commit", "render", "plan"):
        assert "vault.login was secret" in vault.faults(method)[0]
    assert b"hunter22" not in vault.stored_bytes()
    vault.write(SITE.replace("secret: true", "secret: false")).commit()
    assert vault.get("vault.login") == "hunter22"


@pytest.mark.parametrize("name", ["site.yaml", "login.txt", ".moorage/store.db"])
def test_an_inventory_replaces_only_an_earlier_one(vault, name):
    before = (vault.path / name).read_bytes()
    assert "is not an export" in vault.run("inventory", "--to", vault.path / name, status=2).stderr
    assert (vault.path / name).read_bytes() == before
    for _ in range(2):
        vault.run("inventory", "--to", vault.path / "export.json")


@pytest.mark.parametrize("folder", [".", "parts"])
def test_a_translators_results_replace_no_site_file(box, folder):
    box.write(TRANSLATOR, "give.py").write("include: [parts/site.yaml]")
    box.write("components: {app: {translators: {hiera: '../give.py:Data'}}}", "parts/site.yaml").commit()
    before = box.read(f"{folder}/site.yaml")
    box.run("export", "app.hiera", "--to", box.path / folder, status=2)
    assert box.read(f"{folder}/site.yaml") == before


def test_a_backup_replaces_only_one_of_the_same_store(vault, tmp_path):
    other = Sandbox(tmp_path / "other").write("components: {}")
    other.commit()
    for _ in range(2):
        vault.backup(tmp_path / "backup")
    with pytest.raises(InputError, match="the backup of another store"):
        other.backup(tmp_path / "backup")


def test_destroy_says_when_it_has_found_no_site(box):
    assert "nothing has been committed" in box.write("components: {}").destroy()["warnings"][0]
