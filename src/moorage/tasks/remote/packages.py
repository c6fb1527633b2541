"""Packages."""

from __future__ import annotations

from moorage.hosts.remote.packages import install, missing, present, remove
from moorage.tasks.remote.piece import Driver, Finding, Piece


def _look(piece: Piece) -> Finding | None:
    names = piece.args["names"]
    if piece.args.get("state") == "absent":
        return Finding("remove") if names and present(names) else None
    return Finding("install") if names and missing(names) else None


def _act(piece: Piece, finding: Finding) -> bool:
    piece.changing()
    return (install if finding.action == "install" else remove)(piece.args["names"])


PACKAGE = Driver(_look, _act)
