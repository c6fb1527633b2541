"""`moorage ssh`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from moorage.base.errors import refusal
from moorage.cli.output import Options, say
from moorage.site.login import ssh
from moorage.site.workspace import Workspace


@click.command("ssh", context_settings={"allow_interspersed_args": False})
@click.argument("host")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def ssh_command(options: Options, host: str, command: tuple[str, ...]) -> None:
    """Log in to a host as Moorage does, or run a command on it. The exit status is that of ssh.

    A machine is reached with the site's key, and only if it has the host key that it was given.

    \b
    Example:
      moorage ssh storage-1 sudo ceph status
    """
    if options.server:
        raise refusal("`ssh` needs the store itself", "leave out --server, and unset MOORAGE_SERVER")
    with closing(Workspace(Path(options.site).absolute(), options.store, None, say)) as workspace:
        sys.exit(ssh(workspace, host, command[1:] if command[:1] == ("--",) else command))
