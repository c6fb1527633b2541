"""Recovering machines. The search for accounts asks a fake at the wire; all else of the cloud is the planner's fake."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from lab.cloudlab.fakes import FakeCloud, Response, server
from moorage import InputError
from moorage.engine.protocol import Probe
from moorage.hosts import fleet, here
from moorage.hosts.calls import Reply
from moorage.hosts.connection import Lost
from moorage.hosts.keys import key_pair
from moorage.machines import recovery, sealed_seed
from moorage.machines.state import HOST, SEALED_SEED, CloudState
from moorage.store.keys import key_path
from tests.apply.support import grants
from tests.machines.guest import key_of
from tests.machines.support import World, group
from tests.support import Sandbox

MINE = f"{key_pair('mine').public} me"


class Backed(World):
    """The fake clouds and guests of `World`, behind a real site."""

    def __init__(self, folder, fake, patch):
        super().__init__(folder, group(authorized_keys=[MINE]))
        (folder / "clouds.yaml").write_text(json.dumps({"clouds": {"a": {"auth": fake.auth}}}))
        self.box, self.fake, self.pairs, self.real = Sandbox(folder), fake, {}, here._reply
        self.own_key = key_of(MINE)
        fake.inject("GET", "os-keypairs", self._key_pair, float("inf"))
        patch.setattr(here, "_reply", self._here)
        patch.setattr(fleet, "Connection", lambda words, names, *_: _Login(self, words, names[1]))

    def _key_pair(self, request, forward):
        pairs = [{"keypair": {"name": name, "public_key": key}} for name, key in self.pairs.items()]
        named = [it for it in pairs if request.path.endswith(it["keypair"]["name"])]
        return Response(200, named[0] if named else {"keypairs": pairs})

    def _here(self, call, at):
        function = call.function.rpartition(":")[2]
        if call.is_of(recovery.find) or function in ("ssh_probe", "renew"):
            return self.real(call, at)
        if function == "look" and "account" in call.args:
            return Reply("done", msgspec.to_builtins(self._look(call.args["account"])))
        if function in ("catalogue", "look"):
            return Reply("done", msgspec.to_builtins(self._answer(Probe("", "", call, ""))))
        self.take(call)
        return Reply("done", True)

    def _look(self, account):
        state = self.cloud_states["a"]
        marks = {it["name"]: it["metadata"]["moorage_mark"] for it in self.fake.lists["servers"]}
        if state.servers and not any(account.owner in mark for mark in marks.values()):
            return CloudState(self.now, "p", namesakes=tuple(marks))
        same_key = self.pairs.get(account.name) in (account.public_key, account.former_key)
        held = tuple(it for it in state.prerequisites if same_key or it.kind != "keypairs")
        return msgspec.structs.replace(state, now=self.now, prerequisites=held)

    def _make(self, cloud, wish):
        super()._make(cloud, wish)
        self.pairs |= {wish.fields["name"]: wish.fields["public_key"]} if wish.collection == "keypairs" else {}

    def _boot(self, account, host, name, fields, login, spare):
        super()._boot(account, host, name, fields, login, spare)
        self.list_server(name, host, account.owner, sealed_seed.sealed(login["seed"]))

    def list_server(self, name, host, owner, seed):
        metadata = {"moorage_mark": f"moorage:{owner}:1", HOST: host, SEALED_SEED: seed}
        self.fake.lists["servers"].append(server(len(self.fake.lists["servers"]), name=name, metadata=metadata))

    def lose_store(self, *, key):
        shutil.rmtree(self.folder / ".moorage")
        if key:
            key_path().unlink()


class _Login:
    """A connection to a guest, which lets in only the keys that it has."""

    contended = False

    def __init__(self, world, words, name):
        self._world, self._name = world, name
        files = [word.partition("=")[2] for word in words if word.startswith("-oIdentityFile=")]
        offered = _public(Path(files[0]).read_bytes()) if files else world.own_key
        if offered not in world.guest(name).keys["moorage"]:
            raise Lost("Permission denied; check the key")

    def send(self, requests, claim):
        for call in (request.call for request in requests):
            of_machines = call.function.startswith("moorage.machines.") and "boot" not in call.function
            yield Reply("done", self._world._on_guest(self._name, call) if of_machines else {})

    def close(self, *_):
        return None

    reap = close


def _public(private):
    from cryptography.hazmat.primitives import serialization as form

    public = form.load_ssh_private_key(private, None).public_key()
    return key_of(public.public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH).decode())


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE", raising=False)
    with FakeCloud() as fake:
        world = Backed(tmp_path, fake, monkeypatch)
        world.box.converge(parallel=1)
        yield world


def test_the_old_key_gives_the_site_its_ssh_key_and_its_servers_back(world):
    world.own_key = ""
    world.lose_store(key=False)
    assert "run `moorage recover`" in "".join(world.box.plan()["warnings"])
    report = world.box.recover()
    assert (report["missing"], report["steps"]) == ([], 0)
    assert (world.box.converge(), len(world.servers)) == ([], 2)


def test_without_it_your_own_key_lets_in_until_a_new_one_is_granted(world):
    old = world.guest("web-1").site_key
    world.lose_store(key=True)
    assert [it["what"] for it in world.box.recover()["missing"]] == ["the value of machines._seed"]
    assert grants(world.box.apply()) == {"secret/machines._seed"}
    assert grants(world.box.apply(allow_destroy=["secret/machines._seed"], parallel=1)) == {"keys/web"}
    world.own_key = ""
    world.box.converge(allow_destroy=["keys/web"], parallel=1)
    (new,) = map(key_of, world.pairs.values())
    assert world.guest("web-1").keys["moorage"] == {new, key_of(MINE)} and new != old
    assert (world.box.converge(), len(world.servers)) == ([], 2)


def test_a_server_that_lets_nobody_in_is_listed_and_kept(world):
    world.own_key = ""
    world.lose_store(key=True)
    missing = {it["what"]: it["cure"] for it in world.box.recover()["missing"]}
    assert "must take one of your own for moorage" in missing["what is on web-1 (Permission denied)"]
    assert "server" not in {step["task"] for step in world.box.plan()["steps"]}


def test_of_two_sites_of_one_name_only_the_key_tells_ours(world):
    world.list_server("shop-web-1", "web-1", "site-0123456789", "")
    world.pairs["shop-01234567"] = key_pair("theirs").public
    world.lose_store(key=False)
    assert world.box.recover()["steps"] == 0
    world.lose_store(key=True)
    with pytest.raises(InputError, match="servers of several sites of this name"):
        world.box.recover()
