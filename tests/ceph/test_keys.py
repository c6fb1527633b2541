"""Keys that are given, adopted and rotated, over a world that a test writes."""

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.kind import Ceph
from moorage.ceph.remote.cephx import digest, keys_in, new_key, with_key
from moorage.ceph.state import Ciphers, ClientState
from moorage.engine.commit import Edit
from moorage.engine.protocol import Last, Selection
from tests.ceph.support import ADDRESSES
from tests.orchestrator.support import Cluster

CAPS = {"mon": "allow r"}
NEW_TYPES = Ciphers(["aes", "aes256k"], "aes256k", "aes256k")


def declared(more=""):
    return f"ceph: {{clients: {{app: {{caps: {{mon: allow r}}, {more}}}}}}}"


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path, ceph=declared())


def runs(cluster, version, **more):
    cluster.see(versions={kind: [f"{version} name"] for kind in cluster.cluster.versions}, **more)


def rotate(cluster, setting, seed="seed"):
    request = Ceph().rotation(cluster.revision.intent, setting, seed)
    cluster._commit(Edit(outputs=request.outputs))
    cluster.ledger |= request.owns


def linked(cluster):
    cluster.component_plan()
    return cluster.wanted.known("clients")["app"]["key"]


def test_the_old_key_ends_only_after_every_component_of_a_whole_run(cluster):
    runs(cluster, "18.2.7")
    old, new = linked(cluster), new_key("aes")
    rotate(cluster, "clients.app.key")
    assert (cluster.due(), linked(cluster), cluster.component_plan().provisional) == (
        [("h1", "client.app", "rotate")],
        old,
        True,
    )
    cluster.see(pending_keys={"client.app": new})
    assert (linked(cluster), cluster.due()) == (new, [])
    ((ending,),) = (component_plan.steps for component_plan in cluster.further)
    assert (ending.timing, ending.call.args["entities"]) == (Last(), ["client.app"])
    cluster.selection = Selection(components=frozenset({"ceph"}))
    cluster.component_plan()
    assert [component_plan.steps for component_plan in cluster.further] == [[]]


def test_without_pending_keys_the_cluster_has_the_new_key_before_any_component(cluster):
    old = linked(cluster)
    rotate(cluster, "clients.app.key")
    new = cluster.steps()["h1", "client.app"].call.args["key"]
    assert linked(cluster) == old != new
    cluster.see(clients={"app": ClientState(new, CAPS)})
    assert (linked(cluster), cluster.due()) == (new, [])


def test_a_key_that_was_changed_by_hand_is_put_back(cluster):
    ours = linked(cluster)
    cluster.see(clients={"app": ClientState(new_key("aes"), CAPS)})
    assert cluster.steps()["h1", "client.app"].call.args["key"] == ours


@pytest.mark.parametrize("line", ["adopt: true", "key: {key}"])
def test_a_key_in_use_is_kept_also_when_its_line_is_taken_out(tmp_path, line):
    cluster, key = Cluster(tmp_path), new_key("aes")
    cluster.see(clients={"app": ClientState(key, CAPS)})
    cluster.declare(ceph=declared())
    assert "adopt: true" in cluster.steps()["h1", "client.app"].blocked.cause
    cluster.declare(ceph=declared(line.format(key=key)))
    assert (linked(cluster), cluster.steps()) == (key, {})
    cluster.declare(ceph=declared())
    assert (linked(cluster), cluster.steps()) == (key, {})


def test_a_key_in_a_file_is_stored_encrypted_and_never_shown(box):
    key = new_key("aes")
    box.write(f"hosts: {{h1: {{address: 127.0.0.1}}}}\n{declared(f'key: {key}')}")
    box.write("service_type: mon\nplacement: {hosts: [h1]}", "mon.yaml")
    shown = "".join(ran.stdout + ran.stderr for ran in map(box.run, ("commit", "export", "render")))
    assert box.json("get", "ceph.clients", "--reveal")["app"]["key"] == key
    assert (key in shown, key.encode() in box.stored_bytes()) == (False, False)
    assert "the site gives the key of client app" in box.faults("rotate", "ceph.clients.app.key")[0]
    assert "did you mean 'ceph.admin_key'" in box.faults("rotate", "ceph.admin-key")[0]
    assert "the administrator's is ceph.admin_key" in box.faults("rotate", "ceph.clients.admin.key")[0]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("key: hunter2", "the key of client app is not a Ceph key"),
        ("key: ''", "the key of client app is not a Ceph key"),
        ("key: ", "'key' in client app must be text"),
        (f"key: {new_key('aes')}, key_type: aes256k", "is of the type aes"),
        (f"key: {new_key('aes')}, adopt: true", "remove one of them"),
        ("key_type: rsa", "aes256k"),
        ("key:hunter2", "'key' in client app has no colon and space after it"),
        ("key = hunter2", "'key' in client app has no colon and space after it"),
    ],
    ids=range(8),
)
def test_a_wrong_key_is_refused_unquoted(tmp_path, more, words):
    with pytest.raises(InputError, match=words) as caught:
        Cluster(tmp_path, ceph=declared(more))
    assert "hunter2" not in str(caught.value)


