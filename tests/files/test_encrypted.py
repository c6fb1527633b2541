"""Secrets that are kept in git, encrypted with age."""

import json
import os
import pty
import subprocess
import termios
import time

import pyrage
import pytest

from moorage import InputError
from moorage.base import age
from moorage.base.age_identities import Identities
from moorage.client.sources import answers
from moorage.results.api import Question
from moorage.site.encrypting import make_identity, reencrypt
from tests.server.support import Served
from tests.support import Sandbox

WORD = "swordfish-1729"
PEM = "-----BEGIN KEY-----\nhaddock\n-----END KEY-----\n"
SITE = """
recipients:
  ann: {ann}   # the first of us
hosts: {{a: {{labels: [eu]}}, b: {{}}}}
components:
  db:
    placement: {{host_pattern: "*"}}
    settings:
      password: {{type: string, default: plain}}
      pin: {{type: integer, default: {pin}}}
      users: {{type: object, default: {{}}}}
      tls: {{type: string, from: {{encrypted: tls.key.age}}}}
      dsn: {{type: string, link: "db://{{{{ self.password }}}}"}}
values:
  - {{label: eu, set: {{db.password: {password}}}}}
  - set:
      db.users: {{bob: {{admin: true, quotas: {quotas}}}}}
"""
ON_A = {"password": WORD, "pin": 4711, "users": {"bob": {"admin": True, "quotas": [1, None]}}, "tls": PEM}
ON_A["dsn"] = f"db://{WORD}"


@pytest.fixture
def ann():
    return make_identity().recipient


def write_site(box, ann):
    values = {"pin": "4711", "password": WORD, "quotas": [1, None]}
    box.write(SITE.format(ann=ann, **{name: age.encrypt_value(value, [ann]) for name, value in values.items()}))
    (box.path / "tls.key.age").write_bytes(age.encrypt(PEM.encode(), [ann], armored=True))
    return box


@pytest.fixture
def vault(box, ann):
    return write_site(box, ann)


def other_key(path):
    key = pyrage.x25519.Identity.generate()
    path.write_text(f"{key}\n")
    return str(key.to_public())


def ssh_key(path, kind="ed25519", passphrase=""):
    path.parent.mkdir(exist_ok=True)
    size = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(["ssh-keygen", "-q", "-t", kind, *size, "-N", passphrase, "-C", "a comment", "-f", path], check=True)
    return path.with_name(f"{path.name}.pub").read_text().strip()


def test_decrypted_values_are_typed_and_secret(vault):
    assert vault.check() == []
    vault.commit()
    assert vault.get("db", host="a", reveal=True) == ON_A
    assert set(vault.get("db", host="a").values()) == {"<secret>"}
    assert vault.get("db.password", host="b") == "plain"
    shown = json.dumps([vault.render(), vault.explain("db.password", host="a"), vault.explain("db.pin", host="a")])
    for secret in (WORD, "haddock", "4711"):
        assert secret not in shown and secret.encode() not in vault.stored_bytes()


def test_the_same_values_encrypted_again_are_no_change(vault, ann):
    first = vault.commit()["revision"]
    before = vault.read("site.yaml")
    assert write_site(vault, ann).read("site.yaml") != before
    assert vault.commit() == {"revision": first, "changes": []}


def test_check_without_secrets_needs_no_key_and_still_finds_faults(vault, own_home):
    vault.commit()
    for name in ("identity", "key"):
        (own_home / name).unlink()
    assert vault.check(secrets=False) == []
    vault.edit("db.password", "db.pasword")
    assert "did you mean 'password'" in vault.faults(secrets=False)[0]


def test_a_missing_key_is_reported_once_for_the_values(vault, own_home):
    (own_home / "identity").unlink()
    faults = vault.faults("commit")
    assert [fault.partition(": ")[0] for fault in faults] == ["site.yaml:9", "site.yaml:11"]
    assert all("identity is missing" in fault and "moorage secret keygen" in fault for fault in faults)


def test_a_wrong_key_is_named(vault, own_home):
    other_key(own_home / "identity")
    assert f"not encrypted to your key ({own_home / 'identity'})" in vault.faults()[0]


def test_the_key_may_be_in_a_variable_but_not_in_that_of_the_file(vault, own_home, monkeypatch):
    key = (own_home / "identity").read_text()
    monkeypatch.setenv("MOORAGE_IDENTITY_FILE", key)
    assert "holds the key itself" in (faults := str(vault.faults())) and "AGE-SECRET" not in faults
    monkeypatch.setenv("MOORAGE_IDENTITY", key)
    assert vault.check() == []


