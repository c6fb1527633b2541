"""examples/playbook.yml, by a real ansible-playbook, with the collection installed from its archive."""

import json
import re

import pytest

from tests.collection.support import ansible  # noqa: F401
from tests.lab.cloud.support import PREFIX, ROOT, inventory, name_of

pytestmark = pytest.mark.slow

LABEL = f"{PREFIX}-playbook"


def test_a_playbook_builds_once_removes_all_and_only_looks_in_check_mode(ansible, cloud, image):  # noqa: F811
    variables = {"cloud": name_of(""), "image": image.name, "label": LABEL, "pool": cloud.floating_ips.pools()[0]}

    def play(*words):
        output = ansible.run("playbook", ROOT / "examples/playbook.yml", "-e", json.dumps(variables), *words).stdout
        return int(re.search(r"ok=\d+ +changed=(\d+)", output)[1]), output

    before = inventory(cloud)
    changed, output = play("--check", "--diff")
    assert changed == 8 and '+    "size": 1' in output and inventory(cloud) == before

    assert play()[0] == 8
    server = cloud.servers.get(LABEL)
    assert (server.status, cloud.volumes.get(LABEL).server_ids) == ("ACTIVE", (server.id,))
    changed, output = play()
    assert changed == 0 and server.public_ip and server.public_ip in output
    hosts = json.loads(ansible.inventory(only_clouds=[name_of("")]).stdout)
    assert hosts["meta-role_front"]["hosts"] == [LABEL]
    assert server.public_ip in str(hosts["_meta"]["hostvars"][LABEL]["ansible_host"])

    assert play("-e", "state=absent")[0] == 5
    assert inventory(cloud) == before
