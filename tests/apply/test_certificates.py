"""Certificates from a site's own authority, checked by OpenSSL."""

import ssl
import subprocess
from contextlib import suppress

import pytest

from moorage.hosts import connection
from tests.apply.support import mode
from tests.crashes.harness import plant

KEYS = "path: tls/crt, privatekey_path: tls/key, ca_path: tls/ca, subject_alt_name: [app.example, 127.0.0.1]"


def site(box, keys=KEYS, authority="{generate: authority}"):
    tasks = f"""
        - {{name: tls, certificate: {{authority: "{{{{ ca }}}}", {keys}}}}}
        - {{name: reload, command: {{run: [sh, -c, "echo >> reloads"], rerun_on: [tls]}}}}
        """
    return box.tasks(tasks, f"{{ca: {authority}}}")


def shake_hands(box, name, trusted="tls/ca"):
    """Each side checks the other's certificate, strictly."""
    pipes = ssl.MemoryBIO(), ssl.MemoryBIO()
    contexts = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    for context in contexts:
        context.load_cert_chain(box.path / "tls/crt", box.path / "tls/key")
        context.load_verify_locations(box.path / trusted)
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_STRICT
    client = contexts[0].wrap_bio(*pipes, server_hostname=name)
    server = contexts[1].wrap_bio(*reversed(pipes), server_side=True)
    for side in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return bool(client.getpeercert() and server.getpeercert())


def test_a_certificate_works_for_its_names_and_goes_with_its_task(box):
    assert site(box).plan()["steps"][0]["summary"] == "tls/key; tls/crt; tls/ca"
    assert (box.converge(), box.converge()) == (["app.tls", "app.reload"], [])
    assert shake_hands(box, "app.example") and shake_hands(box, "127.0.0.1")
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(box, "other.example")
    assert (mode(box.path / "tls/key"), mode(box.path / "tls/crt")) == (0o600, 0o644)
    box.destroy()
    assert not (box.path / "tls").exists()


def test_no_private_key_is_shown_or_stored_and_the_authority_s_stays_here(box, own_home, monkeypatch):
    spy = f"open({str(own_home / 'sent')!r}, 'ab').write(text); request = json.loads(text)"
    bootstrap = connection._bootstrap().replace(b"request = json.loads(text)", spy.encode())
    monkeypatch.setattr(connection, "_bootstrap", lambda: bootstrap)
    shown = str([site(box).plan(), box.apply()]).encode()
    own, authority = (
        pem.splitlines()[2].encode() for pem in (box.read("tls/key"), box.get("app.ca", host="here", reveal=True))
    )
    on_the_host = b"".join(path.read_bytes() for path in own_home.rglob("*") if path.is_file())
    assert b"privatekey_path" in on_the_host
    for key in (own, authority):
        assert key not in shown + box.stored_bytes() + on_the_host


def test_it_is_renewed_with_a_third_of_its_life_left(box, monkeypatch):
    site(box).converge()
    key, certificate = box.read("tls/key"), box.read("tls/crt")
    for days, renewed in ((59, False), (61, True)):
        with monkeypatch.context() as patch:
            plant(patch, "moorage.tasks.remote.certificates", "time.time()", f"(time.time() + {days} * 86400)")
            assert ("it expires on" in str(box.apply())) == renewed
    assert box.read("tls/key") == key and box.read("tls/crt") != certificate and box.read("reloads") == "\n\n"


def test_it_follows_its_names_its_key_and_its_authority(box):
    site(box).converge()
    box.edit("app.example", "new.example")
    box.converge()
    assert shake_hands(box, "new.example")
    for change in ((box.path / "tls/key").unlink, lambda: box.write("junk", "tls/crt"), lambda: box.rotate("app.ca")):
        change()
        assert box.converge() == ["app.tls", "app.reload"] and shake_hands(box, "new.example")


def test_an_intermediate_authority_that_openssl_made(box):
    def request(name, *signer):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={name}"]
        command = [
            "openssl",
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "rsa:2048",
            "-addext",
            "keyUsage=critical,keyCertSign",
        ]
        subprocess.run([*command, *files, *signer], cwd=box.path, check=True, capture_output=True)

    request("root")
    request("middle", "-CA", "root.crt", "-CAkey", "root.key")
    box.write(box.read("middle.crt") + box.read("middle.key"), "ca.pem")
    site(box, authority="{secret: true, from: {file: ca.pem}}").converge()
    assert shake_hands(box, "app.example", trusted="root.crt")


@pytest.mark.parametrize(
    ("keys", "authority", "fault"),
    [
        (KEYS, "{generate: password}", "is not an unencrypted private key"),
        ("path: c, subject_alt_name: a", "{generate: authority}", "it needs 'path' with 'privatekey_path'"),
        ("path: c, privatekey_path: k", "{generate: authority}", "goes with 'subject_alt_name'"),
    ],
)
def test_check_refuses(box, keys, authority, fault):
    assert fault in site(box, keys, authority).faults()[0]


def test_a_key_of_another_type_replaces_the_key_and_the_certificate(box):
    site(box).converge()
    assert site(box, KEYS + ", type: RSA").converge() == ["app.tls", "app.reload"]
    described = subprocess.run(
        ["openssl", "x509", "-text", "-in", box.path / "tls/crt"], capture_output=True, text=True
    )
    assert "rsaEncryption" in described.stdout
    assert shake_hands(box, "app.example")
    assert box.converge() == []