@pytest.mark.parametrize(
    ("setting", "fault"),
    [
        ("{type: integer, default: TOKEN}", "the default does not fit"),
        ("{enum: [a, b], default: TOKEN}", "the default does not fit"),
        ("{secret: false, default: TOKEN}", "is encrypted, so it is secret"),
        ("{from: {command: [echo, a], environment: {a: TOKEN}}}", "can stand only under 'set'"),
        ("{default: CUT}", "damaged"),
        ("{default: FLIPPED}", "damaged"),
        ("{default: NOT_JSON}", "is not JSON"),
        ("{from: {encrypted: other.txt}}", "other.txt is not an age file"),
        ("{from: {encrypted: none.age}}", "cannot read none.age"),
    ],
)
def test_a_fault_names_its_place_and_not_the_secret(box, ann, setting, fault):
    token = age.encrypt_value(WORD, [ann])
    ciphertext = age.ciphertext_of(token)
    flipped = age.as_token(ciphertext[:-1] + bytes([ciphertext[-1] ^ 1]), is_json=False)
    forms = {"TOKEN": token, "CUT": token[:81], "FLIPPED": flipped, "NOT_JSON": token.replace("age:", "age+json:")}
    for name, form in forms.items():
        setting = setting.replace(name, form)
    box.write(WORD, "other.txt").write(f"components:\n  c:\n    settings:\n      s: {setting}")
    found = box.faults()
    assert any(each.startswith("site.yaml:4: ") and fault in each for each in found) and WORD not in str(found)


def test_a_value_that_does_not_fit_is_not_shown(box, ann):
    token = age.encrypt_value(WORD, [ann])
    box.write(f"components: {{c: {{settings: {{s: {{enum: [a]}}}}}}}}\nvalues: [set: {{c.s: {token}}}]")
    [fault] = box.faults()
    assert fault.startswith("site.yaml:2: c.s") and WORD not in fault


def test_an_override_is_not_decrypted_and_so_is_refused(vault, ann):
    vault.commit()
    assert "only in the site's files" in vault.faults("set", {"db.password": age.encrypt_value(WORD, [ann])})[0]


def test_a_used_file_may_have_an_encrypted_default(box, ann, own_home):
    box.write("components: {c: {use: c.yaml}}")
    box.write(f"settings: {{s: {{default: {age.encrypt_value(WORD, [ann])}}}}}", "c.yaml").commit()
    assert box.get("c.s", reveal=True) == WORD
    (own_home / "identity").unlink()
    assert box.faults("commit")[0].startswith("c.yaml:1: there is no key")


@pytest.mark.parametrize(
    ("key", "fault"),
    [("age1abc", "not a public key"), ("", "not a public key"), ("PRIVATE", "a private key"), ("ANN", "the same key")],
)
def test_a_wrong_recipient_is_refused(vault, ann, key, fault):
    key = {"PRIVATE": str(pyrage.x25519.Identity.generate()), "ANN": ann}.get(key, key)
    vault.edit("hosts:", f"  bob: {key}\nhosts:")
    [found] = vault.faults()
    assert found.startswith("site.yaml:3: ") and fault in found and "AGE-SECRET" not in found


def test_a_recipient_joins_and_another_leaves(vault, ann, own_home, monkeypatch):
    revision = vault.commit()["revision"]
    bob = other_key(own_home / "bob")
    vault.edit("hosts:", f"  bob: {bob}\nhosts:")
    assert "this secret and 3 more are encrypted to other keys" in str(vault.check(secrets=False)[0])
    assert vault.json("secret", "reencrypt") == {
        "secrets": 4,
        "files": ["site.yaml", "tls.key.age"],
        "recipients": ["ann", "bob"],
    }
    assert vault.check() == [] and "# the first of us" in vault.read("site.yaml")

    vault.edit(f"  ann: {ann}", "")
    before = vault.read("site.yaml")
    assert "you could no longer decrypt" in vault.run("secret", "reencrypt", status=2).stderr
    assert vault.read("site.yaml") == before
    reencrypt(vault.path, lambda: True)
    assert "not encrypted to your key" in vault.faults()[0]
    monkeypatch.setenv("MOORAGE_IDENTITY_FILE", str(own_home / "bob"))
    assert vault.commit()["changes"] == [] and vault.get("db", host="a", at=revision, reveal=True) == ON_A


