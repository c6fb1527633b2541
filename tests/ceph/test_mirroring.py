"""What is planned for mirroring, against what a test says that the cluster shows."""

import ast
import base64
import json

import msgspec
import pytest
from msgspec.structs import replace

from moorage.base.errors import InputError
from moorage.ceph.mirroring import planning as mirroring
from moorage.ceph.mirroring.model import Schedule
from moorage.ceph.mirroring.state import FilesystemMirror, ImageState, MirrorState, PeerState, PoolMirror, Snapshots
from moorage.ceph.mirroring.steps import program
from moorage.ceph.mirroring.tokens import parsed
from moorage.ceph.remote.cephx import AES, AES256K, derived_key, digest
from moorage.ceph.state import ModulesState
from moorage.engine.reasons import Settling
from moorage.views.stored import public
from tests.ceph.support import World, pool

KEY = derived_key(AES, "lyon")
LYON = {"fsid": "lyon", "key": KEY, "mon_host": "198.51.100.1"}
OF_POOL = LYON | {"client_id": "rbd-mirror-peer"}
OF_FILESYSTEM = LYON | {"user": "client.theirs", "filesystem": "home", "site_name": "lyon"}
DAEMONS = "service_type: rbd-mirror\n---\nservice_type: cephfs-mirror\n"
SITE = """\
ceph:
  pools: {vms: {application: rbd}}
  filesystems: {home: {}}
  mirroring:
    pools:
      vms:
        images: [vm1, "db-*"]
        schedule: 15m
        peer: "{{ other.pool }}"
    filesystems:
      home:
        peer: "{{ other.fs }}"
        directories:
          /projects: {schedule: 1h, keep: 24}
"""
UNMIRRORED = SITE.partition("  mirroring")[0]
SOURCE = PeerState("u1", "lyon", "rbd-mirror-peer", "lyon", "198.51.100.1", digest(KEY))
VMS = PoolMirror(
    1,
    "image",
    SOURCE,
    ["lyon"],
    {name: ImageState("snapshot", True, name) for name in ("vm1", "db-1")},
    ["scratch"],
    [Schedule(15)],
)
HOME = FilesystemMirror(
    1,
    True,
    replace(SOURCE, uuid="u2", client="theirs", filesystem="home"),
    ["/projects"],
    snapshots={"/projects": Snapshots([Schedule(60)], keep=24)},
)
MODULES = ["mirroring", "snap_schedule"]
COPY = ImageState("snapshot", False, "theirs")
PARAMETERS = {
    node.name: {it.arg for it in node.args.args[1:]}
    for text in program().values()
    for node in ast.parse(text).body
    if isinstance(node, ast.FunctionDef)
}
"""By function of the program, what it takes. It cannot be imported without Ceph, so mypy does not check its calls."""


def token(fields):
    return base64.b64encode(json.dumps(fields).encode()).decode()


def other(of_pool=OF_POOL, of_filesystem=OF_FILESYSTEM, secret=True):
    settings = {"pool": of_pool, "fs": of_filesystem}
    settings = {name: {"secret": secret, "default": token(it)} for name, it in settings.items()}
    return json.dumps({"components": {"other": {"settings": settings}}})


class Mirrored(World):
    """A world whose cluster mirrors all that `SITE` declares."""

    def __init__(self, folder):
        self.mirrors = MirrorState({"vms": VMS}, {"home": HOME})
        super().__init__(folder, ceph=SITE, other=other(), daemons=DAEMONS)
        self.running()
        self.see(modules=ModulesState(MODULES, MODULES))
        self.see(pools={"vms": pool()}, filesystems={"home": 1}, served=["home"], pgs={"active+clean": 8})
        self.component_plan()

    def _answer(self, probe):
        if not probe.call.function.endswith("mirrors:look"):
            return super()._answer(probe)
        asked = probe.call.args["arguments"]
        shown = {part: {k: v for k, v in getattr(self.mirrors, part).items() if k in asked[part]} for part in asked}
        return msgspec.json.decode(msgspec.json.encode(replace(self.mirrors, **shown)))

    def show_pool(self, **changes):
        self.mirrors = replace(self.mirrors, pools={"vms": replace(self.mirrors.pools["vms"], **changes)})

    def show_filesystem(self, **changes):
        self.mirrors = replace(self.mirrors, filesystems={"home": replace(self.mirrors.filesystems["home"], **changes)})

    def edit(self, old, new):
        assert old in SITE
        self.declare(ceph=SITE.replace(old, new))

    def mirror_steps(self):
        steps = self.component_plan().steps
        for call in (it.call for it in steps if it.call and "program" in it.call.args):
            assert call.args["arguments"].keys() == PARAMETERS[call.args["action"]]
        return {it.name: it for it in steps if " of " in it.name or it.name.startswith(("mirroring", "modules"))}

    def grants(self):
        return {name: step.destroys and step.destroys.name for name, step in self.mirror_steps().items()}


