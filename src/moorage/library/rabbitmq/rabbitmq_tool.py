#!/usr/bin/python3 -I
"""Brings RabbitMQ's `accounts`, or its cluster's nodes (`departed`, `join`), to what standard input declares, as JSON.

`plan` prints the changes, and `apply` makes them. The line of one that takes something away starts with "-".
`check PATH` reads a file of options.
"""

import base64
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

_OURS = "moorage"
"""The tag of the users that have been declared. No other user is ever deleted, but for the default one."""
_RIGHTS = ("configure", "write", "read")
_LEVELS = {"read": ("read",), "write": ("write", "read"), "all": _RIGHTS}
_DATA = Path("/var/lib/rabbitmq/mnesia")
_PATIENCE = 30
_PROGRAM = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
_CHECK = """
    [Plugins, Path] = init:get_plain_arguments(),
    Schema = cuttlefish_schema:files(filelib:wildcard(Plugins ++ "/*/priv/schema/*.schema")),
    Result = case cuttlefish_conf:files([Path]) of
        {errorlist, _} = Unread -> {error, reading, Unread};
        Read -> cuttlefish_generator:map(Schema, Read)
    end,
    case Result of
        {error, _, {errorlist, Errors}} ->
            [io:format(standard_error, "~ts~n", [cuttlefish_error:xlate(Error)]) || Error <- Errors],
            halt(1);
        _ ->
            halt(0)
    end.
"""

Json = dict[str, Any]


class Change(NamedTuple):
    line: str
    definitions: tuple[str, Json] | None = None
    """What to import: the name of a list of definitions, and an entry for it."""
    act: Callable[[], object] | None = None


def rabbitmq(tool: str, *words: str) -> str:
    command = [f"/usr/sbin/{tool}", "--quiet", *words]
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, env=environment, capture_output=True, encoding="utf-8")
    if ran.returncode:
        said = (ran.stderr.strip() or ran.stdout.strip()).splitlines()[:8]
        sys.exit(f"{tool} {' '.join(words)} failed: " + "\n".join(said))
    return ran.stdout


ctl = partial(rabbitmq, "rabbitmqctl")


def _decoded(printed: str) -> Any:
    """Erlang may print warnings before and after the JSON."""
    start = next(line for line in printed.splitlines() if line.startswith(("{", "[")))
    return json.JSONDecoder().raw_decode(printed, printed.index(start))[0]


def password_hash(password: str, salt: bytes) -> str:
    """What RabbitMQ stores for a password. The server never sees the password itself."""
    return base64.b64encode(salt + hashlib.sha256(salt + password.encode()).digest()).decode()


def has_password(user: Json, password: str) -> bool:
    stored = user.get("password_hash") or ""
    return stored == password_hash(password, base64.b64decode(stored)[:4])


def user_changes(name: str, password: str, tags: set[str], found: Json | None) -> Iterator[Change]:
    is_current = found is not None and has_password(found, password)
    user = {
        "name": name,
        "password_hash": password_hash(password, os.urandom(4)),
        "hashing_algorithm": "rabbit_password_hashing_sha256",
        "tags": sorted({*tags, _OURS}),
    }
    held = set(found["tags"]) if found else set()
    if not found:
        yield Change(f"+ user {name}", ("users", user))
    elif lost := sorted(held - {*tags, _OURS}):
        yield Change(f"- tags {' '.join(lost)} of {name}", ("users", user))
    elif gained := sorted({*tags, _OURS} - held):
        yield Change(f"+ tags {' '.join(gained)} of {name}", ("users", user))
    if found and not is_current:
        yield Change(f"~ password of {name}", ("users", user))


def grant_changes(user: str, grants: Json, held: dict[str, Json]) -> Iterator[Change]:
    """Both are by virtual host. Of two regular expressions that differ, the new one may be the narrower."""
    for vhost, grant in grants.items():
        given = dict.fromkeys(_LEVELS[grant], ".*") if isinstance(grant, str) else grant
        wanted = dict.fromkeys(_RIGHTS, "") | given
        has = {right: held.get(vhost, {}).get(right, "") for right in _RIGHTS}
        entry = ("permissions", {"user": user, "vhost": vhost, **wanted})
        if narrowed := [right for right in _RIGHTS if has[right] and wanted[right] not in (has[right], ".*")]:
            were = " and ".join(f"{right} '{has[right]}'" for right in narrowed)
            yield Change(f"- {were} on {vhost} for {user}", entry)
        elif has != wanted or vhost not in held:
            yield Change(f"+ access to {vhost} for {user}", entry)
    for vhost in sorted(held.keys() - grants.keys()):
        yield Change(f"- access to {vhost} for {user}", act=partial(ctl, "clear_permissions", f"--vhost={vhost}", user))


def accounts(declared: Json) -> Iterator[Change]:
    found = _decoded(ctl("export_definitions", "-"))
    users = {user["name"]: user for user in found["users"]}
    for name in declared["vhosts"]:
        if not any(vhost["name"] == name for vhost in found["vhosts"]):
            yield Change(f"+ vhost {name}", ("vhosts", {"name": name}))
    for name, password in declared["passwords"]:
        wanted = declared["users"][name]
        yield from user_changes(name, password, set(wanted.get("tags", ())), users.get(name))
        owned = [vhost for vhost, keys in declared["vhosts"].items() if keys.get("owner", vhost) == name]
        held = {each["vhost"]: each for each in found["permissions"] if each["user"] == name}
        yield from grant_changes(name, wanted.get("grants", {}) | dict.fromkeys(owned, "all"), held)
    for name in sorted(users.keys() - declared["users"].keys()):
        if _OURS in users[name]["tags"] or (name == "guest" and has_password(users[name], "guest")):
            yield Change(f"- user {name}", act=partial(ctl, "delete_user", name))


