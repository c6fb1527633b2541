import os
import resource
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import keys, until
from tests.views.support import is_running


def test_sources_are_fetched_anew_and_may_be_per_host(box, monkeypatch):
    monkeypatch.setenv("REGION", "eu")
    box.write("""
        hosts: {a: , b: }
        components:
          c:
            placement: {count: 2}
            settings:
              region: {from: {env: REGION}}
              size: {type: integer, from: {file: "sizes/{{ host.name }}"}}
              data: {from: {command: [echo, '{"in": "{{ self.region }}"}'], parse: json}}
    """)
    box.write("1\n", "sizes/a").write("2\n", "sizes/b").commit()
    assert box.get("c", host="b") == {"region": "eu", "size": 2, "data": {"in": "eu"}}
    assert keys(box.write("3", "sizes/a").commit()) == [("c.size", "a")]
    assert keys(box.set({"c.region": "us"}, host="b")) == [("c.region", "b"), ("c.data", "b")]


def test_a_url_that_needs_a_secret(box):
    class Vault(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["X-Token"] == "open-sesame" else 403)
            self.end_headers()
            self.wfile.write(b"treasure")

    with HTTPServer(("127.0.0.1", 0), Vault) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        box.write(f"""
            components:
              c:
                settings:
                  token: {{secret: true, default: open-sesame}}
                  a:
                    from:
                      url: http://127.0.0.1:{server.server_port}/
                      headers: {{X-Token: "{{{{ c.token }}}}"}}
        """).commit()
        assert (box.get("c.a"), box.get("c.a", reveal=True)) == ("<secret>", "treasure")
        assert "status 403" in box.faults("set", {"c.token": "wrong"})[0]
        server.shutdown()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{env: NOT_SET}", "NOT_SET is not set"),
        ("{file: nowhere}", "cannot be read"),
        ("{command: [sh, -c, 'echo oops >&2; exit 4']}", "failed with status 4 (oops)"),
        ("{command: [sleep, '60'], timeout: 0.2}", "did not end within 0.2 s"),
        ("{command: [sh, -c, 'sleep 60 & exit 4'], timeout: 20}", "failed with status 4"),
        ("""{command: [echo, '{"a": 1, "a": 2}'], parse: json}""", "a key twice ('a')"),
        ("{command: [echo, x], parse: json}", "no valid JSON"),
        ("{url: 'file:///etc/hostname'}", "must start with http"),
    ],
)
def test_a_source_that_fails_refuses_the_commit(box, source, cause):
    (fault,) = box.write(f"components: {{c: {{settings: {{a: {{from: {source}}}}}}}}}").faults("commit")
    assert fault.startswith("site.yaml:1: c.a: ") and cause in fault
    assert box.history() == []


def test_a_command_is_read_in_a_process_with_many_open_files(box):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        box.write("components: {c: {settings: {x: {from: {command: [echo, hello]}}}}}")
        assert box.render()["site"]["c"]["x"] == "hello"


def fetched(box, source):
    return box.write(f"components: {{c: {{settings: {{a: {{from: {source}}}}}}}}}").render()["site"]["c"]["a"]


def test_a_file_that_does_not_know_its_size_is_read_whole(box):
    text = fetched(box, "{file: /proc/self/smaps}")
    assert len(text) > 50_000 and text.splitlines()[-1].startswith("VmFlags:")


def test_a_command_is_done_when_it_ends_and_leaves_no_process(box):
    started = time.monotonic()
    child = fetched(box, "{command: [sh, -c, 'sleep 60 & echo $!'], timeout: 20}")
    assert time.monotonic() - started < 15
    until(lambda: not is_running(child))


def test_a_command_may_leave_the_printing_to_a_child(box):
    assert fetched(box, "{command: [sh, -c, '(sleep 1; echo v) &']}") == "v"


def test_an_empty_secret_is_refused_unless_its_schema_allows_it(box, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    (fault,) = box.write("components: {c: {settings: {a: {secret: true, from: {env: TOKEN}}}}}").faults()
    assert "empty secret" in fault and "minLength: 0" in fault
    box.edit("secret: true", "secret: true, minLength: 0")
    assert box.render(reveal=True)["site"]["c"]["a"] == ""
