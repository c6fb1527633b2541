"""The bundled library, as far as it can be tested without hosts."""

import subprocess
import sys
import zipfile

import pytest

from moorage.loader.modules.describing import describe_bundled
from moorage.loader.modules.library import library_folder, library_names
from tests.files import library_page

CACHE = "hosts: {a: {address: 192.0.2.1}}\ncomponents: {cache: {use: 'moorage:memcached', placement: {count: 1}}}\n"


def test_the_reference_page_is_current():
    assert library_page.PAGE.read_text() == library_page.text(), "run `make library`"


@pytest.mark.parametrize("name", library_names())
def test_each_setting_is_typed_and_described(name):
    module = describe_bundled(name)
    assert module.description and module.settings
    assert [each.name for each in module.settings if each.type == "any" or not each.description] == []


def test_the_wheel_has_all_of_it(tmp_path):
    root = library_page.PAGE.parents[2]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    packed = {name for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist() if "/library/" in name}
    files = (path for path in (root / "src/moorage/library").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert packed == {path.relative_to(root / "src").as_posix() for path in files} != set()


def test_the_commands_list_and_show_it_and_write_nothing(box):
    listed = " ".join(box.run("module", "ls").stdout.split())
    assert "moorage:memcached A memcached server on each of its hosts moorage:" in listed
    assert "port: integer, at least 1, at most 65535; default 11211" in box.run("module", "show", "memcached").stdout
    assert "did you mean 'memcached'" in box.run("module", "show", "moorage:memcache", status=2).stderr
    assert list(box.path.iterdir()) == []


def test_the_sites_copy_follows_the_installed_one(box):
    box.write(CACHE).commit()
    box.edit("11211", "1", ".moorage/library/memcached/main.yaml")
    assert box.commit()["changes"] == []
    assert box.read(".moorage/library/memcached/main.yaml") == (library_folder("memcached") / "main.yaml").read_text()


@pytest.mark.parametrize(
    ("listen", "endpoint"), [("127.0.0.1", "127.0.0.1:11211"), ("0.0.0.0", "192.0.2.1:11211"), ("::1", "[::1]:11211")]
)
def test_memcached_gives_its_clients_an_endpoint(box, listen, endpoint):
    box.write(f"{CACHE}values: [set: {{cache.listen: '{listen}'}}]").commit()
    assert box.get("cache.endpoint") == endpoint


@pytest.mark.parametrize("listen", ["a b", "a;b", "a\n", "-a"])
def test_memcached_takes_only_an_address_to_listen_on(box, listen):
    box.write(CACHE).commit()
    assert "cache.listen" in box.faults("set", {"cache.listen": listen})[0]


def test_memcached_refuses_items_with_which_it_would_not_start(box):
    box.write(CACHE).commit()
    assert "raise 'megabytes' to 66" in box.faults("set", {"cache.largest_item_megabytes": 33})[0]


def test_the_described_keys_inside_a_setting_are_shown(box):
    user = "{required: [role], properties: {role: {type: string, description: What it may do.}, note: {}}}"
    box.write(f"settings: {{users: {{type: object, additionalProperties: {user}}}}}", "parts/db.yaml")
    shown = box.run("module", "show", "parts/db.yaml").stdout
    assert shown.endswith("users.*.role: string; required\n  What it may do.\n")