def _node(hostname: str) -> str:
    return f"rabbit@{hostname}"


def cluster_of(node: str) -> Json:
    """Its `disk_nodes` are the members, and its `running_nodes` those that are up."""
    status: Json = _decoded(ctl("--node", node, "cluster_status", "--formatter=json"))
    return status


def _forget(node: str, is_running: bool) -> None:
    if is_running:
        # A quorum queue with two copies could not give up the one on a node that has stopped.
        rabbitmq("rabbitmq-queues", "shrink", node)
        ctl("--node", node, "stop_app")
    ctl("forget_cluster_node", node)


def departed(declared: Json) -> Iterator[Change]:
    """This comes before the server is configured anew, while it can still reach the nodes that leave."""
    me = _node(declared["hostname"])
    names = [path.name for path in _DATA.glob("rabbit@*") if (path / "rabbit_serial").exists()]
    if names and me not in names:
        cure = f"to keep it, set 'hostname' to {names[0].partition('@')[2]}; otherwise move it away"
        sys.exit(f"{me} would start empty, beside the data in {_DATA / names[0]}; {cure}")
    if not names:
        return
    try:
        status = cluster_of(me)
    except SystemExit:
        # The server's own task brings it back.
        return
    for node in sorted(set(status["disk_nodes"]) - set(map(_node, declared["hostnames"]))):
        line = f"- node {node}, with the queues that only it has"
        yield Change(line, act=partial(_forget, node, node in status["running_nodes"]))


def choose_seed(clusters: dict[str, frozenset[str]], with_data: set[str]) -> str:
    """The node whose cluster the others join, which erases them. `clusters` has the members that each node knows."""
    in_use = sorted(node for node, members in clusters.items() if node in with_data or len(members) > 1)
    if strangers := [node for node in in_use if node not in clusters[in_use[0]] or in_use[0] not in clusters[node]]:
        cure = "on the host whose data is not wanted, run rabbitmqctl stop_app, reset and start_app"
        sys.exit(f"{in_use[0]} and {strangers[0]} have unrelated data, and joining would erase one's; {cure}")
    return min(in_use or clusters)


def _join(me: str, seed: str, was_member: bool) -> None:
    """A host that was installed anew is blank, while the cluster still counts it as a member."""
    ctl("stop_app")
    try:
        if was_member:
            ctl("--node", seed, "forget_cluster_node", me)
        ctl("join_cluster", seed)
    finally:
        ctl("start_app")
    rabbitmq("rabbitmq-queues", "grow", me, "all")


def join(declared: Json) -> Iterator[Change]:
    me = _node(declared["hostname"])
    nodes = list(map(_node, declared["hostnames"]))
    clusters = {me: frozenset(cluster_of(me)["disk_nodes"])}
    if clusters[me].issuperset(nodes):
        return
    clusters |= {node: frozenset(cluster_of(node)["disk_nodes"]) for node in nodes if node != me}
    alone = [node for node in nodes if len(clusters[node]) == 1]
    with_data = {node for node in alone if _decoded(ctl("--node", node, "list_vhosts", "--formatter=json"))}
    if (seed := choose_seed(clusters, with_data)) not in clusters[me]:
        yield Change(f"+ join {seed}", act=partial(_join, me, seed, me in clusters[seed]))


def make(changes: list[Change]) -> None:
    definitions: dict[str, list[Json]] = {}
    for name, entry in (change.definitions for change in changes if change.definitions):
        if entry not in definitions.setdefault(name, []):
            definitions[name].append(entry)
    if definitions:
        # RabbitMQ 4.3 cannot read them from a pipe. They hold only hashes, and only this user can open the file.
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(definitions, file)
            file.flush()
            ctl("import_definitions", file.name)
    for change in changes:
        if change.act:
            change.act()


def check(path: str) -> None:
    """Read a configuration as the server would. The server's own failure does not say which line is at fault."""
    plugins = str(_PROGRAM.resolve().parents[1] / "plugins")
    command = ["erl", "-noshell", "+S", "1", "-eval", _CHECK, "-extra", plugins, path]
    environment = os.environ | {"ERL_LIBS": plugins, "ERL_CRASH_DUMP_SECONDS": "0"}
    sys.exit(subprocess.run(command, env=environment, stdin=subprocess.DEVNULL).returncode)


def main(subject: str, verb: str) -> None:
    changes = partial({"accounts": accounts, "departed": departed, "join": join}[subject], json.load(sys.stdin))
    if verb == "plan":
        print("\n".join(change.line for change in changes()))
        return
    make(list(changes()))
    # An import goes on in the background.
    deadline = time.monotonic() + _PATIENCE
    while left := [change.line for change in changes()]:
        if time.monotonic() > deadline:
            sys.exit(f"RabbitMQ did not make these changes, and its log may say why: {', '.join(left)}")
        time.sleep(1)


if __name__ == "__main__":
    if sys.argv[1] == "check":
        check(sys.argv[2])
    else:
        main(*sys.argv[1:])
