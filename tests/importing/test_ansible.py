"""`import ansible`, with the real ansible-core. No host here exists, and none is contacted."""

import json
import random
import subprocess

import pytest
import yaml

from tests.importing.support import Import
from tests.readers.support import BIN, run

INVENTORY = {
    "inv/hosts": """
        [web]
        web2 ansible_host=192.0.2.12 ansible_port=2222 weight=5
        web1 ansible_host=192.0.2.11
        [db]
        db1 ansible_host=192.0.2.21 ansible_become=false ansible_password=plain-login
        [eu]
        web1
        db1
        [tools]
        here ansible_connection=local ansible_python_interpreter=/usr/bin/python3
        win ansible_connection=winrm
        [prod:children]
        web
        db
        [web:vars]
        tier=inline
        zone=web
        [eu:vars]
        ansible_group_priority=5
        ansible_ssh_common_args=-o ProxyJump=jump -J other
        [prod:vars]
        ansible_user=ops
        ansible_become=true
        ansible_ssh_private_key_file=~/.ssh/prod
    """,
    "inv/group_vars/all.yml": """
        tier: all
        port: 80
        base: /srv
        conf: "{{ base }}/{{ inventory_hostname_short }}.conf"
        next_port: "{{ port + 1 }}"
        on_switch: yes
        mode: "0644"
        _private: 1.5
        half: "{{ _private / 2 }}"
        raw: [!unsafe "{{ not a link }}", "{{ base }}"]
        peers: "{{ groups['web'] | map('extract', hostvars, 'ansible_host') | join(',') }}"
        mine: "{{ group_names }}"
        tls: "{{ cert is defined }}"
        chain: "{{ cert }}.chain"
        digits: '{{ "a1" | regex_replace("\\d", "#") }}'
        lenient: "{{ base | int }}"
        lines: |
          {% for name in ['a', 'b'] %}
          {{ name }}={{ dict(base=port).base }}
          {% endfor %}
        ports: {80: http}
        shout: "{{ base | shout }}"
        loud: "{{ shout }}!"
        made: "{{ lookup('password', inventory_dir ~ '/made') }}"
        ran: "{{ lookup('pipe', 'touch ran', errors='ignore') }}"
        cores: "{{ ansible_facts.processor_vcpus }}"
        either: "{% if tls %}{{ port }}{% else %}{{ next_port }}{% endif %}"
        home: "{{ inventory_dir | basename }}"
    """,
    "inv/group_vars/prod.yml": "port: 443\nrank: prod\n",
    "inv/group_vars/web/a.yml": "port: 8443\nzone: web\n",
    "inv/group_vars/eu.json": '{\n"rank": "eu",\n"zone": "eu"}\n',
    "inv/group_vars/later.yml": "port: 1\n",
    "inv/host_vars/db1.yml": "cert: /db.pem\nbase: \"{{ lookup('env', 'HOME') }}\"\n",
    "inv/host_vars/gone.yml": "a: 1\n",
    "play/group_vars/db.yml": "beside_play: true\n",
    "play/filter_plugins/shout.py": "class FilterModule:\n  def filters(self):\n    return {'shout': str.upper}\n",
    "extra.yml": "weight: 9\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    found = Import(tmp_path_factory.mktemp("shop"), INVENTORY)
    return found.done("ansible", "-i", "inv/hosts", "--playbook-dir", "play", "-e", "@extra.yml")


def test_a_hosts_values(shop):
    assert shop.values["web2"] == {
        "tier": "all",
        "zone": "web",
        "rank": "prod",
        "port": 8443,
        "base": "/srv",
        "conf": "/srv/web2.conf",
        "next_port": 8444,
        "on_switch": True,
        "mode": "0644",
        "v_private": 1.5,
        "half": 0.75,
        "raw": ["{{ not a link }}", "/srv"],
        "peers": "192.0.2.12,192.0.2.11",
        "mine": ["prod", "web"],
        "tls": False,
        "digits": "a#",
        "lenient": 0,
        "lines": "a=8443\nb=8443\n",
        "ports": {"80": "http"},
        "shout": "/SRV",
        "loud": "/SRV!",
        "either": 8444,
        "home": "inv",
        "inventory_dir": str(shop.folder / "inv"),
        "ansible_host": "192.0.2.12",
        "weight": 9,
    }
    # The child beats its parent, the deeper group a higher priority, and the priority the name.
    assert [shop.values["web1"][name] for name in ("port", "zone", "rank")] == [8443, "web", "eu"]
    assert [shop.values["db1"][name] for name in ("tls", "chain", "beside_play")] == [True, "/db.pem.chain", True]
    assert (shop.result["lost"], shop.result["hosts"]) == (0, 5)


def test_templates_stay_links_that_follow_a_change(shop, tmp_path):
    assert [each["name"] for each in shop.result["notes"] if each["kind"] == "frozen"] == ["shout"]
    shop.site.write(
        "hosts: {web0: {labels: [web]}}\n"
        "values: [{host: [web0, web2], set: {vars.port: 1, vars.ansible_host: x}, priority: 1}]",
        "more.yaml",
    )
    values = shop.render()
    (shop.site.path / "more.yaml").unlink()
    assert (values["web2"]["next_port"], values["web2"]["peers"]) == (2, "x,192.0.2.11,x")


def test_types_are_inferred(shop):
    settings = yaml.safe_load(shop.site.read("vars.yaml"))["components"]["vars"]["settings"]
    assert settings["port"] == {"type": "integer", "default": 80}
    assert settings["next_port"] == {"type": "integer", "default_link": "{{ self.port + 1 }}"}
    assert settings["v_private"] == {"title": "_private", "type": "number", "default": 1.5}
    assert settings["cert"] == {"type": "string", "optional": True}


def test_hosts_are_reached_as_ansible_reaches_them(shop):
    files = yaml.safe_load(shop.site.read("hosts.yaml"))
    web2, db1, here = (files["hosts"][name] for name in ("web2", "db1", "here"))
    assert (web2["address"], web2["ssh"]["port"], web2["ssh"]["user"], web2["sudo"]) == (
        "192.0.2.12",
        2222,
        "ops",
        True,
    )
    assert "sudo" not in db1
    assert here == {"labels": ["tools"], "connection": "local", "python": "/usr/bin/python3"}
    assert files["labels"] == {
        "all": {"label_order": ["ungrouped", "eu", "tools", "prod"]},
        **{name: {"implies": ["prod"]} for name in ("web", "db")},
        **{name: {} for name in ("eu", "tools", "prod", "later")},
    }

    def options(host, address):
        return run(["ssh", "-G", "-F", shop.site.path / host["ssh"]["config"], address]).splitlines()

    assert {"proxyjump jump", "identityfile ~/.ssh/prod"} <= set(options(db1, "192.0.2.21"))
    assert "proxyjump jump" not in options(web2, "192.0.2.12") + options(db1, "jump")
    assert "plain-login" not in shop.written()


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("tier", "inv/hosts:16: left out: it never takes effect, since that of inv/group_vars/all.yml:1 is stronger"),
        ("ports", "inv/group_vars/all.yml:21: changed: it holds a key that is not text"),
        ("shout", "inv/group_vars/all.yml:22: frozen: in a site, there is no filter 'shout'"),
        ("made", "inv/group_vars/all.yml:24: left out: it calls the lookup 'password'"),
        ("cores", "inv/group_vars/all.yml:26: no value: Ansible gives no value on any host: 'ansible_facts' is undef"),
        ("base", "inv/host_vars/db1.yml:2: left out: it calls the lookup 'env'"),
        ("ansible_password", "inv/hosts:5: left out: it is not used to log in"),
        ("ansible_connection", "inv/hosts:11: changed: it is only a setting of vars, and is not used to log in"),
        ("later", "inv/group_vars/later.yml:0: unchecked: the inventory has no such group"),
        ("", "inv/host_vars/gone.yml:0: left out: the inventory has no host gone"),
    ],
)
def test_what_is_not_carried_is_listed_with_its_place(shop, name, start):
    assert shop.notes(name)[0].startswith(start)


