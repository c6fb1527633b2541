"""What kinds build their pages of the console with."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from moorage.results.pages import Cell, KindPage

Row = list[Cell]
_MOST_HOSTS = 3


class FilledPage(NamedTuple):
    page: KindPage
    rows: Mapping[str, list[Row]]
    """By the name of each panel."""


def hosts_cell(hosts: Collection[str]) -> Cell:
    return Cell(hosts=sorted(hosts)[:_MOST_HOSTS], total_hosts=len(hosts))