def test_a_key_is_not_linked_from_a_setting_that_is_stored_in_clear(box):
    link = declared('key: "{{ vault.key }}"')
    vault = f"components: {{vault: {{settings: {{key: {{type: string, default: {new_key('aes')}}}}}}}}}"
    box.write(f"hosts: {{h1: {{address: 127.0.0.1}}}}\n{vault}\n{link}")
    box.write("service_type: mon\nplacement: {hosts: [h1]}", "mon.yaml")
    assert "the key of client app comes from a setting that is not secret" in box.faults()[0]
    box.edit("type: string", "type: string, secret: true")
    box.commit()


def test_a_type_that_the_release_lacks_is_blocked(cluster):
    cluster.declare(ceph=declared("key_type: aes256k"))
    assert "needs Ceph 19.2.6 or 20.2.4" in cluster.steps()["h1", "client.app"].blocked.cause


def test_the_administrators_new_key_is_stored_before_it_is_set_and_is_tried_at_each_look(cluster):
    old = cluster.wanted.known("_admin_key")
    cluster.see(admin_digest=digest(old))
    rotate(cluster, "admin_key")
    new = cluster.steps()["h1", "client.admin"].call.args["key"]
    look = cluster.probes[-1].call.args
    assert (look["access"]["key"], new in look["next_keys"]) == (old, True)
    cluster.see(admin_digest=digest(new))
    assert cluster.due() == [(name, "files", "update") for name in ADDRESSES]
    assert (cluster.wanted.known("_admin_key"), cluster.probes[-1].call.args["next_keys"]) == (new, [])


@pytest.mark.parametrize("version", ["16.2.15", "18.2.7"])
def test_a_daemon_gets_its_new_key_only_in_its_turn_and_never_as_a_pending_one(cluster, version):
    runs(cluster, version)
    keys = {f"osd.{number}": new_key("aes") for number in range(3)}
    for name, (entity, key) in zip(ADDRESSES, keys.items(), strict=True):
        cluster.change(name, keys={entity: digest(key)})
    cluster.see(keys=keys, answers={f"ok-to-stop {number}": "" for number in range(3)})
    rotate(cluster, "daemon_keys")
    cluster.component_plan()
    for name, entity in zip(ADDRESSES, keys, strict=True):
        renewal = cluster.steps()["h1", "daemons' keys"].call.args
        assert (list(renewal["old"]), renewal["overlap"]) == ([entity], False)
        cluster.see(keys=cluster.cluster.keys | {entity: (new := new_key("aes"))})
        assert cluster.due() == [(name, entity, "restart")]
        cluster.change(name, keys={entity: digest(new)})
        cluster.component_plan()
    assert (cluster.due(), list(cluster.ledger)) == ([], ["cluster"])


def test_old_keys_of_daemons_are_named_and_not_rotated_unasked(cluster):
    cluster.change("h1", keys={"osd.0": "digest"})
    runs(cluster, "20.2.4", ciphers=replace(NEW_TYPES, preferred="aes", service="aes"), aes_entities=["osd.0"])
    assert cluster.due() == []
    assert "moorage rotate ceph.daemon_keys" in cluster.component_plan().warnings[0]


def test_the_old_type_is_disallowed_only_once_its_last_key_has_gone(tmp_path):
    cluster = Cluster(tmp_path)
    runs(cluster, "20.2.4", ciphers=NEW_TYPES)
    assert cluster.due() == [], "someone has allowed it for a key that is yet to be made"
    cluster.see(aes_entities=["client.theirs"])
    assert cluster.due() == []
    cluster.see(aes_entities=[])
    assert cluster.due() == [("h1", "key types", "disallow")]


def test_a_keyring_keeps_all_but_the_one_key():
    text = '# Ours\n[client.a]\n\tkey = AAA=\n\tcaps mon = "allow r"\n[client.b]\nkey=BBB=\r\n\tpending key = CCC=\n'
    assert (keys_in(text), keys_in(text, pending=True)) == (
        {"client.a": "AAA=", "client.b": "BBB="},
        {"client.b": "CCC="},
    )
    assert with_key(text, "client.a", "NEW=") == text.replace("AAA=", "NEW=")


def test_a_client_that_is_someone_elses_never_gets_the_old_type_allowed(tmp_path):
    cluster = Cluster(tmp_path)
    runs(cluster, "20.2.4", ciphers=replace(NEW_TYPES, allowed=["aes256k"]))
    cluster.see(clients={"app": ClientState(new_key("aes256k"), CAPS)})
    cluster.declare(ceph=declared())
    assert cluster.due() == []