@pytest.fixture
def world(tmp_path):
    return Mirrored(tmp_path)


def test_a_cluster_that_mirrors_what_is_declared_has_no_step_and_shows_it(world):
    assert world.mirror_steps() == {}
    details = {item.name: item.detail for item in world.component_plan().items}
    assert details["mirror of pool vms"] == "primary images: 2, copies: 0, sends to lyon, receives from lyon, every 15m"
    assert details["mirror of fs home"] == "sends /projects to home of lyon"


def test_mirroring_is_turned_on_before_anything_is_added_to_it(world):
    world.see(modules=ModulesState(offered=MODULES))
    world.mirrors = MirrorState({"vms": PoolMirror(1, unmirrored=["vm1", "x"])}, {"home": FilesystemMirror(1)})
    steps = world.mirror_steps()
    assert [name for name, step in steps.items() if step.unhindered] == ["modules", "mirror of pool vms"]
    assert steps["images of pool vms"].call.args["arguments"]["images"] == ["vm1"]
    assert set(world.grants().values()) == {None}
    assert len(steps) == 9
    assert [step for step in steps.values() if KEY in step.summary or token(OF_POOL) in step.summary] == []


@pytest.mark.parametrize(
    ("old", "new", "grants"),
    [
        ("[vm1, ", "[vml, ", {"copies of pool vms": "copies/pool/vms"}),
        ('        images: [vm1, "db-*"]\n', "", {"copies of pool vms": "copies/pool/vms"}),
        ("        schedule: 15m\n", "", {"schedule of pool vms": "mirror/pool/vms"}),
        ('        peer: "{{ other.pool }}"\n', "", {"peer of pool vms": "mirror/pool/vms"}),
        (
            "schedule: 15m",
            "mode: journal",
            {"copies of pool vms": "copies/pool/vms", "schedule of pool vms": "mirror/pool/vms"},
        ),
        ("schedule: 15m", "schedule: 1d", {"schedule of pool vms": None}),
        ("{schedule: 1h, keep: 24}", "{}", {"schedule of home:/projects": "mirror/fs/home"}),
        ("keep: 24", "keep: 2", {"schedule of home:/projects": "snapshots/fs/home"}),
        ("keep: 24", "keep: 48", {"schedule of home:/projects": None}),
        (
            "/projects: {schedule: 1h, keep: 24}",
            "/projcts: {}",
            {
                "mirror of home:/projects": "mirror/fs/home",
                "schedule of home:/projects": "mirror/fs/home",
                "mirror of home:/projcts": None,
            },
        ),
    ],
)
def test_an_edit_that_ends_mirroring_or_deletes_needs_a_grant(world, old, new, grants):
    world.edit(old, new)
    assert world.grants() == grants
    assert world.grants() == grants, "the ledger has forgotten what is still there"


def test_taking_it_all_out_needs_grants_and_is_forgotten_once_it_has_gone(world):
    world.declare(ceph=UNMIRRORED)
    steps = world.mirror_steps()
    assert len(steps) == 8
    assert all(step.destroys for step in steps.values())
    assert world.steps()["h1", "client.rbd-mirror-peer"].destroys
    assert steps["mirror of pool vms"].waits
    world.mirrors = MirrorState({"vms": PoolMirror(1)}, {"home": FilesystemMirror(1)})
    assert world.mirror_steps() == {}
    assert world.ledger["cluster"]["mirroring"] is None


def test_a_pool_with_copies_stays_mirrored_when_it_is_taken_out(world):
    world.show_pool(mirrored={"vm1": COPY, "db-1": COPY}, schedules=[])
    world.declare(ceph=UNMIRRORED)
    steps = world.mirror_steps()
    assert [name for name in steps if "pool" in name] == ["peer of pool vms"]
    assert "the copies here (2) stay as they are" in steps["peer of pool vms"].summary


