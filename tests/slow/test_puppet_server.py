"""A real agent, whose catalog a real Puppet Server compiles with Moorage's Hiera backend."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.lab.apt import install
from tests.readers.puppet import Environment, expected
from tests.readers.support import SOURCES, committed, source
from tests.support import free_port, until

PACKAGED = Path("/etc/puppet/puppetserver")
# It would report to its vendor.
ANALYTICS = "analytics-service"


def configure(folder, environment, port):
    for name in ("conf.d", "conf"):
        (folder / name).mkdir()
    for name in ("auth.conf", "web-routes.conf", "metrics.conf"):
        (folder / "conf.d" / name).write_text((PACKAGED / "conf.d" / name).read_text())
    services = [line for file in sorted(PACKAGED.glob("services.d/*.cfg")) for line in file.read_text().splitlines()]
    (folder / "bootstrap.cfg").write_text("\n".join(line for line in services if ANALYTICS not in line))
    ruby = {
        "ruby-load-path": ["/usr/lib/puppetserver/ruby/vendor_ruby"],
        "gem-home": str(folder / "gems"),
        "gem-path": ["/usr/lib/puppetserver/vendored-jruby-gems"],
        "max-active-instances": 1,
        **{f"server-{name}-dir": str(folder / name) for name in ("conf", "var", "run", "log")},
        "server-code-dir": str(environment.root / "code"),
    }
    web = {"client-auth": "want", "ssl-host": "127.0.0.1", "ssl-port": port}
    (folder / "conf.d/own.json").write_text(json.dumps({"jruby-puppet": ruby, "webserver": web}))
    # With the environment kept between compilations, a value that was cached for too long would show.
    settings = {"certname": "localhost", "autosign": "true", "environment_timeout": "unlimited"}
    settings |= {"ssldir": folder / "ssl", "cadir": folder / "ca", "user": "root", "group": "root"}
    (folder / "conf/puppet.conf").write_text("[main]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))


@pytest.fixture
def compiling(tmp_path):
    """The environment, and a function that runs an agent."""
    install("puppet-agent", "puppetserver")
    environment, port, folder = Environment(tmp_path), free_port(), tmp_path / "server"
    folder.mkdir()
    configure(folder, environment, port)
    (ready := folder / "ready").write_text("0")
    java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-Djruby.lib=/usr/share/jruby/lib"]
    files = ["--config", folder / "conf.d", "--bootstrap-config", folder / "bootstrap.cfg", "--restart-file", ready]
    with (folder / "output").open("w") as log:
        command = [*java, "-jar", "/usr/share/puppetserver/puppetserver.jar", *files]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def agent(status=2):
        return environment.puppet("agent", "--test", "--server=localhost", f"--serverport={port}", status=status)

    try:
        until(lambda: server.poll() is not None or ready.read_text().startswith("1"), 900)
        assert server.poll() is None, (folder / "output").read_text()
        yield environment, agent
    finally:
        server.kill()
        server.wait()


def test_an_agent_gets_a_value_and_then_its_change(box, tmp_path, compiling):
    environment, agent = compiling
    committed(box)
    for kind in reversed(SOURCES):
        with source(kind, box, tmp_path) as found:
            environment.use(found.options)
            for workers in (4, 16):
                found.change({"my-app.workers": workers})
                agent()
                assert environment.seen() == expected(workers)
            assert not found.served or found.requests() == 2
    assert "does not answer" in agent(status=1)
    assert environment.seen() == expected(16)
