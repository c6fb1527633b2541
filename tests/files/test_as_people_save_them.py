"""Each kind of file, saved in each way, gives the clean file's result, or a message with the line and the cause."""

import codecs
import re
import shutil

import pytest

from moorage import InputError
from moorage.cloud.settings import config
from tests.files.readers import READERS, SAMPLES

YAML = [name for name in READERS if name.endswith(".yaml")]
NUMBER = r"(?m)(?<=: )([0-9]+(?:\.[0-9]+)?)(?=,|$)(?<!default: 7)"
SAVED = {
    **{name: lambda text, name=name: text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")},
    "utf-16-be with its mark": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CRLF in UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n  \n{text}\n\n".encode(),
    "quoted numbers": lambda text: re.sub(NUMBER, r'"\1"', text).encode(),
    "quoted booleans": lambda text: re.sub(r": (true|false)\b", r': "\1"', text).encode(),
}
TYPED = {
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}...\n---\n",
    "a directive": lambda text: f"%YAML 1.1\n---\n{text}",
    "two files joined, each with its mark": lambda text: f"\ufeff# one\n---\n\ufeff{text}",
    "yes and No": lambda text: text.replace(": true", ": yes").replace(": false", ": No"),
    "comments": lambda text: re.sub(r"(?m)^(.*: [^|\n]+)$", r"\1  # é “note”\xa0".replace(r"\xa0", "\xa0"), text),
    "a merge key": lambda text: re.sub(r"(?m)^( +)(\w+: [^|\n]+)$", r"\1<<: {\2}", text, count=1),
    "an anchor": lambda text: re.sub(r"(?m)^( +)(\w+): ([^|\n]+)$", r"\1<<: {\2: &a \3}\n\1\2: *a", text, count=1),
    "all indented": lambda text: re.sub(r"(?m)^(?=.)", "  ", text),
}
AMBIGUOUS = {
    "tabs": (r"^ +", "\t", "tabs"),
    "no-break spaces before a key": (r"^ +", "\xa0\xa0", "no-break spaces"),
    "a no-break space after a key": (r": ", ":\xa0", "no-break spaces"),
    "curly quotes": (r": (.*)", r": “\1”", "curly quotes"),
    "single curly quotes": (r": (.*)", ": \u2018\\1\u2019", "curly quotes"),
    "a key twice": (r"(.*)", r"\1\n\1", "twice"),
    "a code fence": (r"^", "```\n", "code fence"),
}


@pytest.fixture
def read(tmp_path):
    """In a folder whose name is as awkward as a user's."""

    def read(name, data):
        shutil.rmtree(folder := tmp_path / "Zoë's files [copy 2] 100%", ignore_errors=True)
        folder.mkdir()
        (folder / name).write_bytes(data)
        return READERS[name](folder / name)

    return read


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def misread(read, name):
    text = sample(name)
    forms = {how: save(text) for how, save in SAVED.items()}
    forms |= {how: type_(text).encode() for how, type_ in TYPED.items() if name in YAML}
    assert text.encode() not in forms.values()
    clean = read(name, text.encode())
    return [how for how, data in forms.items() if read(name, data) != clean]


@pytest.mark.parametrize("name", READERS)
def test_the_result_is_the_clean_file_s(read, name):
    assert misread(read, name) == []


def test_a_file_that_is_used_gives_the_clean_file_s_result(box):
    text = "settings:\n  port: {type: integer, default: 80}\n  tls:\n    type: boolean\n    default: true\n"
    box.write("components: {a: {use: part.yaml}}")
    for data in [*(save(text) for save in SAVED.values()), *(type_(text).encode() for type_ in TYPED.values())]:
        (box.path / "part.yaml").write_bytes(data)
        assert box.render()["site"] == {"a": {"port": 80, "tls": True}}


def test_a_planted_misreading_is_found(read, monkeypatch):
    monkeypatch.setattr("moorage.base.fields.as_boolean", lambda text: text in ("1", "true"))
    assert misread(read, "spec.yaml") == ["yes and No"]


