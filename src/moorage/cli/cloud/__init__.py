"""`moorage cloud`. Its commands are made from the library's collections, so a new resource needs no code here."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import moorage.cloud
from moorage.base.errors import refusal, suggest
from moorage.cli.cloud import options, output
from moorage.cli.examples import epilog
from moorage.cli.output import json_option, say, show_json
from moorage.cli.tables import show_table
from moorage.cloud.core.resource_api import plural
from moorage.cloud.settings import config

# Collections whose create generates a secret that is shown only once, each with the field that supplies one instead.
_SHOWN_ONCE = {"keypairs": "public_key", "application_credentials": "secret"}


def _collections() -> Any:
    moorage.cloud.Cloud  # noqa: B018 - raises a clear error if the extra is not installed
    from moorage.cloud.cloud import COLLECTIONS

    return COLLECTIONS


def _dashed(name: str) -> str:
    return name.replace("_", "-")


class _Resources(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *sorted(map(_dashed, _collections()))]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        if collection := _collections().get(resource := cmd_name.replace("-", "_")):
            nouns = plural(collection._declared.noun)
            return _Verbs(resource, collection, help=f"{nouns[0].upper()}{nouns[1:]}.\n\n{collection.__doc__ or ''}")
        raise click.UsageError(f"there is no resource '{cmd_name}'; {suggest(cmd_name, self.list_commands(ctx))}", ctx)


class _Verbs(click.Group):
    def __init__(self, resource: str, collection: Any, help: str) -> None:
        super().__init__(_dashed(resource), help=help, epilog=epilog(f"cloud {_dashed(resource)} list --cloud mycloud"))
        self._resource = resource
        self._collection = collection

    def list_commands(self, ctx: click.Context) -> list[str]:
        # These are for programs: `get`, `list` and `download` do their work here.
        hidden = ("find", "match", "stream")
        return [_dashed(name) for name in dir(self._collection) if name[0] != "_" and name not in hidden]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (verbs := self.list_commands(ctx)):
            raise click.UsageError(f"{self.name} has no verb '{cmd_name}'; {suggest(cmd_name, verbs)}", ctx)
        verb = cmd_name.replace("-", "_")
        method = getattr(self._collection, verb)
        signature = options.Signature(self._collection._declared, verb, method)
        callback = _with_common(lambda **given: self._run(verb, signature, **given), signature.names)
        arguments = [it.human_readable_name for it in signature.parameters if isinstance(it, click.Argument)]
        needed = (it for it in signature.parameters if isinstance(it, click.Option) and it.required)
        arguments += [f"{it.opts[0]} {80 if it.type is click.INT else 'VALUE'}" for it in needed]
        example = epilog(" ".join(["cloud", _dashed(self._resource), cmd_name, *arguments, "--cloud mycloud"]))
        return click.command(cmd_name, params=signature.parameters, help=inspect.getdoc(method), epilog=example)(
            callback
        )

    def _run(
        self, verb: str, signature: options.Signature, *, as_json: bool, reveal: bool, columns: str, **given: Any
    ) -> None:
        where = {name: given.pop(name) for name in ("cloud_name", "cloud_region", "owner")}
        positional, named = signature.arguments(given)
        chosen = output.chosen_columns(self._collection._declared.record, columns)
        needed = _SHOWN_ONCE.get(self._resource)
        with _connected(**where) as cloud:
            collection = getattr(cloud, self._resource)
            generates_secret = needed and verb in ("create", "ensure") and needed not in named
            loses_secret = generates_secret and not reveal and not named.get("dry_run")
            if loses_secret and (verb == "create" or not collection.find(named.get("name", ""))):
                raise refusal(
                    "the new secret can be shown only once", f"add --reveal, or give --{_dashed(needed or '')}"
                )
            result = getattr(collection, verb)(*positional, **named)
        data = moorage.cloud.plain(result, reveal=reveal)
        if as_json:
            show_json(data)
        else:
            output.show_result(self._collection._declared, data, chosen, bool(named.get("dry_run")))


def _with_common(callback: Callable[..., None], taken: Any = ()) -> Callable[..., None]:
    region = "--cloud-region" if "region" in taken else "--region"
    for decorate in (
        click.option("--columns", default="", metavar="A,B", help="The fields to show."),
        click.option("--reveal", is_flag=True, help="Show secrets."),
        json_option,
        click.option("--owner", default="default", help="Whose mark goes on what is created."),
        click.option(region, "cloud_region", metavar="REGION", help="The cloud's region."),
        click.option("--cloud", "cloud_name", metavar="NAME", help="The cloud, from clouds.yaml (default: OS_CLOUD)."),
    ):
        callback = decorate(callback)
    return callback


def _name(cloud_name: str | None) -> str | None:
    """`--cloud` may stand before the resource too."""
    return cloud_name or click.get_current_context().meta.get("cloud")


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *where, **more: say(f"warning: {message}")
        yield


@contextmanager
def _connected(cloud_name: str | None, cloud_region: str | None, owner: str) -> Iterator["moorage.cloud.Cloud"]:
    with _plain_warnings(), output.ProgressLine() as progress:
        yield moorage.cloud.connect(_name(cloud_name), region=cloud_region, owner=owner, on_progress=progress)


@click.group("cloud", cls=_Resources)
@click.option("--cloud", "cloud_name", metavar="NAME", help="The cloud, from clouds.yaml (default: OS_CLOUD).")
@click.pass_context
def cloud_command(context: click.Context, cloud_name: str | None) -> None:
    """Work with an OpenStack cloud.

    \b
    Examples:
      moorage cloud servers list
      moorage cloud servers ensure web1 --image debian-12 --flavor ram=2048 --public-ip
    """
    context.meta["cloud"] = cloud_name


@cloud_command.command("config")
@click.option("--cloud", "cloud_name", metavar="NAME", help="The cloud, from clouds.yaml (default: OS_CLOUD).")
@click.option("--region", metavar="REGION", help="The cloud's region.")
@click.option("--reveal", is_flag=True, help="Show secrets.")
@json_option
def _config(cloud_name: str | None, region: str | None, reveal: bool, as_json: bool) -> None:
    """Show a cloud's settings, and where each came from."""
    with _plain_warnings():
        loaded = config.load(_name(cloud_name), region, {}, os.environ)
    rows = moorage.cloud.plain(loaded.settings(), reveal=reveal)
    if as_json:
        show_json({"cloud": loaded.name, "regions": loaded.regions, "settings": rows})
    else:
        show_table([{"key": "cloud", "value": loaded.name, "source": ""}, *rows], ("key", "value", "source"))


@cloud_command.command("sweep")
@click.option("--grace", type=float, default=3600, metavar="SECONDS", help="How long an orphan must have been idle.")
@click.option("--dry-run", is_flag=True, help="Only list them.")
@_with_common
def _sweep(grace: float, dry_run: bool, as_json: bool, reveal: bool, columns: str, **where: Any) -> None:
    """Remove what interrupted runs left behind, and only that."""
    with _connected(**where) as cloud:
        orphans = cloud.sweep(grace=grace, dry_run=dry_run)
    if as_json:
        show_json(moorage.cloud.plain(orphans))
    else:
        rows = [{**each._asdict(), "id": each.resource.id, "name": each.resource.name} for each in orphans]
        show_table(rows, columns.split(",") if columns else ("kind", "id", "name", "reason", "error"))
    if stuck := sum(bool(each.error) for each in orphans):
        raise moorage.cloud.Failed(f"{stuck} of the orphans could not be removed")
