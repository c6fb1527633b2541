"""Making a new site of what was read from another tool."""

import os
from contextlib import suppress
from pathlib import Path

from moorage.base.errors import MoorageError, refusal
from moorage.base.results import Result
from moorage.importing.carrying import Carrier
from moorage.importing.model import Note, Source
from moorage.importing.sealing import Sealer
from moorage.loader.discovery import has_site_files
from moorage.views.groups import ALL

_ELSEWHERE = "import into a new directory, with `moorage -C NEW import …`"


class Imported(Result):
    """`equal`, `lost` and `unresolved` count one variable on one host."""

    tool: str
    files: list[str]
    hosts: int
    labels: int
    variables: int
    links: int
    secrets: int
    equal: int
    """The values that the tool gives, and the site gives alike."""
    lost: int
    """The values that the tool gives, and the site does not have."""
    unresolved: int
    """The values that are defined, and that the tool could not give."""
    notes: list[Note]


def refuse_occupied(site: Path) -> None:
    """Any YAML file there would become part of the site."""
    if site.exists() and has_site_files(site):
        raise refusal(f"there are YAML files in {site.absolute()} already", _ELSEWHERE)


def write_site(source: Source, site: Path, sealer: Sealer) -> Imported:
    files, tally = Carrier(source, sealer).carry()
    _create(site, files)
    variables = [variable for variable in source.variables.values() if not variable.supplied]
    definitions = [definition for variable in variables for definition in variable.definitions]
    notes = {tuple(each.values()): each for each in source.notes}
    return Imported(
        tool=source.tool,
        files=sorted(files),
        hosts=len(source.hosts),
        labels=len(source.labels.keys() - {ALL}),
        variables=len(variables),
        links=sum(definition.linked for definition in definitions),
        secrets=sum(definition.secret for definition in definitions),
        equal=tally.equal,
        lost=tally.lost,
        unresolved=tally.unresolved,
        notes=[notes[key] for key in sorted(notes)],
    )


def _create(site: Path, files: dict[str, str]) -> None:
    """Write all of the files, or leave none."""
    refuse_occupied(site)
    for name in {name.partition("/")[0] for name in files}:
        if os.path.lexists(site / name):
            raise refusal(f"{site / name} exists already", _ELSEWHERE)
    made: list[Path] = []
    try:
        site.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            path = site / name
            if not path.parent.exists():
                path.parent.mkdir()
                made.append(path.parent)
            with path.open("x", encoding="utf-8") as file:
                made.append(path)
                file.write(text)
        made.clear()
    except OSError as error:
        cure = "choose another directory"
        raise MoorageError(f"cannot write {error.filename or site}: {error.strerror}; {cure}") from None
    finally:
        for path in reversed(made):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
