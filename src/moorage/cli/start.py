"""`init`."""

from pathlib import Path

import click

from moorage.base.errors import MoorageError, refusal, suggest
from moorage.cli.common import emit
from moorage.cli.output import Options, json_option, show

_STARTERS = Path(__file__).parents[1] / "starters"


@click.command("init")
@click.option("--example", metavar="NAME", help="Start from an example: hello.")
@json_option
@click.pass_obj
def init_command(options: Options, example: str | None, as_json: bool) -> None:
    """Start a site in an empty or new directory."""
    known = [folder.name for folder in _STARTERS.iterdir() if folder.name != "blank"]
    if example is not None and example not in known:
        raise refusal(f"there is no example '{example}'", suggest(example, known))
    sources = sorted(path for path in (_STARTERS / (example or "blank")).iterdir() if path.is_file())
    taken = [*options.site.glob("*.y*ml"), *(options.site / source.name for source in sources)]
    for path in (path for path in taken if path.exists() and not path.name.startswith((".", "clouds", "secure."))):
        raise refusal(f"{path} exists already", "start in an empty directory: moorage -C NEW init")
    try:
        options.site.mkdir(parents=True, exist_ok=True)
        for source in sources:
            (options.site / source.name).write_bytes(source.read_bytes())
    except OSError as error:
        raise MoorageError(f"cannot write {error.filename}: {error.strerror}; choose another directory") from None
    names = [source.name for source in sources]
    where = "" if options.site == Path() else f" -C {options.site}"
    emit({"files": names}, as_json, lambda _: show(f"Wrote {', '.join(names)}. Next: moorage{where} apply"))
