"""The examples that end each command's help. Tests run them."""

import click

_ON_A_SERVICE = ("reconfig", "redeploy", "reset", "restart", "rm", "rotate-key", "start", "stop")
_ON_A_DAEMON = ("reconfig", "redeploy", "restart", "rotate-key", "start", "stop")
_ON_A_HOST = ("drain", "maintenance enter", "maintenance exit", "ok-to-stop", "rm")

_ARGUMENTS: dict[str, list[str]] = {
    "import ansible": ["-i inventory --vault-password-file ~/.vault"],
    "import cloud": ["--cloud mycloud --component shop"],
    "import hiera": ["hiera.yaml --facts facts"],
    "check": ["--no-secrets"],
    "render": ["--host web1"],
    "commit": ['-m "More workers" --hold'],
    "get": ["app.port --host web1"],
    "set": ["app.workers=16 --label eu", "db.password --stdin < password.txt"],
    "unset": ["app.workers --label eu"],
    "rotate": ["db.password"],
    "overrule": ["billing.db_port"],
    "explain": ["app.workers --host web1"],
    "history": ["-n 10"],
    "diff": ["7 9"],
    "revert": ["7 --dry-run"],
    "watch": ["app --since 7 --timeout 60"],
    "export": ["> release-1.1.yaml", "app.hiera --to data/nodes --for hiera"],
    "inventory": ["--host web1 --reveal --to web1.json"],
    "plan": ["--label eu --exit-code"],
    "apply": ["--host web1 --yes", "--allow-destroy pool/scratch"],
    "destroy": ["--yes"],
    "reboot": ["--label web --dry-run", "--upgrade --if-needed", "--status"],
    "recover": ["--yes"],
    "ssh": ["storage-1 sudo ceph status"],
    "cloud config": ["--cloud mycloud"],
    "cloud sweep": ["--cloud mycloud --dry-run"],
    "orch adopt": ["node1 node2=192.0.2.12"],
    "orch apply": ["-i specs.yaml --dry-run", "mon 3", "rgw site --placement label:rgw --port 8080"],
    "orch daemon add": ["osd node1:data_devices=/dev/sdb,/dev/sdc,db_devices=/dev/nvme0n1"],
    "orch device ls": ["node1 --refresh"],
    "orch device release": ["node1 /dev/sdb"],
    "orch device zap": ["node1 /dev/sdb --force"],
    "orch host add": ["node4 192.0.2.14 --labels ceph"],
    "orch host label add": ["node4 mon"],
    "orch host label rm": ["node4 mon"],
    "orch host set-addr": ["node4 192.0.2.24"],
    "orch ls": ["osd --export"],
    "orch osd rm stop": ["3"],
    "orch preview": ["osds.yaml --inventory node1=node1.json node2=node2.json"],
    "orch ps": ["node1"],
    "orch set-managed": ["osd.all"],
    "orch set-unmanaged": ["osd.all"],
    "orch upgrade check": ["18.2.7"],
    "orch upgrade start": ["18.2.7"],
    **{f"orch {verb}": ["mds.home"] for verb in _ON_A_SERVICE},
    **{f"orch daemon {verb}": ["osd.3"] for verb in _ON_A_DAEMON},
    **{f"orch host {verb}": ["node4"] for verb in _ON_A_HOST},
    "store backup": ["site.backup"],
    "store copy": ["postgresql://db/moorage"],
    "store prune": ["--keep 100"],
    "store restore": ["site.backup"],
    "serve": ["--listen 127.0.0.1:8750"],
    "token create": ["--role reader --name dashboard"],
    "token revoke": ["3f9a1c2e7b04"],
    "schema": ["> .moorage-schema.json"],
}
"""What follows the command's name. One that is not here needs nothing."""
_WHOLE_LINES = {
    "init": "moorage -C hello init --example hello",
    "orch osd rm start": "moorage orch osd rm 3 --replace",
    "doctor": "moorage -C prod doctor",
    "completion": 'eval "$(moorage completion bash)"',
    "integration": 'ansible-galaxy collection install "$(moorage integration ansible)"',
}
_TYPICAL = {"orch": "ls", "orch daemon": "restart", "orch device": "ls", "orch host": "ls", "store": "backup"}
"""The command whose examples a group shows, if not its first."""


def epilog(words: str) -> str:
    return _listed([f"moorage {words}"])


def add_examples(command: click.Command, path: str) -> None:
    """Add an example to the help of a command and of those under it, unless they have their own."""
    if not (command.epilog or command.hidden or "Example" in (command.help or "")):
        command.epilog = _listed(_lines(command, path))
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        add_examples(inner, f"{path} {name}")


def _listed(lines: list[str]) -> str:
    return "\n  ".join(["\b\nExamples:" if len(lines) > 1 else "\b\nExample:", *map(str.rstrip, lines)])


def _lines(command: click.Command, path: str) -> list[str]:
    if isinstance(command, click.Group):
        name = _TYPICAL.get(path) or next(iter(command.commands))
        return _lines(command.commands[name], f"{path} {name}")
    if path in _WHOLE_LINES:
        return [_WHOLE_LINES[path]]
    return [f"moorage {path} {arguments}" for arguments in _ARGUMENTS.get(path, [""])]
