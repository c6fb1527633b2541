"""The examples in `--help`, run by a shell on sites that have what they name. Ceph's hosts are simulated."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

from tests.lab.console.sites import simulate
from tests.test_first_contact import commands, examples_of

SITE = """
hosts:
  web1: {connection: local, labels: [eu]}
components:
  db:
    settings:
      password: {type: string, secret: true, generate: password}
  app:
    placement: {label: eu}
    settings:
      port: {type: integer, default: 8080}
      workers: {type: integer, default: 4}
    translators: {hiera: "give.py:Data"}
    tasks: [{name: config, file: {path: out/app.conf, content: "{{ app.workers }}"}}]
"""
TRANSLATOR = "from moorage.translators import Hiera\n\nclass Data(Hiera):\n    accepts = {'self': '*'}\n"
SPEC = "service_type: osd\nservice_id: all\nplacement: {label: storage}\nspec: {data_devices: {all: true}}\n"

# These need a cloud, a database, a real cluster or a fixed port, and are only parsed, by the quick tests.
NOT_RUN = ("cloud", "ssh", "serve", "store copy", "orch adopt")
# Each is refused for what the site lacks, in words that show that the example was understood.
OTHERWISE = {
    "rotate db.password": (2, "no view holds a generated db.password"),
    "plan --label eu --exit-code": (3, "app.config"),
    "apply --allow-destroy pool/scratch": (2, "the plan does not destroy 'pool/scratch'"),
    "reboot --label web": (2, "there is no label 'web'"),
    "recover": (0, "there was nothing to recover"),
    "import": (2, "import into a new directory"),
    "overrule": (2, "no owner has registered 'billing'"),
    "secret decrypt --file": (2, "cannot read tls.key.age"),
    **{f"secret {verb}": (2, "there are no recipients") for verb in ("encrypt --file", "reencrypt")},
    "store restore site.backup": (2, "empty"),
    "token revoke 3f9a1c2e7b04": (2, "no token has that id"),
    "orch apply rgw site": (2, "the placement of rgw.site matches no host"),
    "orch daemon add": (2, "/dev/sdc does not exist"),
    "orch device release": (2, "/dev/sdb is not held"),
    "orch device zap": (2, "/dev/sdb holds osd.0"),
    "orch host rm": (2, "still has osd.3"),
    "orch osd rm stop": (2, "osd.3 is not draining"),
    **{f"orch upgrade {verb}": (2, "no upgrade is under way") for verb in ("pause", "resume", "stop")},
}


def examples(chosen):
    for path, command in commands():
        if not isinstance(command, click.Group) and chosen(path) and not " ".join(path).startswith(NOT_RUN):
            yield from ((command, line) for line in examples_of(command))


def shell(line, folder):
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ANSIBLE_HOME": str(folder / ".ansible"),
    }
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ran = subprocess.run(
        ["bash", "-c", line], cwd=folder, env=os.environ | variables, text=True, timeout=120, **streams
    )
    return ran.returncode, ran.stdout


def surprise(line, status, output):
    expected, words = next((it for start, it in OTHERWISE.items() if line.startswith(f"moorage {start}")), (0, ""))
    return [] if status == expected and words in output else [f"{line}: status {status}: {output[-300:]}"]


def test_those_over_a_site(box):
    box.write(SITE).write(TRANSLATOR, "give.py").write("hunter2", "password.txt").commit()
    box.write("hosts: {here: {connection: local}}", "prod/site.yaml")
    for number in range(8):
        box.set({"app.port": 8000 + number})
    wrong = []
    for _, line in examples(lambda path: path[0] != "orch"):
        wrong += surprise(line, *shell(line, box.path))
    assert not wrong, "\n".join(wrong)


def test_those_of_the_orchestrator(box):
    """Writes are only rehearsed."""
    world = simulate(box, hosts=5, storage=4, osds_per_host=1)
    box.write(SPEC, "in/specs.yaml").write(SPEC, "in/osds.yaml").write("[]", "in/h1.json").write("[]", "in/h2.json")
    root = Path(__file__).resolve().parents[2]
    program = shlex.join(
        ["env", f"PYTHONPATH={root}", sys.executable, "-m", "tests.lab.console.simulation", str(world.path)]
    )
    wrong = []
    for command, line in examples(lambda path: path[0] == "orch"):
        rehearsed = " --dry-run" if any(it.name == "dry_run" for it in command.params) else ""
        words = line.removeprefix("moorage").replace("node", "h").replace("osd.all", "osd.bulk")
        words = words.replace("mds.home", "osd.bulk")
        wrong += surprise(line, *shell(f"{program} -C .. {words}{rehearsed}", box.path / "in"))
    assert not wrong, "\n".join(wrong)
