"""What is planned for S3's users and buckets and for CHAP, against what a test says that the cluster shows."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from moorage.base.errors import InputError
from moorage.ceph.kind import Ceph
from moorage.ceph.recovery import keys
from moorage.ceph.remote.cephx import digest
from moorage.ceph.remote.s3_requests import Listener, listeners
from moorage.ceph.s3.keys import derived_keys
from moorage.ceph.s3.model import Quota
from moorage.ceph.s3.state import BucketState, UserState, ZoneState
from moorage.ceph.state import Deployed, Login
from moorage.engine.commit import Edit
from moorage.engine.protocol import Selection
from moorage.store.table import REMOVED
from moorage.views.model import SITE as SITE_VIEW
from tests.ceph.support import RUNNING, World, pool

SITE = """\
ceph:
  s3:
    users:
      app: {display_name: Shop, quota: {size: 1G}}
    buckets:
      assets: {owner: app, quota: {objects: 10}}
"""
GATEWAY = "service_type: rgw\nservice_id: s3\nplacement: {hosts: [h2]}\n"
APP = UserState("Shop", "", 1000, Quota(1 << 30), {"OLD": "old-secret"}, buckets=["assets"])
ASSETS = BucketState("id1", "app", quota=Quota(objects=10))
TARGET = "service_type: iscsi\nservice_id: disks\nplacement: {hosts: [h1, h2]}\nspec: {initiators: ['*'], %s}\n"
CHAP = "chap: {user: hosts}"
GIVEN = 'chap: {user: hosts, password: "{{ vault.chap }}"}'
VAULT = "components: {vault: {settings: {chap: {secret: true, default: given-password}}}}"


class Served(World):
    """A world whose gateway has all that `SITE` declares."""

    def __init__(self, folder):
        self.zone = ZoneState({"app": APP}, {"assets": ASSETS}, {"rgw.s3.h2": ["beast port=80"]})
        super().__init__(folder, ceph=SITE, gateway=GATEWAY)
        self.running()
        self.change("h2", services={"rgw.s3.h2": Deployed("rgw.s3", "client.rgw.s3.h2", "digest", unit=RUNNING)})
        self.see(pools={".rgw.root": pool()}, stateless=["rgw.s3.h2"], pgs={"active+clean": 8})
        self.component_plan()

    def _answer(self, probe):
        if not probe.call.function.endswith("s3:look"):
            return super()._answer(probe)
        asked = probe.call.args
        users = {name: it for name, it in self.zone.users.items() if name in (*asked["users"], *asked["leaving"])}
        buckets = {name: it for name, it in self.zone.buckets.items() if name in asked["buckets"]}
        return msgspec.json.decode(msgspec.json.encode(replace(self.zone, users=users, buckets=buckets)))

    def show(self, user=APP, bucket=ASSETS):
        self.zone = replace(
            self.zone, users={"app": user} if user else {}, buckets={"assets": bucket} if bucket else {}
        )

    def s3_steps(self):
        return {it.name: it for it in self.component_plan().steps if "s3 user" in it.name or "bucket" in it.name}

    def grants(self):
        return {name: step.destroys and step.destroys.name for name, step in self.s3_steps().items()}

    def keys(self):
        self.component_plan()
        return tuple(self.wanted.known("s3")["users"]["app"].values())


def rotate(world, setting):
    world._commit(Edit(outputs=Ceph().rotation(world.revision.intent, setting, "seed").outputs))


@pytest.fixture
def world(tmp_path):
    return Served(tmp_path)


def test_a_user_who_was_there_is_taken_over_with_its_keys(world):
    assert world.s3_steps() == {}
    assert world.keys() == ("OLD", "old-secret")


@pytest.mark.parametrize(("most", "shown"), [(0, "0 (no limit)"), (-1, "-1 (it can create none)")])
def test_max_buckets_has_cephs_two_special_values(world, most, shown):
    world.declare(ceph=SITE.replace("Shop,", f"Shop, max_buckets: {most},"))
    world.show(replace(APP, max_buckets=1000))
    step = world.s3_steps()["s3 user app"]
    assert (step.call.args["changes"], step.summary.endswith(shown)) == ({"max_buckets": most}, True)
    world.show(replace(APP, max_buckets=most))
    assert world.s3_steps() == {}


def test_nothing_is_asked_or_handed_out_before_a_gateway_is_up(tmp_path):
    world = World(tmp_path, ceph=SITE, gateway=GATEWAY).running()
    assert str(world.steps()["h1", "s3 user app"].waits) == "waits for a gateway to come up"
    assert [probe for probe in world.probes if "s3" in probe.key] == []
    assert world.wanted.known("s3") is None


def test_a_bucket_is_made_on_its_gateways_host_once_its_owner_is_there(world):
    world.show(None, None)
    assert [name for name, step in world.s3_steps().items() if step.unhindered] == ["s3 user app"]
    world.show(bucket=None)
    step = world.s3_steps()["bucket assets"]
    assert (step.host, step.unhindered, step.call.args["frontends"]) == ("h2", True, ["beast port=80"])


@pytest.mark.parametrize(
    ("old", "new", "grants"),
    [
        ("1G", "2G", {"quota of s3 user app": None}),
        (", quota: {size: 1G}", "", {"quota of s3 user app": "quota/user/app"}),
        ("objects: 10", "size: 1M", {"quota of bucket assets": "quota/bucket/assets"}),
        ("display_name: Shop, ", "", {}),
        ("Shop", "Web shop", {"s3 user app": None}),
        ("assets", "asets", {"bucket asets": None, "quota of bucket asets": None, "bucket assets": "bucket/assets"}),
        (SITE, "ceph: {}", {"bucket assets": "bucket/assets", "s3 user app": "s3-user/app"}),
    ],
)
def test_what_is_taken_out_needs_a_grant(world, old, new, grants):
    world.declare(ceph=SITE.replace(old, new))
    assert world.grants() == grants
    assert world.grants() == grants, "the ledger has forgotten what is still there"


def test_the_grant_for_a_bucket_covers_only_the_objects_that_were_shown(world):
    world.declare(ceph="ceph: {}", gateway="")
    targets = []
    for objects in (0, 3, 4):
        world.show(bucket=replace(ASSETS, objects=objects, size=3 << 29))
        targets.append(world.s3_steps()["bucket assets"].destroys)
    assert [target.name for target in targets] == ["bucket/assets", "objects/assets", "objects/assets"]
    assert len({target.identity for target in targets}) == 3
    assert world.s3_steps()["bucket assets"].summary == "with all its objects (4, 1.5G)"


def test_a_user_does_not_go_while_it_owns_an_undeclared_bucket(world):
    world.declare(ceph="ceph: {}")
    world.show(replace(APP, buckets=["assets", "theirs"]))
    assert "it owns the bucket theirs" in str(world.s3_steps()["s3 user app"].blocked)


def test_another_users_bucket_is_neither_taken_nor_ever_deleted(world):
    world.show(bucket=replace(ASSETS, owner="stranger"))
    assert "ceph.yaml:6: it belongs to stranger" in str(world.s3_steps()["bucket assets"].blocked)
    world.declare(ceph=SITE.partition("    buckets")[0])
    assert world.s3_steps() == {}


def test_a_quota_that_the_site_never_gave_is_left_alone(world):
    world.declare(ceph=SITE.replace(", quota: {size: 1G}", ""))
    world.show(replace(APP, quota=Quota()))
    world.component_plan()
    world.show()
    assert world.s3_steps() == {}


def test_a_zone_that_cannot_be_seen_keeps_its_keys_and_its_record(world):
    record = world.ledger["cluster"]["s3"]
    world.zone = ZoneState(trouble="it timed out")
    assert "it timed out" in str(world.s3_steps()["s3 users"].blocked)
    assert (world.keys()[0], world.ledger["cluster"]["s3"]) == ("OLD", record)


def test_rotated_keys_are_handed_out_once_they_work_and_the_old_ones_end_last(world):
    new = derived_keys("seed")
    rotate(world, "s3.users.app.secret_key")
    assert world.s3_steps()["s3 user app"].call.args["keys"] == new
    assert (world.keys()[0], world.further) == ("OLD", [])

    world.show(replace(APP, keys={"BY-HAND": "x", "OLD": "old-secret", new["access_key"]: new["secret_key"]}))
    world.selection = Selection(components=frozenset({"ceph"}))
    assert world.keys() == tuple(new.values())
    assert world.further[0].steps == []
    world.selection = Selection()
    assert world.s3_steps() == {}
    (end,) = world.further[0].steps
    assert end.call.args["digests"] == [digest("OLD")]


def test_a_rebuilt_store_hands_out_the_keys_that_were_last_given(world):
    world.show(replace(APP, keys={"A": "a", "B": "b", "OLD": "old-secret"}, handed_out=digest("B")))
    world.ledger["cluster"]["s3"] = {}
    world._commit(Edit(outputs={"output:ceph._s3:app": {SITE_VIEW: REMOVED}}))
    assert world.wanted.known("s3") is None
    assert world.keys() == ("B", "b")


@pytest.mark.parametrize(
    ("frontends", "expected"),
    [
        ("beast port=8080 tcp_nodelay=1\n", [("127.0.0.1", 8080, False)]),
        ("beast ssl_port=443 ssl_certificate=config://rgw/cert", [("127.0.0.1", 443, True)]),
        ("beast ssl_endpoint=[fd00::1]:8443 endpoint=10.0.0.1", [("fd00::1", 8443, True), ("10.0.0.1", 80, False)]),
        ("beast endpoint=[::]:81 ssl_endpoint=0.0.0.0", [("::1", 81, False), ("127.0.0.1", 443, True)]),
    ],
)
def test_a_gateway_is_reached_where_its_frontends_listen(frontends, expected):
    assert listeners([frontends]) == [Listener(*each) for each in expected]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"ceph": SITE.replace("owner: app", "owner: ap")},
            "ceph.yaml:6: the owner of the bucket assets, 'ap', is not",
        ),
        ({"ceph": SITE.replace("assets", "Assets")}, "a bucket cannot be named 'Assets'"),
        ({"ceph": SITE.replace("assets", "10.0.0.1")}, "a bucket cannot be named"),
        ({"ceph": SITE.replace("1G", "10240")}, "must be a size with its unit"),
        ({"ceph": SITE.replace("display_name: Shop", "gateway: s4")}, "there is no rgw service with the id s4"),
        ({"gateway": ""}, "ceph.yaml:4: the S3 user app needs a gateway"),
        ({"west": "service_type: rgw\nservice_id: west\nrgw_realm: west\nrgw_frontend_port: 81"}, "give it 'gateway'"),
        ({"iscsi": TARGET % "chap: {user: a, password: hunter2hunter2}"}, "a password cannot stand in a spec"),
        ({"iscsi": TARGET % "mutual_chap: {user: a}"}, "'mutual_chap' needs 'chap'"),
        ({"iscsi": TARGET % "chap: {user: a}, mutual_chap: {user: a}"}, "have one user"),
        ({"iscsi": TARGET % "chap: {}"}, "has no 'user'"),
        ({"iscsi": TARGET % GIVEN, "vault": VAULT.replace("given-password", "hunter2")}, "use 12 to 255"),
        ({"iscsi": TARGET % GIVEN, "vault": VAULT.replace("secret: true, ", "")}, "a setting that is not secret"),
    ],
)
def test_bad_input_is_refused(tmp_path, files, message):
    with pytest.raises(InputError) as refused:
        World(tmp_path, **{"ceph": SITE, "gateway": GATEWAY} | files)
    assert message in str(refused.value)
    assert "hunter2" not in str(refused.value)


def serving(world, password, hosts=("h1", "h2")):
    """Have targets run with this password, and with the key and files of an earlier run."""
    world.see(keys={"client.iscsi.disks": "key"})
    for host in hosts:
        accounts = {"chap": Login("hosts", password)}
        target = Deployed("iscsi.disks", "client.iscsi.disks", "digest", accounts=accounts, unit=RUNNING)
        world.change(host, services={f"iscsi.disks.{host}": target})


def password_of(world):
    world.component_plan()
    return world.wanted.known("iscsi")["disks"]["chap"]["password"]


def test_a_password_is_only_in_a_private_file_and_is_set_before_anyone_is_admitted(tmp_path):
    world = World(tmp_path, iscsi=TARGET % CHAP).running()
    parts = world.steps()["h1", "iscsi.disks.h1"].call.args["parts"]
    (path,) = (path for path, text in parts["files"].items() if password_of(world) in text)
    assert parts["private"] == [path]
    assert json.loads(parts["files"][path])["chap"]["user"] == "hosts"
    unit = parts["files"]["/etc/systemd/system/ceph-iscsi.disks.service"]
    assert unit.index("accounts.py") < unit.index("--op bind")


def test_the_password_in_use_outlasts_a_lost_store_and_a_link_that_is_taken_out(tmp_path):
    world = World(tmp_path, iscsi=TARGET % GIVEN, vault=VAULT).running()
    serving(world, "an-older-password")
    assert password_of(world) == "given-password"
    serving(world, "given-password")
    world.declare(iscsi=TARGET % CHAP)
    assert password_of(world) == "given-password"


def test_recover_finds_the_passwords_on_the_targets_hosts():
    member = keys.Member("fsid", accounts={"iscsi.disks": {"chap": Login("hosts", "in-use")}})
    assert keys.values({"h1": member}, None)[keys.generated("_chap:disks")] == "in-use"


def test_a_rotation_lasts_until_every_target_has_the_new_password(tmp_path):
    world = World(tmp_path, iscsi=TARGET % CHAP).running()
    serving(world, "an-older-password")
    rotate(world, "iscsi.disks.chap.password")
    new = password_of(world)
    assert new != "an-older-password"
    serving(world, new, ["h1"])
    assert (password_of(world), world.wanted.known("_rotation:chap:disks")) == (new, "seed")
    serving(world, new)
    assert (password_of(world), world.wanted.known("_rotation:chap:disks")) == (new, "")


@pytest.mark.parametrize(
    ("chap", "grant"),
    [("", "chap/iscsi.disks"), ("chap: {user: host}", "chap/iscsi.disks"), (f"{CHAP}, mutual_chap: {{user: t}}", None)],
)
def test_taking_an_account_away_needs_a_grant_also_on_a_new_host(tmp_path, chap, grant):
    world = World(tmp_path, iscsi=TARGET % chap).running()
    serving(world, "an-older-password", ["h1"])
    steps = [world.steps()[host, f"iscsi.disks.{host}"] for host in ("h1", "h2")]
    assert [step.destroys and step.destroys.name for step in steps] == [grant, grant]
