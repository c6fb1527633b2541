"""The console behind a proxy, on two servers, and with a host that SSH cannot reach."""

import http.client
import re
import socket
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.lab.console.test_changes import apply, propose
from tests.lab.console.test_failures import fail, mend
from tests.lab.stores import certificates

pytestmark = pytest.mark.slow

PREFIX = "/tools/moorage"


@contextmanager
def tls_proxy(served, issued):
    """Ends TLS, takes the prefix off, and passes `Host` on. Gives its URL, and the paths outside the prefix."""
    strays = []

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                strays.append(self.path)
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=60)
            # The browser gives up a long poll whenever it has written something.
            with closing(upstream), suppress(OSError):
                upstream.request(self.command, self.path.removeprefix(PREFIX), body or None, dict(self.headers))
                answer = upstream.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_POST = do_DELETE = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(issued / "server.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}{PREFIX}", strays
        finally:
            proxy.shutdown()


def test_a_value_is_changed_over_tls_behind_a_prefix(box, serve, visit, tmp_path):
    task = "- {name: note, file: {path: note.txt, content: '{{ motto }}'}}"
    box.tasks(task, "{motto: {type: string, default: a}}").converge()
    served = serve("--no-reconcile")
    with tls_proxy(served, certificates.issue(tmp_path / "certificates")) as (url, strays):
        console = visit(SimpleNamespace(url=url)).log_in(served.token("operator"))
        (cookie,) = console.context.cookies()
        assert cookie["secure"]

        propose(console, "app.motto", "through the proxy")
        console.button("Commit").click()
        apply(console)
        assert box.read("note.txt") == "through the proxy"
        assert console.page.url.startswith(f"{url}/#/runs/")

        console.button("Log out").click()
        expect(console.page.get_by_label("Token")).to_be_visible()
        console.page.close()
    assert strays == []
    console.errors[:] = [error for error in console.errors if "401" not in error]


def test_two_servers_on_one_store_share_the_session_the_requests_and_their_failures(world, serve, visit):
    watching = serve("--no-reconcile", world=world)
    working = serve(world=world)
    console = visit(watching, "operator", "#/hosts/h4")
    other = visit(working)
    other.context.add_cookies(console.context.cookies())
    other.open("#/")

    fail(world, "host_control", "Job for ceph-osd@6.service canceled")
    console.ordered("Stop osd.6", "Stop")
    for each in (console, other):
        expect(each.card("Failures")).to_contain_text(re.compile("Stop osd.6 on h4.*service canceled"))
    mend(console, world)
    expect(console.row("osd.6")).to_contain_text("stopped on request")
    expect(other.card("Failures")).to_have_count(0)
    assert not world.read().osd("osd.6").up

    other.button("Log out").click()
    expect(console.page.get_by_role("alert")).to_contain_text("it was logged out")
    console.expected("401")
    other.errors[:] = [error for error in other.errors if "401" not in error]


def test_a_host_that_refuses_ssh_is_unknown_with_what_ssh_said(box, serve, visit):
    # A socket that does not listen refuses every connection, and keeps its port from anyone else.
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        box.write(f"""
            hosts:
              here: {{connection: local}}
              far: {{address: 127.0.0.1, ssh: {{port: {refusing.getsockname()[1]}}}}}
            components:
              app:
                placement: {{host_pattern: "*"}}
                tasks: [{{name: note, file: {{path: {box.path}/note.txt, content: a}}}}]
        """).apply(hosts=["here"])
        console = visit(serve(), "operator")
        expect(console.page.locator(".tile").first).to_contain_text("1 host cannot be reached")
        expect(console.page.get_by_role("main")).to_contain_text("Connection refused")
        console.audit("ssh-overview")

        console.open("#/services")
        expect(console.row("app")).to_contain_text("1 of 2 hosts, 1 unknown")
        console.open("#/hosts")
        expect(console.row("far")).to_contain_text("unreachable")
        expect(console.row("here")).to_contain_text("as declared")
        console.audit("ssh-hosts")
        console.open("#/hosts/far")
        expect(console.page.get_by_role("main")).to_contain_text(re.compile("cannot be reached.*Connection refused"))
        expect(console.row("all tasks")).to_contain_text("unknown")
        console.audit("ssh-host")
        console.open("#/plan")
        expect(console.card("could not be seen")).to_contain_text("far")
        expect(console.page.get_by_role("main")).not_to_contain_text("No step is needed")
        console.audit("ssh-plan")
