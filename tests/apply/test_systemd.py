"""What systemd's manual promises, against a fake systemctl. The real one is met in the lab."""

import os

import pytest

from moorage.tasks.remote.systemd import unit_name
from tests.crashes.harness import plant
from tests.crashes.support import failure

# The unit is redis-server, and redis is its alias.
SYSTEMCTL = """
#!/bin/sh
cd "$(dirname "$0")/.."
case "$1 $3" in
show*) printf 'Id=redis-server.service\\nLoadState=loaded\\nActiveState=%s\\nUnitFileState=%s\\n' $(cat active file) ;;
"enable redis-server.service") echo enabled > file ;;
enable*) echo "Refusing to operate on alias name or linked unit file" >&2; exit 1 ;;
*) echo "$1" >> verbs ;;
esac
"""


@pytest.fixture
def with_unit(box, monkeypatch):
    def set_up(active, file, service="{unit: redis}"):
        box.write(active + "\n", "active").write(file, "file").write("", "verbs")
        return box.tasks(f"- {{name: s, service: {service}}}")

    for name, script in (("systemctl", SYSTEMCTL), ("journalctl", "#!/bin/sh")):
        (box.write(script, f"bin/{name}").path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.path}/bin:{os.environ['PATH']}")
    plant(monkeypatch, "moorage.hosts.remote.system", "return os.geteuid() == 0 and", "return True or")
    plant(monkeypatch, "moorage.tasks.remote.systemd", '"/etc/systemd/system"', repr(str(box.path)))
    return set_up


@pytest.mark.parametrize("state", ["disabled", "enabled-runtime"])
def test_a_unit_is_enabled_for_good_and_under_its_own_name(with_unit, state):
    box = with_unit("active", state)
    assert (box.converge(), box.read("file"), box.read("verbs")) == (["app.s"], "enabled\n", "")


def test_a_unit_that_is_refreshing_is_not_restarted(with_unit):
    box = with_unit("refreshing", "enabled")
    assert (box.converge(), box.read("verbs")) == ([], "")


def test_a_text_that_systemd_would_drop_is_refused(with_unit):
    box = with_unit("inactive", "disabled", r'{run: [sleep, "9"], env: {A: "\uFDD0"}}')
    assert "noncharacter" in failure(box.apply())
    assert list(box.path.glob("*.service")) == []


def test_the_longest_names_give_units_that_systemd_takes():
    names = {unit_name("s" * 64, "h" * 64, f"{'c' * 64}.{'t' * 63}{last}") for last in "ab"}
    assert len(names) == 2 and max(map(len, names)) <= 255
    assert unit_name("shop", "web-1", "app.serve") == "moorage-shop.web-1.app.serve.service"
