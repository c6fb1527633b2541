"""The `nftables` task: one rule in a table that only the site writes.

Each item's mark has its rule. The whole table is made from those marks and replaced in one transaction, so the order of
its rules never depends on the order in which they came.
"""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from typing import Any, Dict

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import COUNT, Key, TaskDriver, matching, one_of
from moorage.tasks.remote.systemd import UNITS, Packaged, reload_systemd, unit_name
from moorage.tasks.remote.task_item import PREFIX, Finding, TaskItem

_LOADED = "nftables"
"""The mark with the digest of the script that was last loaded, and of how nft then listed the table."""
_DROPINS = f"{UNITS}/nftables.service.d"
_CHAINS = {
    "input": "filter hook input priority 0",
    "forward": "filter hook forward priority 0",
    "output": "filter hook output priority 0",
    "prerouting": "nat hook prerouting priority -100",
    "postrouting": "nat hook postrouting priority 100",
}
_ALWAYS = (
    "ct state established,related accept",
    "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert, nd-router-solicit, nd-router-advert } accept",
)
_FIRST_RULES = {"input": (*_ALWAYS, "iif lo accept"), "forward": _ALWAYS[:1], "output": (*_ALWAYS, "oif lo accept")}

Rule = Dict[str, Any]


def _table(context: Context) -> str:
    name = f"{context.site}/{context.host}"
    return f"inet moorage_{re.sub(r'[^A-Za-z0-9]', '_', name)[:60]}_{_digest(name)[:6]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _words(rule: str) -> list[str]:
    return re.sub(r'(\bcomment |\bprefix )?"[^"]*"', " ", rule).split()


def _refuses(rule: Rule) -> bool:
    return not {"drop", "reject"}.isdisjoint(_words(rule["rule"]))


def _rules(context: Context, changed: dict[str, Rule]) -> list[Rule]:
    """In the order of the table. `changed` has some marks' rules as they are to be."""
    marks = {key: mark for key, mark in context.marks.entries.items() if key.startswith(f"{PREFIX}nftables ")}
    rules = {**{key: mark["wanted"] for key, mark in marks.items()}, **changed}
    return sorted(filter(None, rules.values()), key=lambda rule: (rule["order"], _refuses(rule), rule["rule"]))


def _script(context: Context, rules: list[Rule]) -> str:
    table = _table(context)
    lines = [f"add table {table}", f"delete table {table}", *([f"add table {table}"] if rules else [])]
    for chain, hook in _CHAINS.items():
        if texts := [rule["rule"] for rule in rules if rule["chain"] == chain]:
            lines.append(f"add chain {table} {chain} {{ type {hook}; policy accept; }}")
            lines += [f"add rule {table} {chain} {text}" for text in (*_FIRST_RULES.get(chain, ()), *texts)]
    return "\n".join(lines) + "\n"


def _nft() -> str:
    if program := which("nft"):
        return program
    raise Failure("nft is not installed; add a package task for nftables before this one")


def _state(context: Context, script: str) -> list[str]:
    listing = run([_nft(), "--stateless", "--terse", "list", "table", *_table(context).split()], check=False).stdout
    return [_digest(script), _digest(listing)]


def _script_path(context: Context) -> str:
    return os.path.join(context.folder, "rules.nft")


def _unit(task_item: TaskItem) -> Packaged:
    return Packaged(task_item, unit_name(task_item.context.site, task_item.context.host, "nftables"))


def _unit_files(task_item: TaskItem) -> dict[str, bytes]:
    """A unit that loads the table at boot, and a drop-in that does so whenever nftables.service has flushed it."""
    name = _unit(task_item).unit
    path = _script_path(task_item.context).replace("%", "%%")
    load = f'{which("nft")} --file "{path}"'
    unit = [
        "[Unit]",
        "Description=Moorage: nftables rules",
        "DefaultDependencies=no",
        f'RequiresMountsFor="{path}"',
        "Wants=network-pre.target",
        "Before=network-pre.target",
        "After=nftables.service",
        "[Service]",
        "Type=oneshot",
        f"ExecStart={load}",
        "[Install]",
        "WantedBy=multi-user.target",
    ]
    dropin = ["[Service]", *(f"{setting}=-{load}" for setting in ("ExecStartPost", "ExecReload", "ExecStopPost"))]
    files = {f"{UNITS}/{name}": unit, f"{_DROPINS}/{name}.conf": dropin}
    return {file: "".join(f"{line}\n" for line in lines).encode() for file, lines in files.items()}


