"""What holds for every module, and what needs no more of a cloud than the fake at the wire."""

import ast
import json
import re

import pytest
import yaml

from lab.cloudlab.fakes import Response, refuse, server
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.collection import Collection
from tests.collection.support import MODULES, ROOT, SOURCE

# What no task needs: `ensure` does the first, and a file takes the place of the second.
COVERED_OTHERWISE = {"flavors.smallest", "objects.stream"}


def source(module):
    return (SOURCE / f"plugins/modules/{module}.py").read_text()


@pytest.mark.parametrize("collection", COLLECTIONS)
def test_every_resource_and_verb_has_a_module(ansible, collection):
    serving = {module: ansible.task_class(module) for module in MODULES}
    serving = {module: task for module, task in serving.items() if task.collection == collection}
    bases = {base.__name__ for task in serving.values() for base in task.__mro__}
    assert "Info" in bases
    assert "Resource" in bases or not issubclass(COLLECTIONS[collection], Collection)

    near = [module for module in MODULES if module in serving or f"cloud.{collection}" in source(module)]
    used = {node.attr for m in near for node in ast.walk(ast.parse(source(m))) if isinstance(node, ast.Attribute)}
    used |= {"download"} if "Download" in bases else set()
    verbs = {verb for verb in dir(COLLECTIONS[collection]) if verb[0] != "_"} - set(dir(Collection))
    assert {f"{collection}.{verb}" for verb in verbs - used} <= COVERED_OTHERWISE


def test_every_module_has_a_page_with_examples_that_fit_it(ansible):
    done = ansible.run("doc", "--json", *(f"moorage.moorage.{module}" for module in MODULES))
    pages = json.loads(done.stdout)
    assert len(pages) == len(MODULES) and "WARNING" not in done.stderr
    for name, page in pages.items():
        options = page["doc"]["options"]
        assert all(option["description"] for option in options.values()) and "cloud" in options
        assert page["doc"]["attributes"]["check_mode"]["support"] == "full" and page["doc"]["description"]
        for task in yaml.safe_load(page["examples"]):
            needed = {option for option, spec in options.items() if spec.get("required")}
            assert needed <= task[name].keys() <= options.keys(), name


def test_every_module_is_in_the_action_group_and_the_manual():
    runtime = yaml.safe_load((SOURCE / "meta/runtime.yml").read_text())
    assert runtime["action_groups"]["openstack"] == list(runtime["plugin_routing"]["modules"]) == MODULES
    assert set(MODULES) - set(re.findall(r"`(\w+)`", (ROOT / "docs/howto/cloud-ansible.md").read_text())) == set()


SERVER = {"name": "s", "image": "i", "flavor": "f"}


