"""schemathesis, against the server's own OpenAPI document."""

import os
import subprocess
import sys

from tests.server.support import SITE, TRANSLATOR, Served
from tests.support import Sandbox

RELEASE = "schemathesis==4.32.5"
REACHING = "^/v1/(orchestrator/|drive-group-preview|status/hosts/.*/disks)"
CHECKS = "not_a_server_error,response_schema_conformance"
CONFIG = """
[parameters]
"path.host" = "web1"
"path.component" = "app"
"query.timeout" = 0
"""


def fuzz(folder, examples, phases="fuzzing"):
    # It needs another version of jsonschema-rs than Moorage does.
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True, timeout=300)
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "--no-compile", RELEASE], check=True, timeout=600)
    (folder / "schemathesis.toml").write_text(CONFIG)
    # The orchestrator must reach no host by a random name. Its site has none, and an operator can add none.
    for role, choice, text in (
        ("admin", "exclude", SITE),
        ("operator", "include", "host_defaults: {connection: local}"),
    ):
        box = Sandbox(folder / role).write(text).write(TRANSLATOR, "vars.py")
        box.commit()
        with Served(box, "--no-reconcile") as served:
            words = [folder / "venv/bin/schemathesis", "run", f"{served.url}/v1/openapi.json"]
            words += ["-H", f"Authorization: Bearer {served.token(role)}", "--checks", CHECKS]
            words += [f"--{choice}-path-regex", REACHING, "--phases", phases, "-n", str(examples)]
            words += ["--seed", "7", "--suppress-health-check", "all", "--generation-database", "none", "--no-color"]
            environment = os.environ | {"no_proxy": "127.0.0.1"}
            ran = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=3000)
            print(ran.stdout[-8000:])
            assert ran.returncode == 0, ran.stderr
