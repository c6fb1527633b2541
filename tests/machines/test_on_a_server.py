"""The code that runs on a machine, on a temporary folder. Ssh-keygen is real, and what needs root is a script."""

import gzip
import itertools
import os
import pwd
import re
import shutil
import subprocess

import pytest

from moorage.hosts.keys import key_pair
from moorage.hosts.remote.system import Failure
from moorage.hosts.shipping import source_of, with_imports
from moorage.machines.remote import host_key, login_record, logins, sshd
from moorage.machines.remote.key_lines import key_of
from moorage.machines.user_data import merged

SITE, ANN, BOB, EVE = (f"{key_pair(name).public} {name}" for name in ("site", "ann", "bob", "eve"))
DELIVERED = key_pair("host")
ROOTS = (
    'no-pty,command="echo \'Please login as the user \\"debian\\" rather than the user \\"root\\".\';exit 142" ' + SITE
)


class Server:
    """As cloud-init leaves it."""

    def __init__(self, root):
        self.root = root

    def boot(self):
        shutil.rmtree(self.root, ignore_errors=True)
        self.write("user-data", merged({"users": [{"name": "tess"}]}, "web-1", "moorage", [SITE, ANN, BOB], DELIVERED))
        self.write("home/moorage/.ssh/authorized_keys", f"{SITE}\n{ANN}\n{BOB}\n")
        self.write("home/root/.ssh/authorized_keys", f"{ROOTS}\n")
        self.write("ssh/host_key", DELIVERED.private, 0o640)
        self.write("sudoers.d/README", "")
        self.write("settings", "authorizedkeysfile .ssh/authorized_keys /etc/ssh/everyones\n")
        self.program("sshd", f"cat {self.root}/settings")
        self.program("systemctl", f'[ "$1" != reload ] || cp {self.root}/ssh/host_key {self.root}/served')
        self.program("useradd", f'for name; do :; done; mkdir {self.root}/home/"$name"')
        self.program("visudo", "true")

    def write(self, name, text, mode=0o600):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        (self.root / name).chmod(mode)

    def program(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)

    def account(self, name):
        if not (home := self.root / "home" / name).exists():
            raise KeyError(name)
        return pwd.struct_passwd((name, "x", os.getuid(), os.getgid(), "", str(home), "/bin/sh"))

    def keys(self, user="moorage"):
        return self.root / "home" / user / ".ssh/authorized_keys"

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and path.name != "user-data")
        return {path: path.read_text() for path in paths if path.name != "logins.json"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = Server(tmp_path / "server")
    server.boot()
    monkeypatch.setenv("PATH", f"{server.root}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(pwd, "getpwnam", server.account)
    monkeypatch.setattr(sshd, "has_systemd", lambda: True)
    for module in (host_key, login_record):
        monkeypatch.setattr(module, "RECORDS", f"{server.root}/ssh/moorage")
    monkeypatch.setattr(host_key, "IN_USE", f"{server.root}/ssh/host_key")
    monkeypatch.setattr(login_record, "USER_DATA", f"{server.root}/user-data")
    monkeypatch.setattr(logins, "SUDOERS", f"{server.root}/sudoers.d")
    return server


@pytest.mark.parametrize("module", [host_key, logins])
def test_all_that_it_imports_is_sent_to_the_host(module):
    sent = with_imports(module.__name__)
    imported = {name for each in sent for name in re.findall(r"^from (moorage\S+) import", source_of(each), re.M)}
    assert imported <= set(sent)


def ours(user="moorage"):
    return logins.look(None, user)[user]["ours"]


def test_the_keys_of_the_user_data_are_ours_also_when_it_is_compressed(server):
    assert ours() == [SITE, ANN, BOB]
    (server.root / "user-data").write_bytes(gzip.compress((server.root / "user-data").read_bytes()))
    assert ours() == [SITE, ANN, BOB]
    (server.root / "user-data").unlink()
    assert ours() == []


def test_only_our_keys_are_removed_and_every_other_byte_stays(server):
    theirs = f"# {BOB}\r\n\ncaf\xe9\n{EVE}".encode("latin-1")
    server.keys().write_bytes(f'from="10.0.0.1",command="a \\"b\\" c" {BOB}\n{SITE}\n'.encode() + theirs)
    assert not logins.admit(None, "moorage", [EVE], False)
    assert logins.revoke(None, [key_of(BOB), key_of(EVE)])
    assert server.keys().read_bytes() == f"{SITE}\n".encode() + theirs
    assert logins.admit(None, "moorage", [ANN], False)
    assert server.keys().read_bytes() == f"{SITE}\n".encode() + theirs + f"\n{ANN}\n".encode()
    assert server.keys().stat().st_mode & 0o777 == 0o600


def test_a_key_that_was_removed_is_not_ours_when_another_puts_it_back(server):
    logins.revoke(None, [key_of(BOB)])
    server.keys().write_text(f"{SITE}\n{BOB}\n")
    assert not logins.revoke(None, [key_of(BOB)]) and BOB in server.keys().read_text()


def test_a_new_user_gets_sudo_and_keys_and_loses_them_again(server):
    assert logins.admit(None, "a.b", [SITE], True) and not logins.admit(None, "a.b", [SITE], True)
    assert logins.look(None, "a.b")["a.b"] == {"exists": True, "sudo": True, "keys": [key_of(SITE)], "ours": [SITE]}
    assert server.keys("a.b").parent.stat().st_mode & 0o777 == 0o700
    # Sudo passes over a file with a dot in its name.
    assert sorted(os.listdir(server.root / "sudoers.d")) == ["README", "moorage-a:2eb"]
    assert logins.retire(None, "a.b", "moorage")
    assert server.keys("a.b").read_text() == "" and os.listdir(server.root / "sudoers.d") == ["README"]


def test_a_rule_that_visudo_refuses_is_not_installed(server):
    server.program("visudo", "exit 1")
    with pytest.raises(Failure, match="visudo"):
        logins.admit(None, "ops", [SITE], True)
    assert os.listdir(server.root / "sudoers.d") == ["README"]


def test_the_line_with_which_cloud_init_turns_root_away_gives_way(server):
    assert logins.admit(None, "root", [SITE], True)
    assert server.keys("root").read_text() == f"{SITE}\n"


def test_a_file_that_the_old_user_shares_with_the_new_one_keeps_its_keys(server):
    server.keys("ops").parent.mkdir(parents=True)
    server.keys("ops").symlink_to(server.keys())
    logins.admit(None, "ops", [SITE, ANN, BOB], True)
    logins.retire(None, "moorage", "ops")
    assert SITE in server.keys("ops").read_text() and ours("ops") == [SITE, ANN, BOB]


def test_keys_go_where_sshd_reads_them(server):
    server.write("settings", f"authorizedkeysfile {server.root}/keys/%u\n")
    logins.admit(None, "moorage", [EVE], False)
    assert (server.root / "keys/moorage").read_text() == f"{EVE}\n" and EVE not in server.keys().read_text()


def served(server):
    private = (server.root / "served").read_text()
    server.write("copy", private)
    return subprocess.check_output(["ssh-keygen", "-yf", server.root / "copy"], text=True, timeout=20).strip()


def test_sshd_gets_only_the_host_key_that_was_recorded(server):
    assert host_key.prepare(None) and not host_key.prepare(None)
    seen = host_key.look(None)
    assert seen["in_use"] == DELIVERED.public and seen["prepared"].startswith("ssh-ed25519 ")
    for old, new in ((DELIVERED.public, key_pair("other").public), (key_pair("other").public, seen["prepared"])):
        with pytest.raises(Failure):
            host_key.install(None, old, new)
    assert host_key.look(None) == seen
    assert host_key.install(None, DELIVERED.public, seen["prepared"])
    assert served(server) == seen["prepared"]
    assert (server.root / "ssh/host_key").stat().st_mode & 0o777 == 0o640
    assert os.listdir(host_key.RECORDS) == []


class Death(BaseException):
    pass


def dying(server, monkeypatch, change):
    """On a fresh server each time, `change` dies at its first side effect, then at its second, and so on."""
    for point in itertools.count():
        server.boot()
        effects = itertools.count()

        def trapped(function, effects=effects, point=point):
            def call(*arguments, **named):
                if next(effects) >= point:
                    raise Death
                return function(*arguments, **named)

            return call

        with monkeypatch.context() as patch:
            for module, name in ((os, "replace"), (os, "unlink"), (os, "chown"), (host_key, "reload_sshd")):
                patch.setattr(module, name, trapped(getattr(module, name)))
            try:
                change()
            except Death:
                pass
            else:
                assert point > 3
                return
        yield


def test_after_a_death_anywhere_the_host_key_is_one_that_was_recorded_and_a_rerun_ends_it(server, monkeypatch):
    recorded = []

    def rekey():
        if not recorded:
            host_key.prepare(None)
            recorded.append(host_key.look(None)["prepared"])
        host_key.install(None, DELIVERED.public, recorded[0])

    for _ in dying(server, monkeypatch, rekey):
        assert host_key.look(None)["in_use"] in (DELIVERED.public, *recorded)
        rekey()
        assert served(server) == recorded.pop()
        assert os.listdir(host_key.RECORDS) == []


def test_after_a_death_anywhere_a_rerun_leaves_the_same_logins(server, monkeypatch):
    def change():
        logins.admit(None, "ops", [SITE, ANN, EVE], True)
        logins.revoke(None, [key_of(BOB)])
        logins.retire(None, "moorage", "ops")

    change()
    undisturbed = server.files(), logins.look(None, "ops")
    for _ in dying(server, monkeypatch, change):
        change()
        assert (server.files(), logins.look(None, "ops")) == undisturbed