def test_a_weaker_value_does_not_stand_in_for_one_that_was_left_out(shop):
    assert not {"base", "conf"} & shop.values["db1"].keys()


def test_no_lookup_ran_and_nothing_was_written_beside_the_inventory(shop):
    files = {str(path.relative_to(shop.folder)) for path in shop.folder.rglob("*") if path.is_file()}
    assert {name for name in files if not name.startswith("site/")} == set(INVENTORY)


def test_a_second_import_overwrites_nothing(shop):
    before = shop.written()
    assert "import into a new directory" in shop.run("ansible", "-i", "inv/hosts", status=2)
    assert shop.written() == before


@pytest.mark.parametrize("behaviour", ["replace", "merge"])
def test_a_random_inventory_has_the_values_that_ansible_inventory_lists(tmp_path, behaviour):
    """Nothing may be frozen, so labels and priorities alone must give Ansible's order."""
    chance = random.Random(behaviour)
    hosts, groups = [f"h{number}" for number in range(12)], [f"g{number}" for number in range(9)]

    def variables(place):
        names = chance.sample(range(30), 8)
        return {f"v{it}": {chance.choice("abc"): place} if it % 2 else chance.choice([place, 1]) for it in names}

    tree = {}
    for index, group in enumerate(groups):
        children = [child for child in groups[index + 1 :] if chance.random() < 0.2]
        inline = variables(f"inline {group}") | {"ansible_group_priority": chance.randint(1, 3)}
        tree[group] = {
            "hosts": dict.fromkeys(chance.sample(hosts, 4)),
            "children": dict.fromkeys(children),
            "vars": inline,
        }
    own = {host: variables(f"inline {host}") for host in hosts}
    files = {"hosts.yml": json.dumps({"all": {"hosts": own, "children": tree, "vars": variables("inline all")}})}
    files |= {f"group_vars/{name}.yml": yaml.dump(variables(name)) for name in (*groups, "all")}
    files |= {f"host_vars/{name}.yml": yaml.dump(variables(name)) for name in hosts[:4]}
    if behaviour == "merge":
        # Under a merge, an inventory's group variables that group_vars/all beats have no equal in a site.
        del files["group_vars/all.yml"]
    found = Import(tmp_path, files).done("ansible", "-i", "hosts.yml", ANSIBLE_HASH_BEHAVIOUR=behaviour)
    listed = run(
        [BIN / "ansible-inventory", "-i", "hosts.yml", "--list"], cwd=tmp_path, ANSIBLE_HASH_BEHAVIOUR=behaviour
    )
    assert found.values == json.loads(listed[listed.index("{") :])["_meta"]["hostvars"]
    assert {each["kind"] for each in found.result["notes"]} <= {"left out"}


