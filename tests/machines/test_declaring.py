"""Reading `machines:`, and user data."""

import email

import pytest
import yaml

from moorage import InputError
from moorage.hosts.keys import key_pair
from moorage.machines.templates import groups_of, user_data_of
from moorage.machines.user_data import merged
from tests.machines.support import World, group


@pytest.mark.parametrize(
    ("keys", "line", "words"),
    [
        ({"count": "three"}, 5, "must be a whole number"),
        ({"count": ""}, 5, "is empty"),
        ({"cloud": "[]"}, 4, "a name from clouds.yaml"),
        ({"cloud": "[a, a]"}, 4, "twice"),
        ({"image": ""}, 6, "is empty"),
        ({"flavor": "{memory: 1}"}, 7, "unknown key 'memory'"),
        ({"flavor": "{}"}, 7, "is empty"),
        ({"flavour": "x"}, 8, "did you mean 'flavor'"),
        ({"volumes": "[20]"}, 8, "must be a mapping"),
        ({"volumes": "[{size: 20G}]"}, 8, "must be a whole number"),
        ({"network": "{cidr: 10.0.0.1/24}"}, 8, "with no host part"),
        ({"allow": "[70000]"}, 8, "from 1 to 65535"),
        ({"allow": "[{protocol: udp}]"}, 8, "has no 'port'"),
        ({"allow": "[{port: 1, from_machines: wbe}]"}, 8, "there is no such group; did you mean 'web'"),
        ({"allow": "[{port: 1, from_security_groups: []}]"}, 8, "is empty"),
        ({"lasting_volumes": "{Data: {size: 1}}"}, 8, "cannot be named 'Data'"),
        ({"lasting_volumes": "{data: {}}"}, 8, "has no 'size'"),
        ({"cloud": "[a, b]", "lasting_ip": "true"}, 8, "make a group for each cloud"),
        ({"lasting_ip": "true", "public_ip": "false"}, 8, "no public address to keep"),
        ({"more_networks": "[back]"}, 8, "give 'network' too"),
        ({"server_group": "apart"}, 8, "anti-affinity"),
        ({"boot_volume": "true"}, 8, "must be a whole number"),
        ({"metadata": '{"moorage:host": a}'}, 8, "cannot be a key"),
        ({"tags": "[a/b]"}, 8, "with no , or /"),
        ({"ssh_from": "[]"}, 8, "is empty"),
        ({"authorized_keys": "[~/.ssh/id.pub]"}, 8, "lines of .pub files"),
        ({"user_data": "echo hello"}, 8, "must start with #cloud-config or #!"),
        ({"user_data": '"#cloud-config\\na: ["'}, 8, "it is not YAML"),
        ({"user_data": "{ssh_keys: {}}"}, 8, "it sets 'ssh_keys'"),
        ({"user_data": '"#!/bin/sh {{ host.address }}"'}, 8, "of the server itself"),
        ({"user_data": '"#!/bin/sh {{ nothing.here }}"'}, 8, "there is no component 'nothing'"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, keys, line, words):
    with pytest.raises(InputError) as raised:
        World(tmp_path, group(**keys))
    (fault,) = raised.value.faults
    assert fault.at.line == line and words in str(fault)


def test_a_machine_and_a_host_cannot_share_a_name(tmp_path):
    with pytest.raises(InputError, match="the host 'web-2' is declared twice"):
        World(tmp_path, group() + "hosts: {web-2: {}}")


def test_a_group_becomes_hosts_and_each_cloud_may_differ(tmp_path):
    text = group(cloud="[a, {name: b, region: north, image: 12}]", labels="[x]")
    world = World(tmp_path, f"{text}host_defaults: {{ssh: {{user: ops}}, location: {{rack: r1}}}}")
    host = world.views.hosts["web-2"]
    assert (host.labels, host.location, host.ssh.user, host.sudo) == (("x",), {"rack": "r1"}, "ops", True)
    places = groups_of(world.revision.intent)["web"].places
    assert [(place.key, place.image) for place in places] == [("a", "debian"), ("b/north", "12")]


def test_user_data_comes_from_a_translator(tmp_path):
    code = "from moorage.translators import Translator\nclass Boot(Translator):\n    def translate(self, inputs):\n"
    (tmp_path / "boot.py").write_text(code + "        return {'bootcmd': [['echo', inputs.host['name']]]}\n")
    world = World(tmp_path, group(user_data='{translator: "boot.py:Boot"}'))
    found = user_data_of(world.views, groups_of(world.revision.intent)["web"], "web-2")
    assert found == {"bootcmd": [["echo", "web-2"]]}


def parts(given):
    message = email.message_from_string(merged(given, "web-1", "ops", ["ssh-ed25519 A"], key_pair("seed")))
    return [(it.get_content_type(), it.get_payload(decode=True).decode()) for it in message.get_payload()]


def test_a_script_reaches_the_server_as_it_was_written():
    script = "#!/bin/sh\nFrom here: 'é' $(x) \x1b\n--\n" + "x" * 2000 + "\n"
    (kind, theirs), (_, ours) = parts("\ufeff" + script.replace("\n", "\r\n"))
    assert (kind, theirs) == ("text/x-shellscript", script)
    config = yaml.safe_load(ours)
    assert config["ssh_keys"]["ed25519_public"] == key_pair("seed").public and config["users"][0] == "default"


def test_a_group_that_lists_its_users_does_not_get_the_images_own():
    assert [user["name"] for user in yaml.safe_load(parts({"users": []})[1][1])["users"]] == ["ops"]
