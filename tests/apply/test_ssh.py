"""What we assume of OpenSSH's options, and of what it, sudo and login shells say."""

import subprocess

import pytest

from moorage.base.host import Host, Ssh
from moorage.hosts.ssh import explained, ssh_to, unattended


def as_ssh_sees_it(folder, configuration):
    """`ssh -G` prints its settings, and connects to nothing."""
    (folder / "config").write_text(configuration)
    words = ssh_to(Host("127.0.0.1", ssh=Ssh("ops", 2222, "config")), folder, ["-G", *unattended(30)])
    return subprocess.run([*words, "true"], capture_output=True, text=True, timeout=30)


def test_our_options_win_over_a_configuration_made_for_people(tmp_path):
    theirs = "BatchMode no\nRequestTTY force\nRemoteCommand tmux\nUser me\nPort 22\nCompression yes\n"
    settings = dict(line.partition(" ")[::2] for line in as_ssh_sees_it(tmp_path, theirs).stdout.splitlines())
    wanted = {"batchmode": "yes", "requesttty": "false", "user": "ops", "port": "2222", "compression": "yes"}
    assert wanted.items() <= settings.items() and "remotecommand" not in settings


def test_a_wrong_configuration_is_not_blamed_on_the_host(tmp_path):
    assert explained(as_ssh_sees_it(tmp_path, "UseKeychains yes\n").stderr.strip()).endswith("SSH configuration")


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        ("sh: 1: python3: not found", "install it"),
        ("zsh:1: command not found: python3", "install it"),
        ("python3: Command not found.", "install it"),
        ("bash: line 1: /opt/python: No such file or directory", "install it"),
        ("sudo: a password is required", "without a password"),
        ("sudo-rs: interactive authentication is required", "without a password"),
        ("Password change required but no TTY available.", "expired"),
        ("kex_exchange_identification: read: Connection reset by peer", "PerSourcePenalties"),
    ],
)
def test_a_complaint_gets_its_cure(said, cure):
    assert cure in explained(said).rpartition("; ")[2]