def test_nothing_is_written_unless_everything_can_be_decrypted(vault, own_home):
    (vault.path / "tls.key.age").write_bytes(age.encrypt(b"x", [other_key(own_home / "bob")]))
    before = vault.read("site.yaml")
    with pytest.raises(InputError, match=r"tls\.key\.age: this is not encrypted to your key"):
        reencrypt(vault.path, lambda: True)
    assert vault.read("site.yaml") == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_are_read_and_stay_so(vault, own_home, encoding):
    for path in (vault.path / "site.yaml", vault.path / "tls.key.age", own_home / "identity"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    reencrypt(vault.path, lambda: False)
    vault.commit()
    assert vault.get("db", host="a", reveal=True) == ON_A
    assert (vault.path / "site.yaml").read_bytes().startswith("recipients:\r\n".encode(encoding))


def test_each_hosts_own_file_is_found_through_a_link(box, ann):
    source = "{encrypted: 'keys/{{ host.name }}.age', parse: json}"
    component = f"{{placement: {{count: 2}}, settings: {{s: {{from: {source}}}}}}}"
    box.write(f"recipients: {{ann: {ann}}}\nhosts: {{a: , b: }}\ncomponents: {{c: {component}}}").write(
        "", "keys/no.age"
    )
    for host in "ab":
        (box.path / f"keys/{host}.age").write_bytes(age.encrypt(json.dumps([host]).encode(), [ann]))
    assert reencrypt(box.path, lambda: False).files == ["keys/a.age", "keys/b.age"]
    box.commit()
    assert box.get("c.s", host="b", reveal=True) == ["b"]


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_the_usual_ssh_key_decrypts(box, own_home, monkeypatch, kind):
    monkeypatch.setenv("HOME", str(own_home))
    for name in ("MOORAGE_IDENTITY_FILE", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert write_site(box, ssh_key(own_home / f".ssh/id_{kind}", kind)).check() == []


def test_an_ssh_key_with_a_passphrase_is_refused_with_the_cure(box, own_home):
    write_site(box, ssh_key(own_home / "identity", passphrase="open sesame"))
    assert "is protected by a passphrase; use a key without one" in box.faults()[0]


def test_the_commands_make_a_key_and_encrypt_and_decrypt(box, own_home):
    box.write("hosts: {}")
    assert "there are no recipients" in box.run("secret", "encrypt", stdin=WORD, status=2).stderr
    key = box.json("secret", "keygen")
    assert key["created"] and (own_home / "identity").stat().st_mode & 0o777 == 0o600
    assert make_identity() == key | {"created": False}
    box.write(f"recipients: {{ann: {key['recipient']}}}\nvalues: half written")
    token = box.run("secret", "encrypt", stdin=f"{WORD}\r\n").stdout
    assert box.run("secret", "decrypt", stdin=token).stdout == WORD
    token = box.json("secret", "encrypt", "--parse", "json", stdin="[1]")["value"]
    assert box.json("secret", "decrypt", stdin=token) == {"value": [1]}
    assert "is empty" in box.run("secret", "encrypt", stdin="\n", status=2).stderr

    plain = box.write(PEM, "tls.key").path / "tls.key"
    box.run("secret", "encrypt", "--file", plain)
    assert box.run("secret", "decrypt", "--file", f"{plain}.age").stdout == PEM
    box.run("secret", "encrypt", "--file", plain, "--to", plain, "--yes", status=2)
    assert plain.read_text() == PEM


def test_on_a_terminal_the_value_is_asked_for_twice_and_not_echoed(box, ann):
    box.write(f"recipients: {{ann: {ann}}}")
    ours, theirs = pty.openpty()
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": theirs}
    with subprocess.Popen(box.command("secret", "encrypt"), start_new_session=True, text=True, **pipes) as process:
        seen = b""
        for prompt in (b"Value:", b"confirmation:"):
            while prompt not in seen:
                seen += os.read(ours, 1000)
            while termios.tcgetattr(theirs)[3] & termios.ECHO:
                time.sleep(0.01)
            os.write(ours, f"{WORD}\n".encode())
        token = process.communicate(timeout=60)[0]
    os.close(ours)
    os.close(theirs)
    assert Identities().decrypt_text(token) == WORD and WORD.encode() not in seen


def test_a_server_needs_no_age_key(tmp_path, ann, own_home, monkeypatch):
    store = str(tmp_path / "store.db")
    sender = write_site(Sandbox(tmp_path / "site", store), ann)
    monkeypatch.setenv("MOORAGE_IDENTITY_FILE", str(own_home / "none"))
    with Served(sender, "--no-reconcile", at=Sandbox(tmp_path / "home", store)) as served:
        admin = served.client()
        assert admin.check(secrets=False) == []
        with pytest.raises(InputError, match=r"site\.yaml:9: there is no key to decrypt with"):
            admin.commit()
        monkeypatch.setenv("MOORAGE_IDENTITY_FILE", str(own_home / "identity"))
        revision = admin.commit()["revision"]
        reencrypt(sender.path, lambda: False)
        assert admin.commit()["revision"] == revision
        served.ok("POST", "/v1/orchestrator/add_host_label", json={"host": "b", "label": "eu"})
        assert admin.get("db", host="b", reveal=True) == ON_A


def test_a_sender_decrypts_only_what_its_own_files_hold(tmp_path, ann):
    question = Question(id="1", folder="", json=False, request={"encrypted_value": age.encrypt_value(WORD, [ann])})
    with pytest.raises(InputError, match="asks for a source that these files do not have"):
        answers(tmp_path, [], [question], [age.encrypt_value("another", [ann])])