SECRETS = ("swordfish", "SWORDFISH", "hunter22", "hidden-user", "424242", "from-a-plug-in", "in-a-list")
PLUGIN = """
from ansible.plugins.vars import BaseVarsPlugin

class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {"sopsed": "from-a-" + "plug-in"} if any(it.name == "b" for it in entities) else {}
"""


def vault(folder, *words):
    command = [BIN / "ansible-vault", *words, "--vault-password-file", "password"]
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def vaulted(tmp_path_factory):
    files = {
        "password": "open sesame\n",
        "inv/hosts": "[web]\na\nb\n",
        "inv/group_vars/all/vault.yml": """
            vault_password: swordfish
            pin: 424242
            ansible_user: hidden-user
            nested: {list: [in-a-list, "{{ inventory_hostname }}"]}
        """,
        "inv/group_vars/all/vars.yml": """
            password: "{{ vault_password }}"
            shouted: "{{ password | shout }}"
            by_name: "{{ vars['vault_' ~ 'password'] | shout }}"
            wrong: "{{ {'a': 1}[password] }}"
            sopsed: plain
            open: "{{ 'seen' | shout }}"
        """,
        "play/filter_plugins/shout.py": INVENTORY["play/filter_plugins/shout.py"],
        "play/vars_plugins/sops.py": PLUGIN,
    }
    found = Import(tmp_path_factory.mktemp("vaulted"), files)
    vault(found.folder, "encrypt", "inv/group_vars/all/vault.yml")
    found.write({"inv/host_vars/a.yml": vault(found.folder, "encrypt_string", "hunter22", "--name", "token")})
    return found


def copy_of(vaulted, folder, *without):
    files = (path for path in vaulted.folder.rglob("*") if path.is_file() and path.name not in without)
    return Import(folder, {str(path.relative_to(vaulted.folder)): path.read_text() for path in files})


def test_vaulted_values_and_all_that_is_made_of_them_stay_secret(vaulted, tmp_path):
    found = copy_of(vaulted, tmp_path)
    found.done("ansible", "-i", "inv", "--playbook-dir", "play", "--ask-vault-pass", stdin="open sesame\n")
    assert [text for text in SECRETS if text in found.written() + found.printed + str(found.render(False))] == []
    a, b = found.values["a"], found.values["b"]
    assert (a["password"], a["pin"], a["token"], a["shouted"]) == ("swordfish", 424242, "hunter22", "SWORDFISH")
    assert (a["by_name"], b["nested"], b["sopsed"]) == ("SWORDFISH", {"list": ["in-a-list", "b"]}, "from-a-plug-in")
    assert '"{{ self.vault_password }}"' in found.written()
    assert "SEEN" in found.written()
    assert found.notes("ansible_user")[0].startswith("inv/group_vars/all/vault.yml:3: changed: it is only a setting")


