"""What examples/launcher.py may delete. Its long run on real clouds is in tests/slow."""

import argparse
import runpy
from pathlib import Path

import yaml

from lab.cloudlab.fakes import Response, edit, server

LAUNCHER = Path(__file__).resolve().parents[2] / "examples/launcher.py"


def test_a_server_in_somebodys_hands_is_never_deleted(fake, tmp_path):
    (tmp_path / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"c": {"auth": fake.auth}}}))
    states = ("done", "taken", "Taken", "ready")
    servers = [server(n, metadata={"moorage_mark": f"moorage:ci:{n}", "state": it}) for n, it in enumerate(states)]
    fake.lists["servers"], fake.lists["images"], fake.catalog["image"] = servers, [], "/image/v2"

    def delete(request, forward):
        servers[:] = [each for each in servers if each["id"] not in request.path]
        return Response(204)

    fake.inject("DELETE", "/servers/", delete, times=9)
    # The last is taken after it was listed.
    fake.inject("GET", f"/servers/{servers[3]['id']}", edit(lambda it: it["server"]["metadata"].update(state="taken")))
    options = argparse.Namespace(pool="ci", rate=None, timeout=20)
    runpy.run_path(str(LAUNCHER))["Provider"]("c", options).drain()
    assert [each["name"] for each in servers] == ["s1", "s2", "s3"]
