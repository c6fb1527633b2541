"""One site, as Hiera and Ansible read it from each of their sources."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.server.support import Served

INTEGRATIONS = Path(__file__).resolve().parents[2] / "integrations"
BIN = Path(sys.executable).parent
SOURCES = ("server", "site", "export")

TRICKY = "a%{facts.os}b {{ 6 * 7 }} {% if %} é\n"
PASSWORD = "s3cr%{x}{{ y }}t"
SITE = f"""
hosts:
  web1: {{connection: local, labels: [web, eu-west], location: {{rack: r1}}}}
  web2: {{address: 192.0.2.12, labels: [web], ssh: {{user: ops, port: 2222}}}}
  idle: {{}}
components:
  db:
    settings:
      port: {{type: integer, default: 5432}}
      password: {{type: string, secret: true}}
  my-app:
    placement: {{label: web}}
    settings:
      workers: {{type: integer, default: 4}}
      mode: {{type: string, default: "0644"}}
      text: {{type: string, default: {json.dumps(TRICKY)}}}
      mixed: {{type: object, default: {{list: [1.5, true, null, {json.dumps(TRICKY)}], pending: x, shown: <secret>}}}}
      password: {{type: string, link: "{{{{ db.password }}}}"}}
    translators: {{hiera: "give.py:ForPuppet", vars: "give.py:ForAnsible"}}
  late:
    placement: {{hosts: [web1]}}
    settings:
      id: {{type: string, output: {{task: make}}}}
    tasks: [{{name: make, command: {{run: [echo, x]}}}}]
values:
  - set: {{db.password: {json.dumps(PASSWORD)}}}
  - {{host: web2, set: {{my-app.workers: 2}}}}
"""
TRANSLATORS = """
from moorage.translators import Hiera, Variables

class ForPuppet(Hiera):
    puppet_class = "profile"
    accepts = {"self": "*"}

    def settings(self, inputs):
        return {"threads": inputs.own["workers"] * 2, "mode": inputs.own["mode"], "dsn": "pg:" + inputs.own["password"]}

class ForAnsible(Variables):
    prefix = "role_"
    accepts = {"self": "*"}

    def settings(self, inputs):
        return {"threads": inputs.own["workers"] * 2, "text": inputs.own["text"]}
"""
RIVALS = """
hosts: {web1: {connection: local}}
components:
  one: {use: rival.yaml}
  two: {use: rival.yaml}
values: [{set: {two.workers: 2}}]
"""
RIVAL = """
placement: {hosts: [web1]}
settings: {workers: {default: 1}, mode: {default: same}, text: {default: same}, password: {default: plain}}
translators: {hiera: "give.py:ForPuppet", vars: "give.py:ForAnsible"}
"""


def with_rivals(box):
    """The translators of two components give the same keys, and differ in the threads."""
    box.write(RIVALS).write(RIVAL, "rival.yaml").write(TRANSLATORS, "give.py").commit()
    return box


def committed(box):
    box.write(SITE).write(TRANSLATORS, "give.py").commit()
    return box


class Source:
    """`options` name it to either tool."""

    def __init__(self, box, options, served=None):
        self.box, self.options, self.served = box, options, served

    def publish(self):
        if "export" in self.options:
            self.box.run("inventory", "--reveal", "--to", self.options["export"])

    def change(self, values):
        self.box.set(values, host="web1")
        self.publish()

    def use_role(self, role):
        Path(self.options["token_file"]).write_text(self.served.token(role) + "\n")

    def requests(self):
        """How often the server has been asked for an inventory."""
        return sum(it["path"] == "/v1/inventory" for it in self.served.events("request"))


@contextmanager
def source(kind, box, folder, *flags):
    if kind == "server":
        with Served(box, "--no-reconcile", "--log-reads", *flags) as served:
            found = Source(box, {"server": served.url, "token_file": str(folder / "token")}, served)
            found.use_role("operator")
            yield found
    else:
        site = {"site": str(box.path), "command": str(BIN / "moorage")}
        found = Source(box, site if kind == "site" else {"export": str(folder / "export.json")})
        found.publish()
        yield found


def run(words, status=0, cwd=None, **variables):
    """What it printed, on both streams."""
    ran = subprocess.run(
        list(map(str, words)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"LC_ALL": "C.UTF-8"} | variables,
        cwd=cwd,
        timeout=300,
    )
    assert ran.returncode == status, ran.stdout
    return ran.stdout
