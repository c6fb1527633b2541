"""`moorage ssh`."""

import sys

import click

from moorage.cli.opening import workspace
from moorage.site.login import ssh


@click.command("ssh", context_settings={"allow_interspersed_args": False})
@click.argument("host")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def ssh_command(host: str, command: tuple[str, ...]) -> None:
    """Log in to a host as Moorage does, or run a command on it. The exit status is that of ssh.

    A machine is reached with the site's key, and only if it has the host key that it was given.
    """
    sys.exit(ssh(workspace("ssh"), host, command[1:] if command[:1] == ("--",) else command))