def test_what_the_site_never_declared_is_left_alone(world):
    world.edit('        schedule: 15m\n        peer: "{{ other.pool }}"\n', "")
    world.show_pool(source=None, schedules=[])
    world.component_plan()
    world.show_pool(
        source=SOURCE, schedules=[Schedule(5)], mirrored=VMS.mirrored | {"x": ImageState("journal", True, "x")}
    )
    world.show_filesystem(directories=["/projects", "/theirs"])
    assert world.mirror_steps() == {}


def test_a_failover_by_hand_is_not_undone(world):
    world.show_pool(mirrored={"vm1": COPY, "db-1": COPY})
    assert world.mirror_steps() == {}


def test_leaving_the_mode_pool_needs_a_grant(world):
    world.show_pool(mode="pool")
    assert world.grants() == {"mirror of pool vms": "mirror/pool/vms"}


@pytest.mark.parametrize(
    ("change", "granted"),
    [({"key": derived_key(AES, "new")}, False), ({"mon_host": "198.51.100.2"}, False), ({"fsid": "nice"}, True)],
)
def test_a_new_token_needs_a_grant_only_if_it_is_another_sites(world, change, granted):
    world.declare(other=other(OF_POOL | change, OF_FILESYSTEM | change))
    assert {name: bool(it) for name, it in world.grants().items()} == dict.fromkeys(
        ("peer of pool vms", "peer of fs home"), granted
    )


@pytest.mark.parametrize(("key", "grant"), [(KEY, None), ("another", "mirror/pool/vms")])
def test_a_peer_that_was_added_by_hand_is_known_by_its_key(world, key, grant):
    world.show_pool(source=replace(SOURCE, fsid="", key_digest=digest(key)))
    assert world.grants() == {"peer of pool vms": grant}


def test_a_key_that_this_ceph_is_too_old_for_is_blocked_with_its_cure(world):
    world.declare(other=other(OF_POOL | {"key": derived_key(AES256K, "new")}))
    assert "rbd-mirror-peer with key_type: aes" in str(world.mirror_steps()["peer of pool vms"].blocked)


def test_what_cannot_be_seen_is_neither_changed_nor_forgotten(world):
    world.declare(ceph=UNMIRRORED)
    record = world.ledger["cluster"]["mirroring"]
    world.see(pgs={"active+clean": 7, "peering": 1})
    assert {(step.action, type(step.waits)) for step in world.mirror_steps().values()} == {("check", Settling)}
    world.see(pgs={"active+clean": 8})
    world.mirrors = MirrorState(trouble="no librbd")
    assert "no librbd" in str(world.mirror_steps()["mirroring"].blocked)
    assert world.ledger["cluster"]["mirroring"] == record


@pytest.mark.parametrize(("version", "warned"), [("20.2.4 tentacle", True), ("18.2.7 reef", False)])
def test_the_version_whose_mds_can_hang_is_warned_of(world, version, warned):
    world.see(versions={"mds": [version]})
    assert any("can hang all of home" in warning for warning in world.component_plan().warnings) is warned


def test_what_is_missing_or_failing_is_warned_of(world):
    world.edit("[vm1, ", "[vm1, scrach, ")
    world.show_pool(receivers=[], errors={"vm1": "split-brain"})
    world.show_filesystem(directories=[], snapshots={}, missing=["/projects"])
    warnings = "\n".join(world.component_plan().warnings)
    assert "ceph.yaml:6: pool vms has no image scrach to mirror (did you mean 'scratch'?)" in warnings
    assert "the mirroring of vms/vm1 has failed: split-brain" in warnings
    assert "no site receives pool vms yet" in warnings
    assert "home has no directory /projects to mirror" in warnings
    assert world.mirror_steps() == {}


def test_health_tells_what_has_failed_or_stalled(world):
    assert list(mirroring.health(world.last_snapshot())) == []
    world.show_pool(errors={"vm1": "split-brain"}, unattended=["db-1"])
    world.show_filesystem(failures=None)
    states = [item.state for item in world.component_plan().items if item.name.startswith("mirror")]
    assert states == ["failed", "stalled"]
    assert {it.code: it.message for it in mirroring.health(world.last_snapshot())} == {
        "MIRROR_FAILED": "mirroring fails for vms/vm1",
        "MIRROR_STALLED": "no daemon is mirroring vms/db-1, the file system home",
    }


def test_health_tells_of_a_copy_that_has_missed_two_snapshots(world):
    world.show_pool(schedules=[Schedule(60)], ages={"vm1": 7501, "db-1": 7500})
    (item,) = (item for item in world.component_plan().items if item.name == "mirror of pool vms")
    assert (item.state, "oldest copy there: 125 min" in item.detail) == ("stalled", True)
    (found,) = mirroring.health(world.last_snapshot())
    assert (found.code, found.message.partition(";")[0]) == ("MIRROR_BEHIND", "the copies of vms/vm1 lack snapshots")
    world.show_pool(schedules=[])
    assert "stalled" not in [item.state for item in world.component_plan().items]


