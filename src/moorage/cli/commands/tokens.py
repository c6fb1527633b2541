"""`token`."""

import re

import click

from moorage.base.errors import refusal
from moorage.cli.opening import site
from moorage.cli.output import emit, json_option, say, show
from moorage.cli.tables import show_table
from moorage.store.tokens import DEFAULT_LIFETIME

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@click.group("token")
def token_command() -> None:
    """Make, list and revoke the tokens that a server accepts."""


@token_command.command()
@click.option("--role", required=True, help="admin, operator, reader, owner:COMPONENT or host:NAME.")
@click.option("--name", default="", help="Who uses it. The history shows this.")
@click.option("--expires", metavar="TIME", help="After so long, as in 12h or 30d, or never (default: 90d).")
@click.option(
    "--allow-secret", "secrets", multiple=True, metavar="KEY", help="Another's secret that an owner may link to."
)
@json_option
def create(role: str, name: str, expires: str | None, secrets: tuple[str, ...], as_json: bool) -> None:
    """Print a new token, which cannot be shown again."""
    token = site().create_token(role, name=name, lifetime=_lifetime(expires), secrets=secrets)
    say(f"Made the token {token.id}, which expires {'at ' + token.expires if token.expires else 'never'}.")
    emit(token, as_json, lambda _: show(token.token))


def _lifetime(text: str | None) -> float | None:
    if text is None:
        return DEFAULT_LIFETIME
    if text == "never":
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})([smhd])", text)):
        raise refusal(f"'{text}' is no length of time", "write a number and s, m, h or d, as in 30d, or never")
    return int(match[1]) * _UNITS[match[2]]


@token_command.command()
@json_option
def ls(as_json: bool) -> None:
    """List the tokens."""
    emit(
        site().tokens(), as_json, lambda rows: show_table(rows, ("id", "name", "role", "created", "expires", "secrets"))
    )


@token_command.command()
@click.argument("identifier", metavar="ID")
@json_option
def revoke(identifier: str, as_json: bool) -> None:
    """Make a token useless at once."""
    emit(site().revoke_token(identifier), as_json, lambda token: show(f"Revoked the token of {token.name}."))