@pytest.mark.parametrize("name", YAML)
@pytest.mark.parametrize("how", AMBIGUOUS)
def test_what_is_ambiguous_on_any_line_is_refused_there(read, name, how):
    pattern, replacement, cause = AMBIGUOUS[how]
    lines = sample(name).split("\n")
    for index, line in enumerate(lines):
        if re.match(r" +\w+: [^|]", line):
            changed = [*lines[:index], re.sub(pattern, replacement, line, count=1), *lines[index + 1 :]]
            with pytest.raises(InputError, match=rf"{name}:({index + 1}|{index + 2}): .*{cause}"):
                read(name, "\n".join(changed).encode())


@pytest.mark.parametrize("name", YAML)
def test_another_encoding_is_refused_at_its_first_accent(read, name):
    with pytest.raises(InputError, match=f"{name}:2: .*save the file as UTF-8"):
        read(name, f"\n# café\n{sample(name)}".encode("cp1252"))


def test_curly_quotes_and_no_break_spaces_that_are_meant_are_kept(box):
    values = {"'“a”'": "“a”", "“a” b": "“a” b", "5\xa0kg": "5\xa0kg", "|\n    \xa0“a”": "\xa0“a”\n"}
    for typed, value in values.items():
        (box.path / "site.yaml").write_text(
            f"components:\n a:\n  settings:\n   x:\n    default: {typed}\n".replace("\n    \xa0", "\n     \xa0")
        )
        assert box.render()["site"]["a"]["x"] == value


@pytest.mark.parametrize("emptied", ["model: Exos X16", 'size: "1TB:"', "limit: 4", "hosts:\n    - h1\n    - h2"])
def test_an_emptied_filter_does_not_take_more_disks(read, emptied):
    text, key = sample("spec.yaml"), emptied.partition(":")[0]
    line = text[: text.index(emptied)].count("\n") + 1
    with pytest.raises(InputError, match=f"spec.yaml:{line}: '{key}' in .* is empty"):
        read("spec.yaml", text.replace(emptied, f"{key}:").encode())


def test_an_emptied_section_is_pointed_out(box):
    box.write("hosts:\n#  web1: {}\nvalues: []\ncomponents:\n  a:\n    tasks:\n    settings: {x: {default: 1}}\n")
    assert [warning.partition("; ")[0] for warning in box.check()][:2] == [
        "site.yaml:1: 'hosts' in a site file has nothing after it",
        "site.yaml:6: 'tasks' in component a has nothing after it",
    ]


OPENRC = {
    "OS_AUTH_URL": "https://keystone.example/v3",
    "OS_USERNAME": "zoë",
    "OS_PASSWORD": "'p w' ",
    "OS_VERIFY": "no",
}
OPENRC |= {"OS_PROJECT_NAME": "0123", "OS_REGION_NAME": "One", "OS_PROJECT_ID": "", "OS_API_TIMEOUT": "30"}


def settings(variables, home):
    found = config.load(None, None, {}, variables | {"HOME": str(home)})
    return found.text("password"), [(key, str(value)) for key, value, _ in found.settings()]


def test_an_openrc_file_with_windows_line_ends(tmp_path):
    found = settings({name: f"{value}\r" for name, value in OPENRC.items()}, tmp_path)
    assert (found, found[0]) == (settings(OPENRC, tmp_path), "'p w' ")


@pytest.mark.parametrize("quoted", ['"{}"', "'{}'", "“{}”"])
def test_an_openrc_value_that_kept_its_quotes(tmp_path, quoted):
    with pytest.raises(InputError, match=r"^OS_USERNAME: the quotes are a part of this value"):
        settings(OPENRC | {"OS_USERNAME": quoted.format("zoë")}, tmp_path)


@pytest.mark.parametrize(
    "pasted",
    [
        "[ceph: root@h1 /]# ceph orch ls --export",
        "[root@h1 ~]# ceph orch ls --export",
        "root@h1:~# ceph orch ls --export",
        "$ sudo cephadm shell",
        "Inferring fsid 4b1e5e2a\nUsing recent ceph image ceph@sha256:abc",
    ],
)
def test_a_line_from_the_terminal_is_named(box, pasted):
    for text, line in ((f"{pasted}\nservice_type: mon\n", 1), (f"service_type: mon\n{pasted}\n", 2)):
        with pytest.raises(InputError, match=rf"yaml:{line}: this line is a .*; remove it"):
            box.write(text).render()