def test_secrets_need_a_password_and_a_recipient(vaulted, tmp_path):
    found, words = copy_of(vaulted, tmp_path), ("ansible", "-i", "inv")
    assert "vault.yml: this vault cannot be decrypted" in found.run(*words, status=2)
    assert "--vault-password-file" in found.printed
    words += ("--vault-password-file", "password")
    keyless = {"MOORAGE_IDENTITY": "", "MOORAGE_IDENTITY_FILE": str(tmp_path / "none")}
    assert "no key to encrypt them to" in found.run(*words, status=2, **keyless)
    assert not (tmp_path / "site").exists()
    found.done(*words, "--recipient", f"ann={found.key.to_public()}", **keyless)
    assert found.values["a"]["token"] == "hunter22"


def test_an_error_in_a_vaulted_inventory_does_not_quote_it(tmp_path):
    found = Import(tmp_path, {"password": "x", "hosts": "a swordfish\n"})
    vault(tmp_path, "encrypt", "hosts")
    printed = found.run("ansible", "-i", "hosts", "--vault-password-file", "password", status=2)
    assert "may quote hosts" in printed
    assert "swordfish" not in printed


def test_a_vaulted_string_without_its_password_is_listed(vaulted, tmp_path):
    found = copy_of(vaulted, tmp_path, "vault.yml", "vars.yml").done("ansible", "-i", "inv")
    assert found.notes("token")[0].startswith("inv/host_vars/a.yml:1: left out: it cannot be decrypted")


@pytest.mark.parametrize(
    ("files", "words", "status", "said"),
    [
        ({}, ["-i", "missing"], 2, "there is no file or directory missing"),
        ({"hosts": "[web\na b c\n"}, ["-i", "hosts"], 2, "ansible-playbook could not read this"),
        ({"hosts": "a\n", "group_vars/all.yml": "a: [\n"}, ["-i", "hosts"], 2, "group_vars/all.yml:2: "),
        ({"hosts": "a\n"}, ["-i", "hosts", "--timeout", "0.05"], 1, "did not end within 0.05 s"),
        ({"hosts": "a x=1\n", "site/hosts": "mine\n"}, ["-i", "hosts"], 2, "site/hosts exists already"),
        ({"hosts": "a\n"}, ["-i", "hosts", "-e", "a=1"], 2, "takes only files"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, files, words, status, said):
    assert said in Import(tmp_path, files).run("ansible", *words, status=status)
    assert not list(tmp_path.glob("site/*.yaml"))


def test_a_tool_that_is_missing_is_named_with_the_way_to_install_it(tmp_path, monkeypatch):
    from moorage import MoorageError
    from moorage.importing import ansible

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    with pytest.raises(MoorageError, match=r"ansible-playbook is not installed.*pipx install ansible-core"):
        ansible.read(ansible.Request(("a,",)))


def test_a_become_password_becomes_the_hosts_sudo_password(tmp_path, monkeypatch):
    hosts = "a ansible_become=true\nb ansible_become_pass=in-clear\nc\n"
    found = Import(tmp_path, {"password": "x", "hosts": hosts})
    found.write({"host_vars/a.yml": vault(tmp_path, "encrypt_string", "hunter22", "--name", "ansible_become_password")})
    found.done("ansible", "-i", "hosts", "--vault-password-file", "password")
    written = yaml.safe_load(found.site.read("hosts.yaml"))["hosts"]
    assert [(it.get("sudo"), it.get("sudo_password")) for it in written.values()] == [
        (True, {"env": "SUDO_PASSWORD"}),
        (False, {"env": "SUDO_PASSWORD_2"}),
        (None, None),
    ]
    assert [text for text in ("hunter22", "in-clear") if text in found.written() + found.printed] == []
    [said] = found.notes("ansible_become_password")
    assert said.startswith("host_vars/a.yml:1: changed:")
    monkeypatch.setenv("MOORAGE_IDENTITY", str(found.key))
    found.site.commit()
    assert [it["host"]["sudo"] for it in found.site.inventory()["hosts"].values()] == [True, False, False]
    assert found.site.run(*said.partition("$(moorage ")[2].removesuffix(')"').split()).stdout == "hunter22\n"
