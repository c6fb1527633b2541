"""The real `moorage serve` on a sandbox, and ways to call it."""

import http.client
import json as jsonlib
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from moorage.client import RemoteSite
from tests.support import until

SITE = """
hosts:
  web1: {connection: local, labels: [web, eu]}
  web2: {connection: local, labels: [web]}
components:
  db:
    settings:
      port: {type: integer, default: 5432, maximum: 65535}
      password: {type: string, secret: true, default: hunter2-hunter2}
      salt: {type: string, generate: password}
  app:
    placement: {label: web}
    settings:
      workers: {type: integer, default: 4}
      motto: {type: string, default: hello}
      db_port: {type: integer, link: "{{ db.port }}"}
      dsn: {type: string, link: "pg://{{ db.password }}@{{ host.name }}"}
    translators: {vars: "vars.py:Vars"}
values:
  - {label: eu, set: {app.workers: 16}}
"""
TRANSLATOR = """
from moorage.translators import Variables

class Vars(Variables):
    version = "1"
    accepts = {"self": ["*"]}
"""


class Answer(NamedTuple):
    status: int
    body: object
    headers: object


class Served:
    """`box` gives the store, and the directory that the server runs in unless `at` is another sandbox."""

    def __init__(self, box, *flags, listen="127.0.0.1:0", at=None, program=None):
        self.box, self._tokens = box, {}
        self._words = (at or box).command("serve", "--listen", listen, *flags)
        self._words[:3] = program or self._words[:3]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("w+", prefix="moorage-serve-")
        self.process = subprocess.Popen(self._words, stdin=subprocess.DEVNULL, stderr=self._log)
        try:
            until(lambda: self.process.poll() is not None or self.events("listening"), 90)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.process.kill()
            raise
        self.url, self.name = (self.events("listening")[0][key] for key in ("url", "server"))
        return self

    def __exit__(self, kind, *_):
        self.stop()
        log = self.log()
        self._log.close()
        print(log[-6000:])
        assert kind or ('"event":"bug"' not in log and "Traceback" not in log)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(90)
        finally:
            self.process.kill()

    def log(self):
        return Path(self._log.name).read_text()

    def events(self, name):
        lines = (jsonlib.loads(line) for line in self.log().splitlines(keepends=True) if line.endswith("}\n"))
        return [line for line in lines if line["event"] == name]

    def token(self, role):
        if role not in self._tokens:
            self._tokens[role] = self.box.create_token(role, name=f"the {role}")["token"]
        return self._tokens[role]

    def client(self, role="admin", **options):
        """Only an admin's has the files."""
        options = {"path": self.box.path if role == "admin" else None, "notify": self.box.notices.append} | options
        return RemoteSite(self.url, self.token(role), **options)

    def call(self, method, path, role="admin", json=None, data=None, headers=()):
        sent = {"Authorization": f"Bearer {self.token(role)}"} if role else {}
        data = data if json is None else jsonlib.dumps(json)
        sent |= {} if data is None else {"Content-Type": "application/json"}
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=200)
        try:
            connection.request(method, path, data, sent | dict(headers))
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        is_json = content and "json" in response.headers.get("content-type", "")
        return Answer(response.status, jsonlib.loads(content) if is_json else content.decode(), response.headers)

    def ok(self, method, path, role="admin", **options):
        answer = self.call(method, path, role, **options)
        assert answer.status < 300, answer.body
        return answer.body
