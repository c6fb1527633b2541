"""The tasks that need root, on one lab host. Each test leaves it as it was.

A container may not change the kernel, so `sysctl` and `nftables` are in tests/slow/test_kernel_tasks.py.
"""

import json
import shutil
import subprocess

import pytest

from moorage.hosts.keys import key_pair
from tests.apply.support import grants
from tests.crashes.support import failure
from tests.support import until

HOST = "h3"


class Host:
    def __init__(self, lab, site, name=HOST):
        self.lab, self.site, self.name = lab, site, name

    def sh(self, command):
        return self.lab.ssh(self.name, command, check=False).stdout.strip()

    def tasks(self, **tasks):
        """Each task is given by its name. The component always has one more, and so never leaves the host."""
        lines = [
            "{name: stay, file: {path: /root, state: directory}}",
            *(f"{{name: {n}, {it}}}" for n, it in tasks.items()),
        ]
        return self.site.write(
            f"components: {{app: {{placement: {{hosts: [{self.name}]}}, tasks: [{', '.join(lines)}]}}}}"
        )

    def apply(self, **options):
        """Each step's action by its task. All must succeed."""
        steps = self.site.apply(**options)["steps"]
        assert {step["state"] for step in steps} <= {"changed"}, json.dumps(steps, indent=1)
        return {step["task"]: step["action"] for step in steps}


@pytest.fixture
def host(lab, box):
    shutil.copy(lab.ssh_config, box.path)
    return Host(lab, box.write(lab.hosts_file.read_text(), "hosts.yaml"))


def test_a_user_with_a_group_and_a_key_comes_and_goes(host):
    pair = key_pair("ann")
    (identity := host.site.path / "identity").write_text(pair.private)
    identity.chmod(0o600)

    def logs_in():
        command = ["ssh", "-F", host.lab.ssh_config, "-i", identity, "-v", f"ann@{HOST}", "true"]
        said = subprocess.run(command, capture_output=True, text=True, timeout=30).stderr
        return f"Server accepts key: {identity}" in said

    account = {"g": "group: {name: crew, gid: 4242}", "u": "user: {name: ann, group: crew}"}
    key = f"authorized_key: {{user: ann, key: '{pair.public} laptop', key_options: 'restrict,from=\"10.*\"'}}"
    host.tasks(**account, k=key)
    assert host.apply() == {"g": "create", "u": "create", "k": "check"}
    assert host.sh("stat -c '%U:%g %a' ~ann/.ssh ~ann/.ssh/*").split("\n") == ["ann:4242 700", "ann:4242 600"]
    assert logs_in()
    assert grants(host.tasks(**account).apply()) == {"app.k"}
    assert host.apply(allow_destroy=["app.k"]) == {"k": "remove"} and not logs_in()

    host.sh("echo root-only > /root/own; runuser -u ann -- ln -s /root/own /home/ann/.ssh/authorized_keys")
    assert "ann may not use" in failure(host.tasks(**account, k=key).apply())
    assert host.sh("cat /root/own; rm /root/own") == "root-only"

    until(lambda: not host.sh("loginctl terminate-user ann; pgrep -u ann"))
    host.tasks(u="user: {name: ann, state: absent, remove: true}")
    assert grants(host.site.apply()) == {"app.u"} and host.sh("id -un ann") == "ann"
    assert host.apply(allow_destroy=["app.u"]) == {"u": "remove"}
    host.tasks(g="group: {name: crew, state: absent}", u="user: {name: root, state: absent}")
    steps = host.site.apply(allow_destroy=True)["steps"]
    assert [step["state"] for step in steps] == ["changed", "blocked"], steps
    assert host.sh("getent passwd ann; getent group crew; ls -d /home/ann") == ""


