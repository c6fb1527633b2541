"""What commands really print with `--json`, held to the results that the snapshot of the surface records."""

import json
import sys
from contextlib import suppress

import jsonschema_rs
import msgspec

from moorage import InputError
from moorage.cli.group import moorage
from tests.compatibility.printed import shapes_of
from tests.compatibility.surface import printing_commands
from tests.lab.console.sites import simulate
from tests.server.support import TRANSLATOR, Served
from tests.server.test_openapi import GROUP, closed

DISK = {"path": "/dev/sdb", "available": True, "sys_api": {"size": 10**12, "rotational": "0"}}


def test_every_command_says_what_it_prints():
    unknown = [name for name, options in printing_commands().items() if not shapes_of(name, options)]
    assert unknown == [], "name the result that each prints in tests/compatibility/printed.py"


def fits(shape, value):
    (schema,), named = msgspec.json.schema_components([shape])
    whole = schema | {"$defs": {name: closed(each) for name, each in named.items()}}
    return jsonschema_rs.Draft202012Validator(whole).is_valid(value)


def test_commands_print_those_results(box, tmp_path, capsys, monkeypatch):
    options_of = printing_commands()

    def run(command, *words, at=("-C", box.path)):
        capsys.readouterr()
        # `check` prints the faults before it fails.
        with suppress(InputError):
            moorage([*map(str, at), *command.split(), *map(str, words), "--json"], standalone_mode=False)
        printed = json.loads(capsys.readouterr().out)
        assert any(fits(shape, printed) for shape in shapes_of(command, options_of[command])), (command, printed)
        return printed

    new = ("-C", tmp_path / "new")
    run("init", "--example", "hello", at=new)
    assert run("doctor", at=new)["checks"]
    run("commit", at=new)
    run("store backup", tmp_path / "backup", at=new)
    run("store copy", tmp_path / "copy.db", at=new)
    run("store restore", tmp_path / "backup", at=(*new, "--store", tmp_path / "restored.db"))
    run("completion", "bash")
    run("integration", "ansible")
    (tmp_path / "new" / "wrong.yaml").write_text("hostz: {}")
    assert run("check", at=new)["faults"]

    (tmp_path / "spec.yaml").write_text(json.dumps(GROUP | {"placement": {"hosts": ["h1"]}}))
    (tmp_path / "disks.json").write_text(json.dumps([DISK]))
    assert run("orch preview", tmp_path / "spec.yaml", "--inventory", f"h1={tmp_path / 'disks.json'}")["osds"]

    world = simulate(box, hosts=5, storage=4, osds_per_host=1)
    box.write(TRANSLATOR, "vars.py")
    box.edit("  front:", "    translators: {vars: 'vars.py:Vars'}\n  front:", "shop.yaml")
    with Served(box, "--no-reconcile", program=[sys.executable, "-m", "tests.lab.console.simulation", world]) as served:
        monkeypatch.setenv("MOORAGE_TOKEN", served.token("admin"))
        remote = ("-C", box.path, "--server", served.url)
        for command in ("commit", "inventory", "orch status", "orch ls", "orch ps", "orch host ls", "orch device ls"):
            assert run(command, at=remote)
        run("get", "db.port", "--versioned", at=remote)
        run("export", "app.vars", "--to", tmp_path / "exported", "--reveal", at=remote)
        run("inventory", "--to", tmp_path / "inventory.json", at=remote)
        run("orch host label add", "h1", "new", "--dry-run", at=remote)
        run("orch host label add", "h1", "new", "--no-wait", at=remote)

    assert not fits(shapes_of("init", ())[0], {"files": [], "undeclared": 1})
