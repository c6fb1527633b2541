"""Making sure that a preview is true to the text that it stands for."""

from itertools import groupby

from moorage.base.values import MASK


def true_to(text: str, preview: str) -> str:
    """The preview, unless a secret decided more than its masks say. Then the lines that differ are masked."""
    if _fits(text, preview):
        return preview
    lines = preview.splitlines(keepends=True)
    public = set(lines)
    partly = [line for line in dict.fromkeys(lines) if MASK in line]

    def shown(line: str) -> str:
        return line if line in public else next((each for each in partly if _fits(line, each)), f"{MASK}\n")

    # How many lines a secret has is not told.
    runs = groupby(map(shown, text.splitlines(keepends=True)))
    return "".join(line if line == f"{MASK}\n" else "".join(run) for line, run in runs)


def _fits(text: str, preview: str) -> bool:
    first, *rest = preview.split(MASK)
    if not rest or not text.startswith(first):
        return text == preview
    position = len(first)
    for literal in rest[:-1]:
        if (position := text.find(literal, position)) < 0:
            return False
        position += len(literal)
    return text[position:].endswith(rest[-1])
