"""Cures for the commonest slips on the command line, which click would only name."""

import click

_GLOBAL = {"-C": "SITE", "--store": "URL", "--server": "URL"}
_REHEARSALS = ("--dry-run", "--check", "--noop")


def with_cure(error: click.UsageError) -> click.UsageError:
    if error.ctx and error.ctx.parent and isinstance(error, click.NoSuchOption):
        option = error.option_name
        command = error.ctx.command_path.partition(" ")[2]
        if option in _GLOBAL:
            cure = f"write `moorage {option} {_GLOBAL[option]} {command}`"
            return click.UsageError(f"{option} goes before the command; {cure}", error.ctx)
        if command == "apply" and option in _REHEARSALS:
            return click.UsageError(f"there is no {option}; `moorage plan` shows what `apply` would do", error.ctx)
    if type(error) is click.BadParameter:
        said = error.message.replace("a valid integer range", "a whole number")
        said = said.replace("a valid float range", "a number")
        return click.BadParameter(said, error.ctx, error.param, error.param_hint)
    return error
