"""One job for three tools: on each host, as many templated files as guarded commands."""

import json
from pathlib import Path

_LINES = "".join(f"option_{number} = {{{{ PREFIXvalue }}}}-{number}\n" for number in range(19))
_TEMPLATE = "host = {{ NAME }}\nport = {{ PREFIXlisten }}\n" + _LINES
_VALUES = {"value": "on", "listen": 8080}


def _template(path: Path, name: str, prefix: str) -> None:
    path.write_text(_TEMPLATE.replace("NAME", name).replace("PREFIX", prefix))


def moorage(folder: Path, hosts: dict[str, str], tasks: int, out: Path, config: Path) -> None:
    _template(folder / "app.j2", "host.name", "app.")
    steps = []
    for number in range(tasks // 2):
        file, flag = (f"{out}/{{{{ host.name }}}}/{kind}{number}" for kind in ("conf", "flag"))
        steps.append({"name": f"conf{number}", "file": {"path": file, "template": "app.j2", "mode": "0644"}})
        steps.append({"name": f"flag{number}", "command": {"run": ["touch", flag], "creates": flag}})
    settings = {name: {"default": value} for name, value in _VALUES.items()}
    site = {
        "hosts": {name: {"address": address, "ssh": {"config": str(config)}} for name, address in hosts.items()},
        "components": {"app": {"placement": {"host_pattern": "*"}, "settings": settings, "tasks": steps}},
    }
    (folder / "site.yaml").write_text(json.dumps(site, indent=1))


FORMS = {
    "source": "`source`",
    "content": "`content`",
    "template": "`template`, the same on all",
    "own": "`template`, another on each",
}


def large_text(form: str, size: int, number: int, host: str) -> str:
    first = f"{host}\n" if form == "own" else ""
    return first + f"{number:<99}\n" * (size // 100)


def large_files(form: str, size: int, folder: Path, hosts: dict[str, str], tasks: int, out: Path, config: Path) -> None:
    """A site that sends files of one size to every host."""
    folder.joinpath("site.yaml").write_text(
        json.dumps({"hosts": {name: {"address": at, "ssh": {"config": str(config)}} for name, at in hosts.items()}})
    )
    for number in range(tasks):
        text = large_text(form, size, number, "{{ host.name }}")
        file = {"path": f"{out}/{{{{ host.name }}}}/f{number}"}
        if form == "content":
            file["content"] = text
        else:
            (folder / f"f{number}").write_text(text)
            file["source" if form == "source" else "template"] = f"f{number}"
        component = {"placement": {"host_pattern": "*"}, "tasks": [{"name": "t", "file": file}]}
        (folder / f"c{number}.yaml").write_text(json.dumps({"components": {f"c{number}": component}}))


def pyinfra(folder: Path, hosts: dict[str, str], tasks: int, out: Path, config: Path) -> None:
    _template(folder / "app.j2", "host.name", "")
    inventory = [(name, {"ssh_hostname": address, "ssh_config_file": str(config)}) for name, address in hosts.items()]
    (folder / "inventory.py").write_text(f"hosts = {inventory!r}\n")
    (folder / "deploy.py").write_text(f"""\
from pyinfra import host
from pyinfra.operations import files, server

for number in range({tasks // 2}):
    files.template(src="app.j2", dest=f"{out}/{{host.name}}/conf{{number}}", mode="644", **{_VALUES!r})
    flag = f"{out}/{{host.name}}/flag{{number}}"
    server.shell(commands=[f"test -e {{flag}} || touch {{flag}}"])
""")


def ansible(folder: Path, hosts: dict[str, str], tasks: int, out: Path, config: Path) -> None:
    _template(folder / "app.j2", "inventory_hostname", "")
    steps = []
    for number in range(tasks // 2):
        file, flag = (f"{out}/{{{{ inventory_hostname }}}}/{kind}{number}" for kind in ("conf", "flag"))
        steps.append({"template": {"src": "app.j2", "dest": file, "mode": "0644"}})
        steps.append({"command": {"argv": ["touch", flag], "creates": flag}})
    variables = _VALUES | {"ansible_python_interpreter": "/usr/bin/python3"}
    play = {"hosts": "all", "gather_facts": False, "vars": variables, "tasks": steps}
    (folder / "play.yml").write_text(json.dumps([play]))
    (folder / "hosts").write_text("".join(f"{name} ansible_host={address}\n" for name, address in hosts.items()))
    sharing = f"-F {config} -o ControlMaster=auto -o ControlPersist=2s"
    general = f"[defaults]\nforks=10\nremote_tmp={folder}/tmp\n"
    ssh = f"[ssh_connection]\npipelining=true\nssh_args={sharing}\ncontrol_path_dir={folder}\n"
    (folder / "ansible.cfg").write_text(general + ssh)
