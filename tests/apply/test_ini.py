"""What the `ini` task makes of a file, beside Python's configparser."""

import configparser
import random

import pytest

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.ini import _place
from moorage.tasks.remote.text_file import displaced_by, replaced, with_displaced

VALUES = ["", "", "1", "x y", "a=b", "http://h/?q=new"]
CONTINUATIONS = ["word", "foo==1.0", "bar>=2", "A=1", "py3: c", "[1, 2]", "[t]", "b = 2", "", "# why"]


def some_file(rng):
    lines = []
    depth = rng.choice([0, 0, 2, 4])
    for section in rng.sample("stu", rng.randint(1, 3)):
        lines.append(" " * rng.choice([0, 0, depth]) + f"[{section}]")
        depth = rng.choice([0, 0, 2, 4])
        for option in rng.sample("abc", rng.randint(0, 3)):
            depth = rng.choice([depth, depth, depth // 2])
            lines.append(" " * depth + option + rng.choice(["=", " = ", ": "]) + rng.choice(VALUES))
            lines += [" " * (depth + 3) + rng.choice(CONTINUATIONS) for _ in range(rng.choice([0, 0, 1, 3]))]
    return lines


def parsed(lines):
    parser = configparser.RawConfigParser()
    parser.read_string("\n".join(lines))
    return {(section, name): value for section in parser.sections() for name, value in parser[section].items()}


def test_an_edit_changes_one_option_for_configparser_and_can_be_undone():
    rng = random.Random(1)
    edited = 0
    for _ in range(3000):
        lines, section, option = some_file(rng), rng.choice("stu"), rng.choice("abc")
        state = rng.choice(["present", "absent"])
        args = {"path": "f", "section": section, "option": option, "value": "new", "state": state}
        try:
            place = _place(lines, args, [])
        except Failure:
            continue
        expected = parsed(lines)
        assert place.equivalent == (expected.pop((section, option), None) == "new"), lines
        ours = []
        if state == "present":
            expected[section, option] = "new"
            ours = [f"{place.indentation}{option} = new"]
        after = replaced(lines, place, ours)
        assert parsed(after) == expected, lines
        if place.found:
            restored = with_displaced(after, _place(after, args, ours), displaced_by(lines, place))
            assert parsed(restored) == parsed(lines), lines
        edited += 1
    assert edited > 2400


@pytest.mark.parametrize(
    ("path", "text", "option", "number"),
    [
        ("f", "[s]\na = 1\n  b = 2", "a", 3),
        ("f", "[s]\na = 1\n  b = 2", "b", 3),
        ("f", "[s]\na =\n  b = 2", "b", 3),
        ("f", "[s]\n  c = 1\na =\n  b = 2", "a", 4),
        ("f", "[r]\na = 1\n  [s]\n  b = 2", "c", 3),
        ("f", "[s]\na = 1\n  [t]\n  b = 2", "c", 3),
        ("f", "[s]\nquick\na = 1\n  skip-networking", "a", 4),
        ("smb.conf", "[s]\ncomment =\n  path = /srv", "comment", 3),
        ("f", "[s]\n\ta = 1 \\\n\tb = 2", "a", 2),
        ("f", "[s]\n\ta = 1 \\\n\tb = 2", "b", 2),
        ("f", "[s]\nPort = 1", "port", 2),
        ("f", "[s]\nfruit:model = x", "fruit", 2),
    ],
)
def test_a_line_with_two_meanings_is_refused(path, text, option, number):
    with pytest.raises(Failure, match=f"line {number} of {path} "):
        _place(text.split("\n"), {"path": path, "section": "s", "option": option, "value": "1"}, [])
