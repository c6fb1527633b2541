import json
import subprocess
import sys
from pathlib import Path

import pytest

from lab.cloudlab.fakes import Response
from moorage import InputError
from moorage.cloud import CloudWarning, configured, connect

AUTH = "auth: {auth_url: 'http://127.0.0.1:1/v3', username: u, password: p}"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def values(cloud):
    return {each.key: each.value for each in cloud.settings()}


def sources(cloud):
    return {each.key: each.source for each in cloud.settings()}


def test_each_layer_and_its_place():
    write("clouds-public.yaml", "public-clouds:\n  acme:\n    auth: {auth_url: 'http://127.0.0.1:1/{region_name}'}\n"
          "    image_format: vhd\n    interface: internal\n    regions: [north, south]\n")  # fmt: skip
    write("clouds.yaml", "clouds:\n  a:\n    profile: acme\n    image-format: raw\n    auth:\n      username: u\n"
          "      password: weak\n      tenant_name: 007\n      domain_name: d\n")  # fmt: skip
    write("home/.config/openstack/secure.yml", "clouds:\n  a:\n    auth: {password: 0123}\n")
    cloud = connect(region="south", api_timeout=5)
    assert (cloud.name, cloud.region, cloud.regions) == ("a", "south", ("north", "south"))
    found = values(cloud)
    assert found.pop("auth.password").reveal() == "0123"
    assert found == {
        "api_timeout": "5", "auth.auth_url": "http://127.0.0.1:1/south", "auth.project_domain_name": "d",
        "auth.project_name": "007", "auth.user_domain_name": "d", "auth.username": "u", "image_format": "raw",
        "interface": "internal", "profile": "acme", "region_name": "south",
    }  # fmt: skip
    places = sources(cloud)
    assert [places[key] for key in ("image_format", "interface", "api_timeout")] == [
        "clouds.yaml:4",
        "clouds-public.yaml:5",
        "argument",
    ]
    assert places["auth.password"].endswith("secure.yml:3")


def test_a_region_brings_its_values():
    write(
        "clouds.yaml",
        f"clouds:\n  a:\n    {AUTH}\n    private: no\n    regions: [{{name: one, values: {{private: yes}}}}, two]\n",
    )
    assert [values(connect(region=region))["private"] for region in (None, "two")] == ["yes", "no"]
    with pytest.raises(InputError, match="has no region 'Two'; did you mean 'two'"):
        connect(region="Two")


def test_variables_are_a_cloud_of_their_own(monkeypatch):
    write("clouds.yaml", f"clouds:\n  a:\n    {AUTH}\n")
    monkeypatch.setenv("OS_REGION_NAME", "r")
    monkeypatch.setenv("OS_TEST_TIMEOUT", "1")
    assert connect().name == "a"
    for name, value in {"AUTH_URL": "http://127.0.0.1:2", "USERNAME": "e", "PASSWORD": "p", "TENANT_NAME": "t"}.items():
        monkeypatch.setenv(f"OS_{name}", value)
    assert (connect().name, connect().region, sources(connect())["auth.project_name"]) == (
        "envvars",
        "r",
        "OS_TENANT_NAME",
    )
    monkeypatch.setenv("OS_CLOUD", "a")
    assert values(connect())["auth.username"] == "u"
    monkeypatch.setenv("OS_CLOUD_NAME", "a")
    with pytest.raises(InputError, match="names both"):
        connect()


def test_the_first_file_wins(monkeypatch):
    write("home/.config/openstack/clouds.yaml", f"clouds:\n  home: {{{AUTH}}}\n")
    assert connect().name == "home"
    auth = {"auth_url": "http://127.0.0.1:1", "token": "t"}
    write("clouds.json", json.dumps({"clouds": {"here": {"auth": auth}}}, indent="\t"))
    assert connect().name == "here"
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", "absent.yaml")
    with pytest.raises(InputError, match=r"OS_CLIENT_CONFIG_FILE: cannot read absent\.yaml"):
        connect()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_saved_on_windows(encoding):
    Path("clouds.yaml").write_bytes(f"clouds:\r\n  é:\r\n    {AUTH}\r\n".encode(encoding))
    assert values(connect("é"))["auth.username"] == "u"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clouds:\n  a:\n    auth: {password: s3cret\n", r"clouds.yaml:\d"),
        (f"clouds:\n  a:\n    {AUTH}\n  a: {{}}\n", "clouds.yaml:4"),
        (f"a:\n  {AUTH}\n", "clouds.yaml:1: 'clouds' is missing"),
        ("", "clouds.yaml: this file has no cloud"),
        ("clouds:\n  a:\n    auth: s3cret\n", "clouds.yaml:3: 'auth' must be a mapping"),
        (f"clouds:\n  a: {{{AUTH}}}\n  b: {{{AUTH}}}\n", "several clouds: a, b; name one"),
        ("clouds:\n  a:\n    auth: {password: s3cret}\n", "has no 'auth_url'"),
        (f"clouds:\n  a:\n    {AUTH}\n    auth_type: pasword\n", "clouds.yaml:4: .*did you mean 'password'"),
        (f"clouds:\n  a:\n    {AUTH}\n    api_timeout: soon\n", "clouds.yaml:4: 'api_timeout' .*give a number"),
        (f"clouds:\n  a:\n    {AUTH}\n    cacert: absent.pem\n", "clouds.yaml:4: .*a file that exists"),
        (
            f"clouds:\n  a:\n    {AUTH}\n    floating_ip_source: quantum\n",
            "clouds.yaml:4: .*one of neutron, nova, none",
        ),
        (f"clouds:\n  a:\n    {AUTH}\n    rate_limit: {{compute: fast}}\n", "clouds.yaml:4: 'rate_limit.compute'"),
        (f"clouds:\n  a:\n    {AUTH}\n    private: maybe\n", "clouds.yaml:4: .*true or false"),
        (
            f"clouds:\n  a:\n    {AUTH}\n    networks:\n    - routes_externally: true\n",
            "clouds.yaml:5: this network has no 'name'",
        ),
        (
            f"clouds:\n  a:\n    {AUTH}\n    networks:\n    - {{name: x, nat_destination: true}}\n"
            "    - {name: y, nat_destination: true}\n",
            "clouds.yaml:6: both x and y have 'nat_destination'",
        ),
    ],
)
def test_a_bad_file_is_an_error_at_its_place(text, message):
    write("clouds.yaml", text)
    write("home/.config/openstack/clouds.yaml", f"clouds:\n  fallback: {{{AUTH}}}\n")
    with pytest.raises(InputError, match=message) as refused:
        connect()
    assert "s3cret" not in str(refused.value)


