import json

import pytest

from lab.cloudlab.fakes import FakeCloud, refuse, server


@pytest.fixture
def other(fake, tmp_path):
    with FakeCloud() as other:
        clouds = {"one": {"auth": fake.auth, "region_name": "RegionOne"}, "two": {"auth": other.auth}}
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
        fake.lists["servers"] = [server(1, metadata={"groups": "db, eu", "role": "main"}), server(2, name="twin")]
        other.lists["servers"] = [server(3, name="twin"), server(4, addresses={})]
        yield other


def listed(done):
    """ansible-inventory marks the text that is never a template."""
    return json.loads(done.stdout, object_hook=lambda each: each.get("__ansible_unsafe", each))


def test_hosts_and_groups(ansible, other):
    keyed = [{"key": "openstack.metadata.role", "prefix": "role"}]
    found = listed(ansible.inventory(keyed_groups=keyed, compose={"size": "openstack.flavor.name"}))
    hosts, twins = found["_meta"]["hostvars"], [server(2)["id"], server(3)["id"]]
    assert (set(hosts), found["twin"]["hosts"], found["two"]["hosts"]) == ({"s1", *twins}, twins, twins[1:])
    assert (hosts["s1"]["ansible_host"], hosts["s1"]["size"]) == ("10.0.0.2", "tiny")
    assert [found[group]["hosts"] for group in ("db", "eu", "meta-role_main", "role_main")] == [["s1"]] * 4
    assert found["one_RegionOne"]["hosts"] == ["s1", twins[0]]


def test_a_cloud_that_is_down_is_never_taken_for_empty(ansible, other, tmp_path):
    other.inject("GET", "/servers", refuse(403), times=2)
    failed = ansible.inventory(check=False)
    assert failed.returncode and "cloud two" in failed.stderr
    cached = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    partial = ansible.inventory(fail_on_errors=False, **cached)
    assert "two" not in listed(partial) and "left out" in " ".join(partial.stderr.split())
    assert "two" in listed(ansible.inventory(**cached))
    other.requests.clear()
    assert "two" in listed(ansible.inventory(**cached)) and other.requests == []


def test_a_misspelt_option_is_refused(ansible, other):
    assert "no option 'only_cloud'" in " ".join(ansible.inventory(check=False, only_cloud=["one"]).stderr.split())


def test_metadata_stays_text(ansible, fake, other, tmp_path):
    fake.lists["servers"] = [server(1, metadata={"note": "{{ 6 * 7 }}"})]
    ansible.inventory(only_clouds=["one"], compose={"note": "openstack.metadata.note"})
    show = {"debug": {"msg": "<{{ hostvars.s1.openstack.metadata.note }} {{ hostvars.s1.note }}>"}}
    assert "<{{ 6 * 7 }} {{ 6 * 7 }}>" in ansible.play([show], "-i", ansible.home / "openstack.yml").stdout


def test_a_cell_that_is_down_and_a_cloud_with_no_password_are_told_of(ansible, fake, other, tmp_path):
    clouds = {
        "one": {"auth": fake.auth},
        "two": {"auth": other.auth},
        "three": {"auth": {**fake.auth, "password": None}},
    }
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
    other.lists["servers"].append({"id": "hidden", "status": "UNKNOWN"})
    done = ansible.inventory(fail_on_errors=False)
    said = " ".join(done.stderr.split())
    assert "a part of cloud two is down" in said and "three has no 'password'" in said
    assert listed(done)["one"]["hosts"] == ["s1", "twin"]
