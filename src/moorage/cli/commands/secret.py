"""`secret`: values and files that are kept encrypted in git."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from moorage.base import age
from moorage.base.errors import Position, listing, refusal
from moorage.base.text import MAX_FILE_BYTES, decode, read_bytes
from moorage.cli.examples import epilog
from moorage.cli.options import FILE, yes_option
from moorage.cli.output import ask, counted, emit, json_option, printable, say, show
from moorage.results.secrets import Decrypted, EncryptedFile, EncryptedValue


def _site() -> Path:
    path: Path = click.get_current_context().obj.site
    return path


@click.group("secret")
def secret_command() -> None:
    """Keep secrets in git, encrypted with age."""


@secret_command.command()
@json_option
def keygen(as_json: bool) -> None:
    """Make your private key if you have none, and print its public key."""
    from moorage.site.encrypting import make_identity

    key = make_identity()
    if key.created:
        say(f"Made your key: {key.path}. Back it up, and add this public key to the site's 'recipients'.")
    emit(key, as_json, lambda _: show(key.recipient))


@secret_command.command(epilog=epilog("secret encrypt --file tls.key"))
@click.option("--file", "path", type=FILE, help="Encrypt this text file to FILE.age, for `from: {encrypted: …}`.")
@click.option("--to", "target", type=FILE, help="Write the encrypted file here instead.")
@click.option("--parse", type=click.Choice(["text", "json"]), default="text", help="Whether the value is JSON.")
@yes_option
@json_option
def encrypt(path: str | None, target: str | None, parse: str, yes: bool, as_json: bool) -> None:
    """Print a value in encrypted form. It is read from standard input, or asked for on a terminal."""
    from moorage.loader.loading import recipients_of

    recipients = recipients_of(_site()).values()
    # This refuses a site without recipients before anybody types a secret.
    age.encrypt(b"", recipients)
    if not path and not target:
        value = _read_value()
        token = age.encrypt_value(_from_json(value) if parse == "json" else value, recipients)
        emit(EncryptedValue(value=token), as_json, lambda _: show(token))
        return
    if parse == "json":
        raise refusal("--parse is for a value, not a file", "write parse: json beside 'encrypted' in the setting")
    from moorage.site.encrypting import write_file

    content = read_bytes(Path(path), path) if path else _read_input("Value")
    _refuse_unusable(content, path or "the input")
    target = target or f"{path}.age"
    if os.path.exists(target):
        # Only an older ciphertext is ever replaced.
        age.unarmored(read_bytes(Path(target), target), f"{target} exists, and")
        if not (yes or ask(f"Replace {target}?")):
            raise click.Abort
    write_file(Path(target), age.encrypt(content, recipients, armored=True), 0o644)
    if path:
        say(f"{path} is still there in clear: delete it, or keep it out of git.")
    emit(EncryptedFile(file=target), as_json, lambda _: show(f"Wrote {target}."))


def _read_input(prompt: str, *, twice: bool = True) -> bytes:
    if sys.stdin and sys.stdin.isatty():
        return os.fsencode(click.prompt(prompt, hide_input=twice, confirmation_prompt=twice, err=True))
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
    if len(content) > MAX_FILE_BYTES:
        raise refusal(f"the input is larger than {MAX_FILE_BYTES >> 20} MiB", "split it")
    return content


def _refuse_unusable(content: bytes, name: str) -> None:
    if not (text := decode(content, name).strip()):
        raise refusal(f"{name} is empty", "give the secret on standard input, or type it on a terminal")
    if age.is_encrypted(text) or text.startswith("-----BEGIN AGE ENCRYPTED FILE"):
        raise refusal(f"{name} is encrypted already", "for other recipients, run `moorage secret reencrypt`")


def _read_value() -> str:
    """One line loses its line end, as it does in a source."""
    content = _read_input("Value")
    _refuse_unusable(content, "the input")
    text = decode(content, "the input")
    return text if "\n" in text.rstrip("\n") else text.rstrip("\n")


def _from_json(text: str) -> Any:
    from moorage.views.outside import Unavailable
    from moorage.views.sources import from_json

    if type(value := from_json(text)) is Unavailable:
        raise refusal(value.cause.replace("the source gave", "the input is"), "correct it, or leave out --parse")
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise refusal("the input has a number that JSON does not allow", "correct it") from None
    return value


@secret_command.command(epilog=epilog("secret decrypt --file tls.key.age"))
@click.option("--file", "path", type=FILE, help="Decrypt this file, and not a value from standard input.")
@json_option
def decrypt(path: str | None, as_json: bool) -> None:
    """Print what an encrypted value or file holds."""
    from moorage.base.age_identities import Identities
    from moorage.site.encrypting import placed

    if path:
        ciphertext = age.unarmored(read_bytes(Path(path), path), path)
        with placed(Position(path)):
            content = Identities().decrypt(ciphertext)
        value: Any = decode(content, path) if as_json else ""
    else:
        token = decode(_read_input("Encrypted value", twice=False), "the input").strip().strip("\"'")
        if not age.is_encrypted(token):
            raise refusal("the input is not an encrypted value", "give one that starts with age:, or use --file")
        text = Identities().decrypt_text(token)
        content = text.encode()
        value = _from_json(text) if age.holds_json(token) else text
    emit(Decrypted(value=value), as_json, lambda _: _print_plaintext(content))


def _print_plaintext(content: bytes) -> None:
    """A pipe or a file gets the exact bytes."""
    if sys.stdout.isatty():
        click.echo(printable(content.decode(errors="replace").removesuffix("\n")))
    else:
        sys.stdout.buffer.write(content)


@secret_command.command()
@yes_option
@json_option
def reencrypt(yes: bool, as_json: bool) -> None:
    """Encrypt all the site's secrets again, after a change of its recipients."""
    from moorage.site import encrypting

    def may_lock_out() -> bool:
        say("Your own key is not among the site's recipients, so you could no longer decrypt its secrets.")
        return yes or ask("Encrypt them again all the same?")

    done = encrypting.reencrypt(_site(), may_lock_out)
    summary = f"Encrypted {counted(done.secrets, 'secret')} to {listing(done.recipients, 20)}."
    emit(done, as_json, lambda _: show("\n".join([*(f"Wrote {name}." for name in done.files), summary])))
