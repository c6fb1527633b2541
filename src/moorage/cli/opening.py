"""Opening the site that the global options name, on its store or through a server."""

from contextlib import closing
from typing import TYPE_CHECKING

import click

from moorage.base.errors import refusal
from moorage.cli.options import GlobalOptions
from moorage.cli.output import say
from moorage.site import Site
from moorage.site.workspace import Workspace

if TYPE_CHECKING:
    from moorage.results.interface import SiteInterface


def site() -> "SiteInterface":
    context = click.get_current_context()
    options: GlobalOptions = context.obj
    if options.server:
        from moorage.client import RemoteSite
        from moorage.loader.discovery import has_site_files

        return RemoteSite(options.server, path=options.site if has_site_files(options.site) else None, notify=say)
    return context.with_resource(Site(options.site, options.store, notify=say))


def workspace(command: str) -> Workspace:
    """The site's workspace, for a command that cannot work through a server."""
    context = click.get_current_context()
    options: GlobalOptions = context.obj
    if options.server:
        raise refusal(f"`{command}` needs the store itself", "leave out --server, and unset MOORAGE_SERVER")
    return context.with_resource(closing(Workspace(options.site.absolute(), options.store, None, say)))