def test_units_drop_ins_and_timers(host):
    unit = r"[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    host.sh(f"printf '{unit}' | tee /lib/systemd/system/one.service > /lib/systemd/system/two.service")
    host.sh("systemctl enable --now one two")
    condition = "systemctl is-active two; systemctl is-enabled two"
    environment = "grep -z ^TRIAL /proc/$(systemctl show --value -p MainPID one)/environ | tr -d '\\0'"
    site = host.tasks(
        d='dropin: {unit: one, content: "[Service]\\nEnvironment=TRIAL=1\\n"}',
        s="service: {unit: one, restart_on: [d]}",
        m="unit: {name: two, state: masked}",
        t="timer: {run: [sh, -c, 'id -un > /tmp/$NAME'], every: 1, user: guest, env: {NAME: ticked}}",
        c="timer: {run: ['true'], on_calendar: 'Mon *-*-* 03:00', persistent: true}",
    )
    assert host.apply() == {"d": "create", "s": "restart", "m": "mask", "t": "create", "c": "create"}
    assert (host.sh(environment), host.sh(condition)) == ("TRIAL=1", "inactive\nmasked")
    until(lambda: host.sh("cat /tmp/ticked && rm /tmp/ticked") == "guest")
    until(lambda: host.sh("cat /tmp/ticked") == "guest")

    host.sh("systemctl unmask two; systemctl start two; systemctl stop 'moorage*.c.job.timer'")
    assert host.apply() == {"m": "mask", "c": "start"}
    site.edit("state: masked", "state: stopped")
    site.edit("Mon *-*-* 03:00", "Moonday")
    assert "does not understand 'on_calendar'" in str(site.apply())
    assert host.sh(condition) == "inactive\ndisabled"

    site.destroy()
    assert host.sh(condition) == "active\nenabled"
    assert host.sh("(cd /etc/systemd/system; ls . */; systemctl list-timers) | grep -E 'moorage|^one'") == ""
    host.sh("systemctl disable --now one two; rm /lib/systemd/system/one.service /lib/systemd/system/two.service")


def test_mounts_are_made_changed_and_unmounted_under_a_grant(host):
    fstab = host.sh("cat /etc/fstab")
    host.sh("mkdir -p /srv/full /srv/shared; touch /srv/full/hidden /srv/shared/seen")
    scratch = "mount: {path: '/srv/new dir', src: tmpfs, fstype: tmpfs, opts: 'size=1m,noexec'}"
    site = host.tasks(a=scratch, b="mount: {path: /srv/full, src: /srv/shared, fstype: none, opts: 'bind,ro'}")
    assert grants(site.apply()) == {"app.b"}
    assert host.apply(allow_destroy=["app.b"]) == {"b": "mount"} and host.sh("ls /srv/full") == "seen"

    host.sh("umount /srv/full; touch '/srv/new dir/kept'")
    site.edit("size=1m,noexec", "size=2m")
    assert host.apply() == {"a": "remount", "b": "mount"}
    options = host.sh("findmnt -no OPTIONS '/srv/new dir'; ls '/srv/new dir'")
    assert "size=2048k" in options and "noexec" not in options and "kept" in options
    assert host.sh("umount '/srv/new dir' /srv/full; mount --all; findmnt -no FSTYPE '/srv/new dir'") == "tmpfs"

    host.tasks(c="mount: {path: /srv/bad, src: /dev/nothing, fstype: ext4}")
    assert "mount" in failure(site.apply()) and "/srv/bad" not in host.sh("cat /etc/fstab")
    assert grants(host.tasks().apply()) == {"app.a", "app.b"}
    host.apply(allow_destroy=["app.a", "app.b"])
    assert (host.sh("cat /etc/fstab"), host.sh("cd /srv; ls -d 'new dir' bad full/*")) == (fstab, "full/hidden")
    host.sh("rm -r /srv/full /srv/shared")


def test_sudo_with_a_password(host, monkeypatch):
    password = "correct 'horse' é"
    host.sh(f'echo "guest:{password}" | chpasswd; echo "guest ALL=(ALL) ALL" > /etc/sudoers.d/guest')
    site = host.tasks(t="command: {run: [sh, -c, 'id -un > /tmp/who']}")

    def log_in_as(user):
        ssh = f"{{config: ssh_config, user: {user}}}"
        site.write(f"hosts: {{{HOST}: {{ssh: {ssh}, sudo_password: {{env: TRIAL_PASSWORD}}}}}}", "hosts.yaml")

    log_in_as("guest")
    assert "the variable TRIAL_PASSWORD does not hold one line" in str(site.apply())
    monkeypatch.setenv("TRIAL_PASSWORD", "wrong")
    assert "sudo refused the password in the variable TRIAL_PASSWORD" in str(site.apply())
    monkeypatch.setenv("TRIAL_PASSWORD", password)
    assert host.apply() == {"t": "run"} and host.sh("cat /tmp/who") == "root"
    assert b"horse" not in site.stored_bytes() and "horse" not in host.sh("journalctl")
    log_in_as("ops")
    assert host.apply() == {}
    host.sh("rm /etc/sudoers.d/guest; usermod --lock guest")
