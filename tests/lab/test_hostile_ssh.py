"""Real SSH that is cut, partitioned, crowded or noisy; a disk that is really full; and systemd's reading of text."""

import json
import shutil
import subprocess

import pytest

from tests.crashes.support import NOISE, failure
from tests.support import until
from tests.text.support import TEXTS

# The helper's ancestors are sudo and sshd.
SESSION = "p=$$; until grep -q sshd /proc/$p/comm; do p=$(cut -d' ' -f4 /proc/$p/stat); done; echo $p > session"
GATED = f"{SESSION}; until test -e open; do sleep 0.05; done; echo ran >> runs"
RECORD = """
import json, os, sys, time
with open("/run/trial/seen", "w") as seen: json.dump([sys.argv[1:], dict(os.environ), os.getcwd()], seen)
time.sleep(600)
"""


@pytest.fixture
def site(lab, box):
    for name in ("ssh_config", "hosts.yaml"):
        shutil.copy(lab.ssh_config.with_name(name), box.path)
    lab.ssh("h3", "mkdir /run/trial")
    yield box
    box.destroy()
    lab.ssh("h3", "rm -r /run/trial")


def on_h3(site, *tasks, name="trial", **settings):
    listed = [task | {"name": f"t{index}"} for index, task in enumerate(tasks)]
    given = {key: {"default": value} for key, value in settings.items()}
    app = {"placement": {"hosts": ["h3"]}, "settings": given, "tasks": listed}
    return site.write(json.dumps({"site": {"name": name}, "components": {"app": app}}))


def cable(state):
    subprocess.run(["ip", "-netns", "moorage-hosts", "link", "set", "h3", state], check=True, timeout=30)


@pytest.mark.parametrize(
    ("fault", "words"), [("cut", "the connection was lost while at app.t0"), ("partition", "s while at app.t0")]
)
def test_a_step_outlives_its_connection_and_is_not_run_again(lab, site, fault, words):
    on_h3(site, {"command": {"run": ["sh", "-c", GATED], "cwd": "/run/trial"}}, {"file": {"path": "/run/trial/later"}})
    command = site.command("apply", "--yes", "--json", "--patience", 4)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        session = until(lambda: lab.ssh("h3", "cat /run/trial/session", check=False).stdout)
        try:
            lab.ssh("h3", f"kill -9 {session}") if fault == "cut" else cable("down")
            result = json.loads(run.communicate(timeout=60)[0])
        finally:
            cable("up")
    lab.ssh("h3", "touch /run/trial/open")
    assert (run.returncode, words in failure(result)) == (1, True), result
    assert "app.t0" not in site.converge()
    assert lab.ssh("h3", "cat /run/trial/runs /run/trial/later").stdout == "ran\n"


@pytest.mark.parametrize("full", ["/run/trial/disk", "/var/lib/moorage/trial"])
def test_a_full_disk_leaves_the_old_file_and_a_rerun_converges(lab, site, full):
    lab.ssh("h3", f"mkdir -p {full}; mount -t tmpfs -o size=64k tmpfs {full}")
    try:
        on_h3(site, {"file": {"path": "/run/trial/disk/conf", "content": "old"}}).converge()
        lab.ssh("h3", f"cat /dev/zero > {full}/filler || true")
        site.edit('"old"', '"new"')
        reason = failure(site.apply())
        assert reason.startswith(full) and reason.endswith("No space left on device; make room on the host's disk")
        assert lab.ssh("h3", "cat /run/trial/disk/conf; find /run/trial -name '*-tmp'").stdout == "old"
        lab.ssh("h3", f"rm {full}/filler")
        assert (site.converge(), lab.ssh("h3", "cat /run/trial/disk/conf").stdout) == (["app.t0"], "new")
        site.destroy()
    finally:
        lab.ssh("h3", f"umount {full}; rmdir {full}")


