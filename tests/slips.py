"""A file as it is after one slip of the hand."""

import os
import random
import re

SEED = int(os.environ.get("MOORAGE_TEST_SEED", "1"))


def mutations(text, sample, start=0):
    """Every dropped line and emptied key from `start` on, and a seeded sample of misspelt names and changed digits."""
    chance, lines = random.Random(SEED), text.splitlines(keepends=True)
    whole = [(n, "") for n in range(start, len(lines))]
    whole += [(n, re.sub(r"^( *\w+:) .*", r"\1", lines[n])) for n in range(start, len(lines))]
    small = []
    for n, line in list(enumerate(lines))[start:]:
        for word in re.finditer(r"[a-z_]{2,}", line):
            small.append((n, line[: word.start()] + word[0][1] + word[0][0] + line[word.start() + 2 :]))
        for digit in re.finditer(r"[0-9]", line):
            small.append((n, line[: digit.start()] + str(int(digit[0]) % 3 + 1) + line[digit.end() :]))
    for n, line in [*whole, *chance.sample(small, min(sample, len(small)))]:
        if line != lines[n]:
            yield f"line {n + 1} as {line!r}", "".join([*lines[:n], line, *lines[n + 1 :]])
