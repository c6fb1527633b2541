"""The code that runs on hosts, in this process. It has no way to run a program here."""

import pytest

from moorage.hosts.remote.programs import Ran
from moorage.hosts.remote.system import Failure
from moorage.reboots.remote import boot, need

MAPS = """\
55d0c0a00000-55d0c0a28000 r-xp 00002000 fe:01 131  /usr/sbin/sshd (deleted)
7f1e4c000000-7f1e4c156000 r-xp 00026000 fe:01 132  /usr/lib64/libc.so.6;65a1f2c3 (deleted)
7f1e4d000000-7f1e4d156000 r-xp 00026000 fe:01 133  /usr/lib/x86_64-linux-gnu/libssl.so.3.dpkg-new (deleted)
7f1e4e000000-7f1e4e156000 r-xp 00026000 fe:01 134  /usr/lib/x86_64-linux-gnu/libz.so.1
7f1e4f000000-7f1e4f156000 r--p 00000000 fe:01 135  /usr/lib/locale/locale-archive (deleted)
7f1e50000000-7f1e50156000 r-xs 00000000 00:01 136  /memfd:jit (deleted)
7f1e51000000-7f1e51156000 r-xp 00000000 fe:01 137  /tmp/libnetty.so (deleted)
7f1e52000000-7f1e52156000 rw-p 00000000 00:00 0
"""


class Programs:
    """A fake of running programs, which only notes them."""

    def __init__(self):
        self.ran = []
        self.status = 0

    def __call__(self, words, **_):
        self.ran.append(words)
        return Ran(self.status, "", "Operation inhibited by backup")


@pytest.fixture(autouse=True)
def programs(monkeypatch, tmp_path):
    programs = Programs()
    monkeypatch.setattr(boot, "run", programs)
    monkeypatch.setattr(boot, "_ORDERED", str(tmp_path / "ordered"))
    monkeypatch.setattr(boot, "boot_id", lambda: "this boot")
    return programs


def test_an_order_holds_for_one_boot_and_never_for_the_controllers(programs):
    assert boot.reboot(None, "an earlier boot", "another machine") is False
    with pytest.raises(Failure, match="Moorage runs on this machine"):
        boot.reboot(None, "this boot", "this boot")
    assert programs.ran == []
    assert boot.reboot(None, "this boot", "another machine") is True
    assert programs.ran == [["systemctl", "reboot"]]


def test_a_refused_order_is_not_taken_for_one_that_is_under_way(programs, tmp_path):
    programs.status = 1
    with pytest.raises(Failure, match="`systemctl reboot` failed"):
        boot.reboot(None, "this boot", "another machine")
    assert not (tmp_path / "ordered").exists()


def test_only_replaced_code_of_packages_calls_for_a_reboot():
    assert need.replaced_in(MAPS) == ["sshd", "libc.so.6", "libssl.so.3"]
