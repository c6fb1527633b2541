"""The example that ends each command's help, unless its own text has one. A group shows that of one of its commands."""

import click

_ARGUMENTS = {
    "check": "--no-secrets",
    "render": "--host web1",
    "commit": '-m "More workers" --hold',
    "get": "app.port --host web1",
    "unset": "app.workers --label eu",
    "rotate": "db.password",
    "explain": "app.workers --host web1",
    "history": "-n 10",
    "diff": "7 9",
    "revert": "7 --dry-run",
    "watch": "app --since 7 --timeout 60",
    "plan": "--label eu --exit-code",
    "apply": "--yes --allow-destroy pool/scratch",
    "destroy": "--yes",
    "cloud config": "--cloud mycloud",
    "cloud sweep": "--cloud mycloud --dry-run",
    "orch adopt": "node1 node2=192.0.2.12",
    **{f"orch daemon {verb}": "osd.3" for verb in ("reconfig", "redeploy", "restart", "rm", "start", "stop")},
    **{f"orch {verb}": "mds.home" for verb in ("reconfig", "redeploy", "reset", "restart", "rm", "start", "stop")},
    **{f"orch {verb}": "osd.all" for verb in ("set-managed", "set-unmanaged")},
    **{f"orch host {verb}": "node4" for verb in ("drain", "maintenance enter", "maintenance exit", "ok-to-stop", "rm")},
    "orch device ls": "node1 --refresh",
    "orch device release": "node1 /dev/sdb",
    "orch device zap": "node1 /dev/sdb --force",
    "orch host add": "node4 192.0.2.14 --labels ceph",
    "orch host label add": "node4 mon",
    "orch host label rm": "node4 mon",
    "orch host set-addr": "node4 192.0.2.24",
    "orch ls": "osd --export",
    "orch osd rm start": "3 --replace",
    "orch osd rm stop": "3",
    "orch ps": "node1",
    "orch upgrade check": "18.2.7",
    "orch upgrade start": "18.2.7",
    "store backup": "site.backup",
    "store copy": "postgresql://db/moorage",
    "store prune": "--keep 100",
    "store restore": "site.backup",
    "serve": "--listen 127.0.0.1:8750",
    "token create": "--role reader --name dashboard",
    "token revoke": "3f9a1c2e",
}
_TYPICAL = {
    "orch": "ls",
    "orch daemon": "restart",
    "orch device": "ls",
    "orch host": "ls",
}


def epilog(words: str) -> str:
    return f"\b\nExample:\n  moorage {words}".rstrip()


def add_examples(command: click.Command, path: str) -> None:
    if not command.epilog and "Example" not in (command.help or ""):
        command.epilog = epilog(_words(command, path))
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        add_examples(inner, f"{path} {name}")


def _words(command: click.Command, path: str) -> str:
    if not isinstance(command, click.Group):
        return f"{path} {_ARGUMENTS.get(path, '')}"
    name = _TYPICAL.get(path) or next(iter(command.commands))
    return _words(command.commands[name], f"{path} {name}")
