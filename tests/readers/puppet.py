"""A Puppet environment that reads the site through Hiera."""

import json

from tests.readers.support import INTEGRATIONS, PASSWORD, TRICKY, run

MANIFEST = """
class my_app (Integer $workers, String $mode, String $text, Hash $mixed, Sensitive[String] $password) {}
class profile (Integer $threads, String $mode, Sensitive[String] $dsn) {}
include my_app, profile
notice("the password is ${my_app::password}")
$seen = {
  'own' => [$my_app::workers, $my_app::mode, $my_app::text, $my_app::mixed, $my_app::password.unwrap],
  'translated' => [$profile::threads, $profile::mode, $profile::dsn.unwrap],
  'others' => [lookup('moorage::host.location.rack'), lookup('moorage::components'), lookup('none', undef, undef, 7)],
}
file { 'OUT': content => inline_template('<%= JSON.generate(@seen) %>'), show_diff => false }
"""


def expected(workers):
    mixed = {"list": [1.5, True, None, TRICKY], "pending": "x", "shown": "<secret>"}
    return {
        "own": [workers, "0644", TRICKY, mixed, PASSWORD],
        "translated": [workers * 2, "0644", f"pg:{PASSWORD}"],
        "others": ["r1", ["late", "my_app"], 7],
    }


class Environment:
    def __init__(self, folder):
        self.root, self.out = folder / "puppet", folder / "seen.json"
        self.path = self.root / "code/environments/production"
        for name in ("manifests", "modules"):
            (self.path / name).mkdir(parents=True)
        (self.path / "modules/moorage").symlink_to(INTEGRATIONS / "puppet")
        self.manifest(MANIFEST.replace("OUT", str(self.out)))

    def manifest(self, text):
        (self.path / "manifests/site.pp").write_text(text)
        return self

    def use(self, options, **more):
        level = {"name": "Moorage", "lookup_key": "moorage::lookup_key"}
        level["options"] = {"host": "%{trusted.certname}", **options, **more}
        (self.path / "hiera.yaml").write_text(json.dumps({"version": 5, "hierarchy": [level]}))
        return self

    def puppet(self, *words, host="web1", status=0):
        """Facter is left out: it is slow, and would ask cloud providers for metadata."""
        (self.root / "var/client_data/facts").mkdir(parents=True, exist_ok=True)
        facts = json.dumps({"name": host, "values": {"clientcert": host}})
        for folder in ("client_data", "server_data"):
            (self.root / "var" / folder / "facts").mkdir(parents=True, exist_ok=True)
            (self.root / "var" / folder / f"facts/{host}.json").write_text(facts)
        places = [f"--{name}dir={self.root / name}" for name in ("conf", "code", "var", "ssl", "log", "run", "public")]
        options = [f"--certname={host}", "--facts_terminus=json", "--color=false", "--no-report"]
        return run(["puppet", *words, *places, *options], status, LC_ALL="C")

    def apply(self, **options):
        return self.puppet("apply", self.path / "manifests/site.pp", **options)

    def seen(self):
        return json.loads(self.out.read_text())