def test_a_login_that_prints_and_an_sshd_that_drops_logins(lab, site):
    alias = {"address": "h3", "ssh": {"user": "ops", "config": "ssh_config"}}
    site.write(json.dumps({"hosts": {f"n{number}": alias for number in range(6)}}), "hosts.yaml")
    site.write("components: {app: {placement: {count: 6}, tasks: [{name: t, file: {path: '~/{{ host.name }}'}}]}}")
    # A forwarding that only one of the connections can have.
    forwarding = f"LocalForward {site.path}/socket localhost:22\nExitOnForwardFailure yes\n"
    site.write(forwarding + site.read("ssh_config"), "ssh_config")
    limit, reload = "/etc/ssh/sshd_config.d/00-trial.conf", "systemctl reload ssh; sleep 0.5"
    lab.ssh("h3", f"touch ~ops/.bashrc; mv ~ops/.bashrc /run/trial; cat > ~ops/.bashrc <<'END'\n{NOISE}\nEND")
    lab.ssh("h3", f"printf 'MaxStartups 2\\nLogLevel VERBOSE\\n' > {limit}; {reload}")
    try:
        assert site.converge() == ["app.t"] * 6
    finally:
        lab.ssh("h3", f"mv /run/trial/.bashrc ~ops; rm {limit}; {reload}")
    assert "MaxStartups" in lab.ssh("h3", "journalctl --unit ssh").stdout


def test_systemd_takes_every_text_for_text(lab, site):
    folder, variables = "/run/trial/%h $HOME 'a' \"b\" \\ ; #", {f"T{n}": text for n, text in enumerate(TEXTS)}
    words = [*TEXTS, ";", "", "$T0", "${T0}"]
    service = {"run": [f"{folder}/a=b", "-c", RECORD, "{{ app.words }}"], "env": "{{ app.variables }}", "cwd": folder}
    program = {"file": {"path": f"{folder}/a=b", "state": "link", "target": "/usr/bin/python3"}}
    service["ready"] = {"command": ["test", "-s", "/run/trial/seen"]}
    on_h3(site, program, {"service": service}, name="../%n $x\n'é", words=words, variables=variables).converge()
    arguments, environment, directory = json.loads(lab.ssh("h3", "cat /run/trial/seen").stdout)
    assert (arguments, {name: environment.get(name) for name in variables}, directory) == (words, variables, folder)
    assert site.converge() == []
    lab.ssh("h3", "rm /etc/systemd/system/moorage-*; systemctl daemon-reload")
    site.destroy()
    assert lab.ssh("h3", "systemctl list-units --no-legend 'moorage-*'").stdout == ""


def test_a_secret_is_in_no_log_unit_or_process_list_of_a_host(lab, site):
    def holders():
        """The secret comes on standard input, so that the search itself shows it nowhere."""
        search = """
            read -r secret; seek() { grep -qaF -f <(echo "$secret") && echo "$1"; }
            journalctl --all --output export | seek journal
            systemctl show 'moorage-*' | seek systemd
            cat /proc/[0-9]*/cmdline | seek processes
            grep -rlaF -D skip -f <(echo "$secret") /etc /home /root /run /tmp /var/lib/moorage /var/log /var/tmp |
                xargs -r stat -c '%a %n'
        """
        words = ["ssh", "-F", lab.ssh_config, "h3", search]
        return subprocess.run(
            words, input=f"{secret}\n", capture_output=True, text=True, timeout=60
        ).stdout.splitlines()

    variables, app = {"P": "{{ app.pw }}"}, {"pw": {"type": "string", "generate": "password"}}
    file = {"file": {"path": "/run/trial/conf", "content": "{{ app.pw }}"}}
    command = {"command": {"run": ["sh", "-c", "cat; echo $P"], "stdin": "{{ app.pw }}", "env": variables}}
    on_h3(site, file, command, {"service": {"run": ["sleep", "600"], "env": variables}})
    site.edit('"settings": {}', f'"settings": {json.dumps(app)}')
    site.converge()
    secret = site.get("app.pw", reveal=True)
    assert "600 /run/trial/conf" in (found := holders())
    assert [line for line in found if not line.startswith("600 ")] == []
    site.destroy()
    assert holders() == []
    lab.ssh("h3", f"logger {secret}; journalctl --sync")
    assert "journal" in holders()
