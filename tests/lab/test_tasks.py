"""Tasks over real SSH, with sudo, apt and systemd."""

import json
import shutil
import subprocess

import pytest

from tests.support import names, page, until

TRICKY = "a b 'c' \"d\" $HOME ${X} %h \\n `id` ; é\nsecond line\\"
ECHO = """
import http.server, json, os, sys
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers()
        seen = [sys.argv[1:], os.environ["T"], os.environ["PW"], os.getuid(), os.getcwd()]
        self.wfile.write(json.dumps(seen).encode())
http.server.HTTPServer(("", 8080), Page).serve_forever()
"""
WEB = """
components:
  web:
    placement: {hosts: [h1, h2]}
    settings:
      greeting: {default: hello}
      text: {default: %s}
      pw: {generate: password}
    tasks:
      - {name: packages, package: {names: [nginx-light]}}
      - {name: account, user: {name: echo, system: true, groups: [harbour], home: /srv/echo}}
      - name: program
        file: {path: /srv/echo/echo.py, source: echo.py, owner: echo, group: harbour, mode: "0440"}
      - name: echo
        service:
          run: [python3, echo.py, "{{ web.text }}"]
          user: echo
          cwd: /srv/echo
          env: {T: "{{ web.text }}", PW: "{{ web.pw }}"}
          ready: {tcp: 8080}
          restart_on: [program]
      - name: site
        file:
          path: /etc/nginx/conf.d/web.conf
          content: "server { listen 81; return 200 '{{ web.greeting }} from {{ host.name }}'; }"
      - {name: nginx, service: {unit: nginx, ready: {http: "http://localhost:81/"}, reload_on: [site]}}
"""


@pytest.fixture
def site(lab, box):
    shutil.copy(lab.ssh_config, box.path)
    return box.write(lab.hosts_file.read_text(), "hosts.yaml")


def test_a_web_tier_from_bare_hosts_and_back(lab, site):
    site.write(ECHO, "echo.py").write(WEB % json.dumps(TRICKY))
    assert site.json("apply", "--yes", timeout=600)["changed"] == 12
    password, uid = site.get("web.pw", host="h1", reveal=True), int(lab.ssh("h1", "id -u echo").stdout)
    assert json.loads(page("http://10.213.0.11:8080/")) == [[TRICKY], TRICKY, password, uid, "/srv/echo"]
    assert page("http://10.213.0.12:81/") == "hello from h2"
    assert (
        password
        not in lab.ssh(
            "h1", "ps -ewwo args; cat /etc/systemd/system/moorage*; journalctl; systemctl show 'moorage*'"
        ).stdout
    )
    assert site.converge() == []

    master = lab.ssh("h1", "cat /run/nginx.pid").stdout
    site.set({"web.greeting": "ahoy"}, host="h1")
    assert site.converge() == ["web.site", "web.nginx"]
    until(lambda: page("http://10.213.0.11:81/") == "ahoy from h1")
    assert lab.ssh("h1", "cat /run/nginx.pid").stdout == master

    lab.ssh("h2", "systemctl disable --now nginx; echo '# by hand' | tee -a /etc/systemd/system/moorage-*")
    assert site.converge() == ["web.echo", "web.nginx"]

    lab.control("cut", "h2")
    result = site.apply(patience=4)
    assert [(step["host"], step["action"]) for step in result["steps"]] == [("h2", "connect")]
    lab.control("boot", "h2")
    until(lambda: site.plan()["steps"] == [])

    assert sorted(set(names(site.destroy()))) == ["web.echo", "web.nginx", "web.program", "web.site"]
    left = "ls -d /etc/systemd/system/{,*/}moorage* /var/lib/moorage/site /srv/echo/echo.py"
    left += "; pgrep -u echo; pgrep nginx"
    assert lab.ssh("h1", f"exec bash <<'END'\n{left}\nEND", check=False).stdout == ""
    lab.ssh("h1", "id echo && test -x /usr/sbin/nginx")


def test_packages_come_and_go(lab, site):
    site.write("components: {p: {placement: {hosts: [h3]}, tasks: [{name: t, package: {names: [hello]}}]}}")
    assert (site.converge(), site.converge()) == (["p.t"], [])
    site.edit("[hello]", "[hello], state: absent")
    assert site.converge() == ["p.t"] and lab.ssh("h3", "which hello", check=False).returncode
    site.edit("[hello], state: absent", "[hello=0.0]")
    assert "Version '0.0' for 'hello' was not found" in site.apply()["steps"][0]["output"]


def test_a_user_without_root_gets_a_detached_service(lab, site):
    site.write("components: {s: {placement: {hosts: [h3]}, tasks: [{name: t, service: {run: [sleep, '601']}}]}}")
    site.edit("user: ops", "user: guest", "hosts.yaml")
    site.edit("sudo: true", "sudo: false", "hosts.yaml")
    site.converge()
    lab.ssh("h3", "pgrep -u guest -xf 'sleep 601'")
    assert site.status()["items"][0]["state"] == "running"
    site.destroy()
    assert lab.ssh("h3", "pgrep -xf 'sleep 601'", check=False).returncode
    site.edit("sudo: false", "sudo: true", "hosts.yaml")
    assert "let this user run sudo without a password" in site.run("plan", status=1).stdout


def test_an_unknown_host_key_is_refused(lab, site):
    site.write("components: {f: {placement: {hosts: [h3]}, tasks: [{name: t, file: {path: /root/never}}]}}")
    site.write(f"UserKnownHostsFile /dev/null\n{site.read('ssh_config')}", "ssh_config")
    assert "Host key verification failed" in site.run("apply", "--yes", status=1).stderr
    lab.ssh("h3", "test ! -e /root/never")


def test_c12_a_host_that_goes_silent_is_named_with_its_command_and_the_others_finish(lab, site):
    script = "touch /tmp/begun; test {{ host.name }} != h3 || sleep 600"
    site.write(
        json.dumps(
            {
                "components": {
                    "c": {
                        "placement": {"label": "lab"},
                        "tasks": [{"name": "t", "command": {"run": ["sh", "-c", script]}}],
                    }
                }
            }
        )
    )
    command = site.command("apply", "--yes", "--json", "--patience", 4)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        until(lambda: not lab.ssh("h3", "test -e /tmp/begun", check=False).returncode)
        lab.control("cut", "h3")
        try:
            result = json.loads(run.communicate(timeout=60)[0])
        finally:
            lab.control("boot", "h3")
    (failure,) = (step for step in result["steps"] if step["state"] == "failed")
    assert (result["changed"], failure["host"]) == (2, "h3")
    assert "timed out" in failure["reason"] and "sleep 600" in failure["reason"]
