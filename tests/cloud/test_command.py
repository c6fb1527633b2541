import json
import sys

import click
import pytest

from lab.cloudlab.fakes import server
from moorage.cli.cloud import cloud_command
from moorage.cli.main import main


@pytest.fixture
def moorage(fake, monkeypatch, capfd):
    for name, value in fake.auth.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["moorage", "cloud", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capfd.readouterr()

    return run


def test_every_verb_has_help(moorage):
    context = click.Context(cloud_command)
    groups = [cloud_command.get_command(context, name) for name in cloud_command.list_commands(context)]
    verbs = [
        (group.name, verb)
        for group in groups
        if isinstance(group, click.Group)
        for verb in group.list_commands(context)
    ]
    assert len(verbs) > 200
    for words in verbs:
        status, out, _ = moorage(*words, "--help")
        assert status == 0 and "--json" in out


def test_a_table_and_json(fake, moorage):
    fake.lists["servers"] = [server(1, name="evil\x1b[2J\nname"), server(2, status="SHUTOFF")]
    _, table, _ = moorage("servers", "list")
    assert table.splitlines()[0].split() == ["ID", "NAME", "STATUS", "ADDRESS", "FLAVOR", "RAM"]
    assert len(table.splitlines()) == 3 and "\x1b" not in table
    (listed,) = json.loads(moorage("servers", "list", "--status", "SHUTOFF", "--json")[1])
    assert (listed["name"], listed["addresses"][0]["ip"]) == ("s2", "10.0.0.3")
    assert moorage("servers", "get", "s2", "--columns", "ram")[1] == "ram  64\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("sever list", 2, "did you mean 'servers'"),
        ("servers lst", 2, "did you mean 'list'"),
        ("servers list --columns adress", 2, "did you mean 'address'"),
        ("servers list --cloud other", 2, "there is no cloud 'other'"),
        ("--cloud other servers list", 2, "there is no cloud 'other'"),
        ("servers create x --metadata a", 2, "--metadata takes KEY=VALUE"),
        ("servers create x --user-data @absent", 2, "cannot read absent"),
        ("servers get x", 2, "has no server 'x'"),
        ("volumes list", 1, "does not offer"),
    ],
)
def test_a_mistake(moorage, words, status, message):
    code, out, err = moorage(*words.split())
    assert (code, out) == (status, "") and message in err