@pytest.mark.parametrize(
    ("module", "options", "named"),
    [
        ("network", {"name": "n", "colour": "red"}, "colour"),
        ("network", {"name": "n", "sdk_log_path": "absent/log"}, "'sdk_log_path': absent/log: No such file"),
        ("network", {"name": "n", "cloud": {"regoin_name": "r"}}, "did you mean 'region_name'"),
        ("networks_info", {"filters": {"colour": "red"}}, "'colour'"),
        ("subnet", {"name": "n", "cidr": "10.0.0.0/8", "ip_version": 6}, "'ip_version'"),
        ("subnet_pool", {"name": "n", "description": "a", "extra_specs": {"description": "b"}}, "'extra_specs.desc"),
        ("subnet", {"name": "n", "gateway_ip": "10.0.0.1", "no_gateway_ip": True}, "'disable_gateway_ip'"),
        ("router", {"name": "n", "interfaces": [{"subnet": "s", "ip": "10.0.0.2"}]}, "'interfaces.ip'"),
        ("resource", {"service": "network", "type": "net", "attributes": {}}, "'type': give one of address_scope"),
        ("resource", {"service": "network", "type": "port", "attributes": {"name": None}}, "'attributes'"),
        ("image", {"name": "i", "import_method": "web-download"}, "'import_method'"),
        ("identity_user", {"name": "u", "update_password": "always"}, "'update_password'"),
        ("role_assignment", {"role": "r", "system": "all"}, "'system'"),
        ("server", {**SERVER, "nics": [{"net-name": "n", "tag": "t"}]}, "'nics.tag'"),
        ("server", {**SERVER, "nics": ["port-name=p,net-name=n"]}, "'nics'"),
        ("server", {**SERVER, "image": "old (deprecated)", "image_exclude": "(deprecated)"}, "'image_exclude'"),
        ("server", {**SERVER, "floating_ips": ["192.0.2.1", "192.0.2.2"]}, "'floating_ips'"),
        ("server", {**SERVER, "meta": "role"}, "'metadata'"),
        ("server", {"name": "s", "boot_volume": "v", "terminate_volume": True}, "'terminate_volume'"),
        ("server_action", {"name": "s", "action": "evacuate"}, "got: evacuate"),
        ("server_action", {"name": "s", "action": "stop", "admin_password": "hush"}, "'admin_password'"),
        ("server_action", {"name": "s", "action": "rebuild"}, "missing: image"),
        ("keypair", {"name": "k", "public_key_file": "absent.pub"}, "absent.pub: No such file"),
        ("object", {"container": "a/b", "name": "c", "data": "d"}, "'container'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(ansible, fake, module, options, named):
    result = ansible.call(module, auth=fake.auth, **options)
    assert result["failed"] and named in result["msg"]
    assert [each for each in fake.requests if each.method != "GET" and "tokens" not in each.path] == []


# Python reads such a variable only as it starts, so the module must run as a program of its own.
@pytest.mark.parametrize("environment", [{}, {"PYTHONUTF8": "1"}], ids=["in the worker", "as a program"])
def test_a_task_has_its_folder_and_environment_and_shows_no_secret(ansible, fake, environment):
    fake.lists["servers"] = [server(1, name="u-default {{ 6 * 7 }}")]
    fake.inject("GET", "/flavors", refuse(400, "you said fake-password"), times=9)
    (ansible.home / "mine.json").write_text(json.dumps({"clouds": {"mine": {"auth": fake.auth}}}))
    file = {"OS_CLIENT_CONFIG_FILE": "mine.json"}
    boot = {"name": "new", "image": "i", "flavor": "f", "userdata": "hush-hush", "auto_ip": False}
    tasks = [
        {"moorage.moorage.server_info": {"auth": None}, "environment": file, "register": "found"},
        {"debug": {"msg": "<{{ found.servers[0].name }}>"}},
        {"moorage.moorage.compute_flavor_info": {}, "ignore_errors": True},
        {"moorage.moorage.server": boot, "ignore_errors": True, "delegate_to": "localhost"},
    ]
    defaults = {"group/moorage.moorage.openstack": {"auth": fake.auth}}
    done = ansible.play([{"block": tasks, "environment": environment, "module_defaults": defaults}], "-vvv", "--check")
    assert "<u-default {{ 6 * 7 }}>" in done.stdout and "you said ********" in done.stdout
    assert "does not offer the image service" in done.stdout
    assert not re.search("fake-password|hush-hush", done.stdout + done.stderr)
    assert ("AnsiballZ" in done.stdout) == bool(environment)


def test_a_python_without_moorage_says_what_to_install(ansible, tmp_path):
    (tmp_path / "moorage.py").write_text("raise ImportError")
    task = {
        "moorage.moorage.server_volume": {"server": "s", "volume": "v"},
        "environment": {"PYTHONPATH": str(tmp_path)},
    }
    assert "library (moorage, with its cloud extra)" in ansible.play([task], check=False).stdout


def test_info_takes_a_name_an_id_a_pattern_or_filters(ansible, fake):
    fake.lists["servers"] = [server(1, name="web[1]"), server(2, name="web2", metadata={"a": "1"}), server(3)]

    def found(**options):
        return [each["name"] for each in ansible.call("server_info", auth=fake.auth, **options)["servers"]]

    assert (found(name="web*"), found(server="web[1]"), found(name="web")) == (["web[1]", "web2"], ["web[1]"], [])
    assert (found(name=server(3)["id"]), found(filters={"metadata": {"a": 1}})) == (["s3"], ["web2"])


def test_flavors_are_chosen_by_size(ansible, fake):
    fake.lists["flavors"] = [{"id": str(ram), "name": f"r{ram}", "ram": ram, "vcpus": 1} for ram in (4, 1, 2)]

    def found(**options):
        return [each["ram"] for each in ansible.call("compute_flavor_info", auth=fake.auth, **options)["flavors"]]

    assert [found(ram=asked) for asked in (">=2", "<2", "2", "MAX")] == [[2, 4], [1], [2], [4]]
    assert found(ram=">1", limit=1) == [2]


def test_absent_spares_a_namesake_that_belongs_to_another(ansible, fake):
    one, two = (server(number)["id"] for number in (1, 2))
    fake.catalog["block-storage"] = "/volume/v3"
    fake.lists["volumes"] = [{"id": one, "name": "db1"}, {"id": two, "name": "db2"}]
    fake.lists["backups"] = [{"id": "b", "name": "nightly", "volume_id": one}]

    def would_go(volume):
        options = {"name": "nightly", "volume": volume, "state": "absent", "check_mode": True}
        return ansible.call("volume_backup", auth=fake.auth, **options)["changed"]

    assert [would_go(volume) for volume in ("db1", "db2", "misspelt")] == [True, False, False]
    del fake.lists["volumes"][0]
    assert would_go("db1")


def test_an_image_that_has_no_data_yet_counts(ansible, fake):
    fake.catalog["image"] = "/image/v2"
    fake.lists["images"] = [{"id": "1", "name": "snap", "status": "queued", "moorage_mark": "moorage:ansible:01"}]
    fake.lists["servers"] = [server(1)]
    assert ansible.call("server_snapshot", auth=fake.auth, server="s1", name="snap", wait=False)["changed"] is False
    assert ansible.call("image", auth=fake.auth, name="snap", state="absent", check_mode=True)["changed"]


def test_a_node_that_failed_to_undeploy_is_not_absent(ansible, fake):
    fake.catalog["baremetal"] = "/ironic/v1"
    fake.inject("GET", "/nodes/", lambda *_: Response(200, {"uuid": "n", "provision_state": "error"}), times=9)
    result = ansible.call("baremetal_node_action", auth=fake.auth, name="n", state="absent", check_mode=True)
    assert result["diff"]["after"] == {"status": "available"}
