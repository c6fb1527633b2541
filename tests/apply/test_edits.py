"""Lines, blocks and INI options in files that others own."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage.tasks.remote.text_file import Place, displaced_by, replaced, with_displaced
from tests.apply.support import mode, states

SSHD = b"# sshd\n#Port 22\nPermitRootLogin yes\nMatch User x\n"
INI = b"top = 1\n\n[db]\n; the port\nport=5432\nhosts = a,\n    b\n\n# about the log\n[log]\nport = 9\n"
SETENV = b"setenv =\n    A=1\n    B=2\n"
TOX = b"[t]\ndeps =\n    pytest\n    foo==1.0\n\n    bar\n" + SETENV
GIT = b"[s]\n\ta = 1\n\tb = 2\n"
BEGIN, END = b"# BEGIN MOORAGE MANAGED BLOCK\n", b"# END MOORAGE MANAGED BLOCK\n"
KEEPER = "- {name: keeper, file: {path: keeper}}\n"
CASES = {
    "append": (SSHD, "line: {line: X}", SSHD + b"X\n"),
    "replace": (SSHD, "line: {regexp: '^#?Port ', line: Port 2}", SSHD.replace(b"#Port 22", b"Port 2")),
    "last match": (b"a 1\na 2\nb\n", "line: {regexp: ^a, line: c}", b"a 1\nc\nb\n"),
    "before": (SSHD, "line: {line: X, insertbefore: ^Match}", SSHD.replace(b"Match", b"X\nMatch")),
    "after": (SSHD, "line: {line: X, insertafter: '^# '}", SSHD.replace(b"#Port", b"X\n#Port")),
    "absent": (b"a\nx 1\nx 2\nb\nx 1\n", "line: {regexp: ^x, state: absent}", b"a\nb\n"),
    "windows": (b"\xef\xbb\xbfa\r\nb\r\n", "line: {regexp: ^a$, line: c}", b"\xef\xbb\xbfc\r\nb\r\n"),
    "latin-1, unterminated": (b"caf\xe9\r\nb\n\xe9", "line: {line: X}", b"caf\xe9\r\nb\n\xe9\r\nX\r\n"),
    "block": (b"a\n", 'block: {content: "x\\ny\\n", insertbefore: BOF}', BEGIN + b"x\ny\n" + END + b"a\n"),
    "their block": (BEGIN + b"x\n" + END + b"a\n", "block: {content: y}", BEGIN + b"y\n" + END + b"a\n"),
    "option": (INI, "ini: {section: db, option: port, value: 1}", INI.replace(b"port=5432", b"port = 1")),
    "continued": (INI, "ini: {section: db, option: hosts, value: c}", INI.replace(b"a,\n    b", b"c")),
    "new option": (INI, "ini: {section: db, option: n, value: 1}", INI.replace(b" b\n", b" b\nn = 1\n")),
    "new section": (INI, "ini: {section: s, option: n, value: 1, no_extra_spaces: true}", INI + b"\n[s]\nn=1\n"),
    "values with =": (TOX, "ini: {section: t, option: deps, value: c}", b"[t]\ndeps = c\n" + SETENV),
    "no values with =": (TOX, "ini: {section: t, option: setenv, state: absent}", TOX.replace(SETENV, b"")),
    "indented": (GIT, "ini: {section: s, option: a, value: 3}", GIT.replace(b"1", b"3")),
    "new, indented": (GIT, "ini: {section: s, option: c, value: 3}", GIT + b"\tc = 3\n"),
    "my.cnf": (b"[s]\nquick\n  a = 1\n", "ini: {section: s, option: quick, state: absent}", b"[s]\n  a = 1\n"),
    "backslash": (b"a = 1 \\\n  b=2\nc = 3\n", "ini: {option: a, value: 4}", b"a = 4\nc = 3\n"),
    "groups": (b"l 80\nl 80\n", r"line: {regexp: '^(l) 80', line: '\1 81', backrefs: true}", b"l 80\nl 81\n"),
    "grows once": (b"o=a\n", r"line: {regexp: '(?P<all>o=.*)', line: '\g<all> b', backrefs: true}", b"o=a b\n"),
    "literal": (b"l 80\n", r"line: {regexp: '^(l) 80', line: '\1 81', backrefs: false}", b"\\1 81\n"),
    "no option": (INI, "ini: {section: log, option: port, state: absent}", INI.replace(b"port = 9\n", b"")),
}


def edits(box, *tasks, settings="{}"):
    """Each task edits the file f."""
    lines = [f"- {{name: t{n}, {task.replace(': {', ': {path: f, ', 1)}}}\n" for n, task in enumerate(tasks)]
    return box.tasks(KEEPER + "".join(lines), settings)


def test_each_edit_is_made_once_and_undone_to_the_byte(box):
    tasks = ""
    for number, (before, task, _) in enumerate(CASES.values()):
        (box.path / f"f{number}").write_bytes(before)
        tasks += f"- {{name: t{number}, {task.replace(': {', f': {{path: f{number}, ', 1)}}}\n"

    def contents():
        return {name: (box.path / f"f{number}").read_bytes() for number, name in enumerate(CASES)}

    assert len(box.tasks(KEEPER + tasks).converge()) == len(CASES) + 1
    assert contents() == {name: case[2] for name, case in CASES.items()}
    assert box.converge() == []
    box.tasks(KEEPER).converge()
    assert contents() == {name: case[0] for name, case in CASES.items()}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans())), st.sampled_from([[], ["ours"]]))
def test_displaced_lines_go_back_where_they_were(rows, ours):
    lines = [line for line, _ in rows]
    place = Place([number for number, (_, taken) in enumerate(rows) if taken], len(lines))
    edited = replaced(lines, place, ours)
    now = Place([edited.index("ours")] if ours else [], len(edited))
    assert with_displaced(edited, now, displaced_by(lines, place)) == lines


def test_the_plan_shows_the_old_line_drift_and_what_comes_back(box):
    edits(box.write("a\nPort 22\n", "f"), "line: {regexp: ^Port, line: Port 2}")
    assert box.plan()["steps"][1]["diff"].splitlines()[1:] == ["-Port 22", "+Port 2"]
    box.converge()
    box.write("new\na\nPort 3\n", "f")
    assert box.plan()["steps"][0]["summary"] == "f: Port 2 (changed on the host)"
    box.converge()
    assert edits(box).plan()["steps"][0]["summary"] == "f: Port 2 (to: Port 22)"
    box.converge()
    assert box.read("f") == "new\na\nPort 22\n"


def test_a_line_that_was_changed_since_or_was_never_ours_stays(box):
    edits(box.write("theirs\n[s]\nk=1\n", "f"), "line: {regexp: ^P, line: P 2}", "line: {line: theirs}").converge()
    box.edit("P 2", "P 3", "f")
    assert states(edits(box, "ini: {section: s, option: k, value: 1}").plan()) == [("t0", "leave", "ready")]
    box.converge()
    edits(box).converge()
    assert box.read("f") == "theirs\n[s]\nk=1\nP 3\n"


def test_the_original_outlasts_a_new_value_and_a_new_regexp(box):
    box.write("Port 22\n", "f")
    for task in ("regexp: ^Port, line: Port 2", "regexp: ^Port, line: Port 3", "regexp: '^#?Port', line: Port 3"):
        edits(box, f"line: {{{task}}}").apply()
    assert box.read("f") == "Port 3\n"
    edits(box).converge()
    assert box.read("f") == "Port 22\n"


def test_a_file_that_edits_made_goes_with_the_last_of_them(box):
    first, second = (
        f"- {{name: {n}, ini: {{path: d/f, section: s, option: {n}, value: 1, create: true}}}}\n" for n in "ab"
    )
    box.tasks(KEEPER + first + second).converge()
    box.tasks(KEEPER + second).converge()
    assert box.read("d/f") == "[s]\nb = 1\n"
    box.tasks(KEEPER).converge()
    assert not (box.path / "d").exists()


def test_links_and_the_mode_stay(box):
    (box.write("a\n", "real").path / "real").chmod(0o640)
    os.link(box.path / "real", box.path / "twin")
    (box.path / "f").symlink_to("real")
    edits(box, "line: {line: b}").converge()
    assert (box.path / "f").is_symlink() and box.read("twin") == "a\nb\n" and mode(box.path / "real") == 0o640


def test_secrets_stay_out_of_plans_and_of_files_that_all_can_read(box):
    edits(
        box.write("pw = their-word\n", "f"),
        "ini: {option: pw, value: '{{ pw }}'}",
        settings="{pw: {secret: true, default: first-word}}",
    )
    assert "every user can read it" in box.apply()["steps"][-1]["reason"]
    (box.path / "f").chmod(0o600)
    shown = [box.plan(), box.apply()]
    box.set({"app.pw": "second-word"})
    shown += [box.plan(), box.apply()]
    assert box.read("f") == "pw = second-word\n"
    assert "-word" not in str([*shown, box.destroy()])
    assert box.read("f") == "pw = their-word\n"


@pytest.mark.parametrize(
    ("content", "task", "reason"),
    [
        (b"a = 1\n  b = 2\n", "ini: {option: a, value: 3}", "line 2 of"),
        (None, "line: {line: x}", "add 'create: true'"),
        (b"a\n" + BEGIN + b"b\n", "block: {content: x}", "are not one pair (line 2)"),
        ("a\n".encode("utf-16"), "line: {line: x}", "is binary or UTF-16"),
        (b"[s]\ra = 1\r", "ini: {section: s, option: a, value: 2}", "end in CR alone"),
        (b"a\n", "line: {line: x, validate: [grep, -q, y, '%s']}", "was refused, and not put in place"),
    ],
)
def test_a_file_that_cannot_be_edited_stays_as_it_is(box, content, task, reason):
    file = box.path / "f"
    if content:
        file.write_bytes(content)
    assert reason in edits(box, task).apply()["steps"][-1]["reason"]
    assert (file.read_bytes() if file.exists() else None) == content


@pytest.mark.parametrize(
    ("tasks", "fault"),
    [
        (["line: {regexp: '(', line: x}"], "'regexp' is not a regular expression"),
        (['line: {line: "a\\nb"}'], "'line' must be one line"),
        ([r"line: {regexp: (a), line: '\1'}"], "or 'backrefs: false'"),
        ([r"line: {regexp: (a), line: '\2', backrefs: true}"], "a group that 'regexp' lacks"),
        (["line: {line: x, backrefs: true}"], "'backrefs' needs 'regexp'"),
        (["line: {regexp: x}"], "it needs 'line'"),
        (["block: {content: x, marker: same}"], "with {mark} in it"),
        (["block: {content: x}", "block: {content: y}"], "as does app.t0"),
        (["file: {content: x}", "line: {line: y}"], "whose whole content app.t0 writes"),
    ],
)
def test_check_refuses(box, tasks, fault):
    assert fault in edits(box, *tasks).faults()[0]


def test_back_references_are_filled_from_the_line_that_was_replaced(box):
    task = r"line: {regexp: '^(o=.*)', line: '\1 b', backrefs: true}"
    edits(box.write("x\n", "f"), task).converge()
    assert box.read("f") == "x\n"
    assert box.write("o=a\n", "f").plan()["steps"][0]["diff"].splitlines()[1:] == ["-o=a", "+o=a b"]
    box.converge()
    edits(box, task.replace(" b'", " c'")).converge()
    assert box.read("f") == "o=a c\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("line: {regexp: ^Port, line: Port = 1}", "line: {regexp: '^Port ', line: Port = 2}"),
        ("line: {regexp: ^Port, line: Port = 1}", "ini: {option: Port, value: 2}"),
        ("line: {regexp: ^Port, line: Port = 1}", "block: {content: Port = 2}"),
        ("line: {regexp: ^Port, state: absent}", "line: {line: Port = 2}"),
        ("block: {content: x}", "line: {line: y, insertafter: ^x}"),
    ],
)
def test_an_edit_that_would_undo_another_is_blocked_and_the_original_returns(box, first, second):
    result = edits(box.write("Port = 22\n", "f"), first, second).apply()
    assert [step["task"] for step in result["steps"] if step["state"] == "changed"] == ["keeper", "t0"]
    assert "it would undo app.t0" in result["steps"][-1]["reason"]
    assert [(task, state) for task, _, state in states(box.plan())] == [("t1", "blocked")]
    box.destroy()
    assert box.read("f") == "Port = 22\n"


def test_an_edit_of_another_kind_takes_over_from_one_that_goes(box):
    edits(box.write("Port = 22\n", "f"), "line: {regexp: ^Port, line: Port = 1}").converge()
    edits(box, "ini: {option: Port, value: 2}").apply()
    assert box.read("f") == "Port = 2\n"
    box.destroy()
    assert box.read("f") == "Port = 22\n"