def test_what_is_doubtful_warns():
    write(
        "clouds.yaml",
        "clouds:\n  a:\n    profile: nowhere\n    auth: {auth_url: x, password: p, usrname: u, pasword: q}\n",
    )
    with pytest.warns(CloudWarning) as caught:
        connect()
    told = " ".join(str(each.message) for each in caught)
    assert "no profile 'nowhere'" in told and "did you mean 'password'" in told


def test_a_profile_from_a_url(fake):

    profile = {"name": "x", "profile": {"image_format": "raw", "auth": {"auth_url": fake.url}}}
    fake.inject("GET", "/.well-known/openstack/api", lambda request, forward: Response(200, profile))
    write("clouds.yaml", f"clouds:\n  a:\n    profile: {fake.url}\n    auth: {{username: u, password: p}}\n")
    assert values(connect())["image_format"] == "raw"


def test_the_command_shows_places_and_hides_secrets():
    write("clouds.yaml", "clouds:\n  a:\n    auth:\n      auth_url: http://127.0.0.1:1\n      pasword: s3cret\n")

    def config(*options):
        words = [sys.executable, "-m", "moorage", "cloud", "config", *options]
        return subprocess.run(words, capture_output=True, text=True, timeout=60, check=True).stdout

    assert ["auth.pasword", "<secret>", "clouds.yaml:5"] in [line.split() for line in config().splitlines()]
    assert "s3cret" not in config("--json")
    assert {"key": "auth.pasword", "value": "s3cret", "source": "clouds.yaml:5"} in json.loads(
        config("--json", "--reveal")
    )["settings"]


@pytest.mark.parametrize(
    ("keyword", "meant"),
    [
        ("onwer", "owner"),
        ("rate_limt", "rate_limit"),
        ("comptue_interface", "compute_interface"),
        ("pasword", "password"),
    ],
)
def test_a_misspelt_keyword_is_refused(connect, keyword, meant):
    with pytest.raises(InputError, match=f"no setting '{keyword}'; did you mean '{meant}'"):
        connect(**{keyword: "x"})


def test_keywords_for_a_login_or_any_service_are_taken(fake):
    others = {"placement_interface": "internal", "has_volume": False, "identity_api_version": 3}
    assert connect(**fake.auth, **others).servers.list() == []


def test_a_named_file_is_read_and_may_hold_other_tools_settings(fake, tmp_path):
    (file := tmp_path / "mine.json").write_text(json.dumps({"clouds": {"a": {"auth": fake.auth, "colour": "red"}}}))
    assert (configured(), configured(config_file=file)) == ([], ["a"])
    assert connect("a", config_file=file).servers.list() == []


def test_a_stray_region_does_not_reach_a_cloud_that_is_named(monkeypatch):
    write("clouds.yaml", f"clouds:\n  a:\n    {AUTH}\n")
    monkeypatch.setenv("OS_REGION_NAME", "stray")
    assert connect("a").region == ""
    monkeypatch.setenv("OS_CLOUD", "a")
    assert connect("a").region == connect().region == "stray"


def test_a_misspelt_key_is_not_shown_as_in_force():
    others = "identity_api_version: 3\n    ansible: {use_hostnames: true}"
    write("clouds.yaml", f"clouds:\n  a:\n    {AUTH}\n    regoin_name: north\n    {others}\n")
    with pytest.warns(CloudWarning, match=r"clouds.yaml:4: .*'regoin_name'; did you mean 'region_name'") as caught:
        assert "regoin_name" not in values(connect("a"))
    assert len(caught) == 1