@pytest.mark.parametrize(("taken", "grant"), [(24, None), (25, "snapshots/fs/home")])
def test_a_new_schedule_deletes_no_earlier_snapshots_without_a_grant(world, taken, grant):
    world.show_filesystem(snapshots={}, taken={"/projects": taken})
    assert world.grants() == {"schedule of home:/projects": grant}


def test_a_sites_tokens_hold_the_keys_that_its_cluster_has(tmp_path):
    text = UNMIRRORED + "  mirroring: {pools: {vms: {}}, filesystems: {home: {receive: true}}}\n"
    world = World(tmp_path, ceph=text).running()
    world.see(clients={name: replace(it, key=KEY) for name, it in world.cluster.clients.items()})
    world.ledger["cluster"] |= {"clients": [], "client_keys": {}}
    assert [name for _, name in world.steps() if name.startswith("client.")] == []
    tokens = world.wanted.known("mirroring")
    of_pool = parsed(tokens["pools"]["vms"]["token"])
    assert (of_pool.key, of_pool.fsid) == (KEY, world.wanted.known("fsid"))
    assert of_pool.mon_host == "192.0.2.1,192.0.2.2,192.0.2.3"
    assert parsed(tokens["filesystems"]["home"]["token"]).client == "cephfs-mirror-peer-home"
    assert [name for name in public(world.wanted.view) if name.startswith("_")] == []


def test_the_token_is_read_as_cephfs_prints_it():
    assert parsed(json.dumps({"token": token(OF_FILESYSTEM)})) == parsed(f" {token(OF_FILESYSTEM)}\r\n")
    assert parsed(token(OF_FILESYSTEM)).filesystem == "home"


@pytest.mark.parametrize("fields", [[], "text", {}, OF_POOL | {"key": "short"}, OF_POOL | {"fsid": 1}])
def test_what_is_no_token_is_told_from_one(fields):
    assert parsed(token(fields)) is None


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"ceph": SITE.replace("15m", "15")},
            "ceph.yaml:8: 'schedule' in the mirroring of pool vms must be a number of",
        ),
        ({"ceph": SITE.replace("1h", "90m")}, "must be whole hours or days"),
        ({"ceph": SITE.replace("images", "mode: pool\n        images")}, "Ceph mirrors every image that has a journal"),
        ({"ceph": SITE.replace("images", "mode: journal\n        images")}, "takes no schedule"),
        ({"ceph": SITE.replace("vm1", "vms/vm1")}, "without a pool"),
        ({"ceph": SITE + "          /projects/a: {}\n"}, "/projects/a and /projects overlap"),
        ({"ceph": SITE + "          logs: {}\n"}, "cannot be 'logs'"),
        ({"ceph": SITE.replace("schedule: 1h, ", "")}, "'keep' counts the snapshots that a schedule takes"),
        ({"ceph": SITE.replace('        peer: "{{ other.fs }}"\n', "")}, "has directories and no 'peer'"),
        ({"ceph": SITE.replace("      home:\n", "      hom:\n")}, "hom is mirrored, and is not declared"),
        (
            {"ceph": SITE.replace('"{{ other.pool }}"', "hunter2hunter2")},
            "ceph.yaml:9: the peer of vms is not a mirroring",
        ),
        ({"ceph": SITE.replace("other.pool", "other.fs")}, "the peer of vms is the token of a file system"),
        ({"daemons": ""}, "add a document with service_type: rbd-mirror"),
        ({"daemons": DAEMONS + "service_id: a\n"}, "a cluster has one cephfs-mirror service"),
        ({"other": other(secret=False)}, "the peer's token of vms comes from a setting that is not secret"),
    ],
)
def test_bad_input_is_refused(tmp_path, files, message):
    with pytest.raises(InputError) as refused:
        World(tmp_path, **{"ceph": SITE, "other": other(), "daemons": DAEMONS} | files)
    assert message in str(refused.value)
    assert "hunter2" not in str(refused.value)


def test_a_sites_own_token_is_refused(world):
    with pytest.raises(InputError, match="the peer of vms is this site's own token"):
        world.declare(other=other(OF_POOL | {"fsid": world.wanted.known("fsid")}))