def _outdated(files: dict[str, bytes]) -> dict[str, bytes]:
    return {path: content for path, content in files.items() if read_file(path) != content}


def _wanted(task_item: TaskItem) -> Rule:
    return {key: task_item.args[key] for key in ("rule", "chain", "order")}


def _look(task_item: TaskItem) -> Finding | None:
    context, mark, unit = task_item.context, task_item.mark, _unit(task_item)
    if not mark.get("wanted"):
        return Finding("add")
    if mark["wanted"] != _wanted(task_item):
        return Finding("update", f"it was {mark['label']}")
    script = _script(context, _rules(context, {}))
    if context.marks.get(_LOADED) != _state(context, script):
        return Finding("update", "its table is missing, or was changed on the host")
    if _outdated({_script_path(context): script.encode(), **_unit_files(task_item)}) or unit.misenabled():
        return Finding("update", "for the next boot")
    return None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    context = task_item.context
    rules = _rules(context, {task_item.key: _wanted(task_item)})
    _refuse_lockout(rules)
    checked = run([_nft(), "--check", "--file", "-"], stdin=_script(context, rules), check=False)
    if checked.status:
        raise Failure("nft refuses the rule, and nothing was changed", checked.output)
    task_item.note(wanted=_wanted(task_item))
    task_item.changing()
    _load(task_item)
    return True


def _load(task_item: TaskItem) -> None:
    context, unit = task_item.context, _unit(task_item)
    script = _script(context, _rules(context, {}))
    replace_file(_script_path(context), script.encode(), 0o600)
    run([_nft(), "--file", _script_path(context)])
    if outdated := _outdated(_unit_files(task_item)):
        make_folder(_DROPINS)
        for path, content in outdated.items():
            replace_file(path, content)
        reload_systemd()
    unit.enable()
    context.marks.set(_LOADED, _state(context, script))


def _refuse_lockout(rules: list[Rule]) -> None:
    """A rule that refuses all input needs one before it that names the port by which we came."""
    if not (port := _ssh_port()):
        return
    for rule in (rule for rule in rules if rule["chain"] == "input"):
        words = [word for word in _words(rule["rule"]) if word not in ("counter", "log")]
        if "accept" in words and {port, "ssh" if port == "22" else port} & set(
            re.findall(r"[\w.:/]+", " ".join(words))
        ):
            return
        if words[:1] in (["drop"], ["reject"]):
            cure = f"put a task before it with a rule such as `tcp dport {port} accept`"
            raise Failure(f"a rule that refuses all input would lock SSH out; {cure}")


def _ssh_port() -> str:
    """sudo drops the variable, so it is looked for in the processes above this one."""
    pid = b"self"
    while status := read_file(f"/proc/{pid.decode()}/stat"):
        if found := re.search(
            rb"(?:^|\0)SSH_CONNECTION=[^\0]* (\d+)\0", read_file(f"/proc/{pid.decode()}/environ") or b""
        ):
            return found[1].decode()
        pid = status.rpartition(b")")[2].split()[1]
    return ""


def _remove(task_item: TaskItem) -> bool:
    context, unit = task_item.context, _unit(task_item)
    task_item.note(wanted=None)
    task_item.changing()
    if _rules(context, {}):
        _load(task_item)
        return True
    unit.remove()
    for path in _unit_files(task_item):
        discard(path)
    with suppress(OSError):
        os.rmdir(_DROPINS)
    reload_systemd()
    if which("nft"):
        run([_nft(), "--file", "-"], stdin=_script(context, []))
    discard(_script_path(context))
    context.marks.set(_LOADED, None)
    return True


NFTABLES = TaskDriver(
    keys={
        "rule": Key(
            matching(r'([^\r\n;#"\\]|"[^\r\n"\\]*")+', "one rule, without ; or #", "tcp dport 443 accept"),
            "The rule, as nft takes it",
            required=True,
        ),
        "chain": Key(one_of(*_CHAINS), "The hook at which it applies", default="input"),
        "order": Key(COUNT, "Rules with a lower number come first", default=50),
    },
    label=lambda args: f"{args.get('chain', 'input')}: {args['rule']}",
    verb="add",
    look=_look,
    act=_act,
    remove=_remove,
    timeout=lambda args: 360.0,
    removal_needs_grant=True,
)
