"""`init`."""

from pathlib import Path

import click

from moorage.base.bundle import bundled
from moorage.base.errors import MoorageError, refusal, suggest
from moorage.cli.options import GlobalOptions
from moorage.cli.output import emit, json_option, show
from moorage.results.commands import WrittenFiles

_BLANK = Path(__file__).with_name("blank.yaml")


def _examples() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(bundled("examples").glob("*/site.yaml"))}


def _complete(context: click.Context, option: click.Parameter, begun: str) -> list[str]:
    return [name for name in _examples() if name.startswith(begun)]


def _files(example: Path) -> dict[str, bytes]:
    """An example's files, without what running it in place has left."""
    paths = (path.relative_to(example) for path in sorted(example.rglob("*")) if path.is_file())
    kept = (path for path in paths if not any(part.startswith((".", "__")) for part in path.parts))
    return {str(path): (example / path).read_bytes() for path in kept}


@click.command("init")
@click.option(
    "--example", metavar="NAME", shell_complete=_complete, help="Start from an example: hello, ceph, cloud and more."
)
@json_option
@click.pass_obj
def init_command(options: GlobalOptions, example: str | None, as_json: bool) -> None:
    """Start a site in an empty or new directory."""
    known = _examples()
    if example is not None and example not in known:
        raise refusal(f"there is no example '{example}'", suggest(example, known))
    files = _files(known[example]) if example else {"site.yaml": _BLANK.read_bytes()}
    taken = [*options.site.glob("*.y*ml"), *(options.site / name for name in files)]
    for path in (path for path in taken if path.exists() and not path.name.startswith((".", "clouds", "secure."))):
        raise refusal(f"{path} exists already", "start in an empty directory: moorage -C NEW init")
    try:
        for name, content in files.items():
            (options.site / name).parent.mkdir(parents=True, exist_ok=True)
            (options.site / name).write_bytes(content)
    except OSError as error:
        raise MoorageError(f"cannot write {error.filename}: {error.strerror}; choose another directory") from None
    names = list(files)
    where = "" if options.site == Path() else f" -C {options.site}"
    emit(WrittenFiles(files=names), as_json, lambda _: show(f"Wrote {', '.join(names)}. Next: moorage{where} apply"))
