#!/usr/bin/python3 -I
"""Brings MariaDB's databases, users and grants to what standard input declares, as JSON.

`plan` prints the changes, and `apply` makes them. The line of one that takes access away starts with "-".
"""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

_OURS = "moorage_declared"
"""A role with no privileges, which the users that have been declared hold. No other user is ever dropped."""
_ALL = "ALL PRIVILEGES"
_PRIVILEGES = {
    "read": {"SELECT", "SHOW VIEW"},
    "write": {"SELECT", "SHOW VIEW", "INSERT", "UPDATE", "DELETE"},
    "all": {_ALL},
}
_GRANT_ON_A_DATABASE = re.compile(r"GRANT (.+?) ON `((?:[^`]|``)+)`\.\* TO `(.+?)`@`%`.*")
# In a cluster, a host first catches up with what the others have written.
_SESSION = (
    "SET sql_mode = 'NO_BACKSLASH_ESCAPES', sql_quote_show_create = 1, lock_wait_timeout = 60, wsrep_sync_wait = 15;"
)


class Change(NamedTuple):
    line: str
    statements: list[str]


def sql(statements: list[str]) -> list[list[str]]:
    command = ["mariadb", "--protocol=socket", "--batch", "--raw", "--skip-column-names", "--skip-force"]
    text = "\n".join([_SESSION, *statements])
    ran = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", errors="replace")
    if ran.returncode:
        # The client repeats the statement, which may hold a password's hash.
        sys.exit("\n".join(line for line in ran.stderr.splitlines() if line.startswith("ERROR")) or "mariadb failed")
    return [line.split("\t") for line in ran.stdout.splitlines()]


def backquoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def account(user: str) -> str:
    return f"{backquoted(user)}@`%`"


def as_pattern(database: str) -> str:
    """In a grant, `_` stands for any character."""
    return re.sub(r"[\\_%]", r"\\\g<0>", database)


def native_hash(password: str) -> str:
    """What MariaDB stores for a password. The server never sees the password itself."""
    return "*" + hashlib.sha1(hashlib.sha1(password.encode()).digest()).hexdigest().upper()


def read_users() -> dict[str, dict[str, Any]]:
    """Each user's `grants` are its privileges by the pattern of a database's name."""
    ours = f"SELECT 1 FROM mysql.roles_mapping m WHERE (m.User, m.Host, m.Role) = (p.User, p.Host, '{_OURS}')"
    found = sql([f"SELECT User, Priv, EXISTS ({ours}) FROM mysql.global_priv p WHERE Host = '%';"])
    users = {name: json.loads(priv) | {"ours": marked == "1", "grants": {}} for name, priv, marked in found}
    for line, *_ in sql([f"SHOW GRANTS FOR {account(name)};" for name in users]):
        if (match := _GRANT_ON_A_DATABASE.fullmatch(line)) and match[3] in users:
            users[match[3]]["grants"][match[2].replace("``", "`")] = set(match[1].split(", "))
    return users


def read_definitions() -> dict[tuple[str, str], str]:
    """By user and database, one of the views, routines, triggers and events that run with that user's rights."""
    sources = (
        "definer, table_schema, table_name FROM information_schema.views WHERE security_type = 'DEFINER'",
        "definer, routine_schema, routine_name FROM information_schema.routines WHERE security_type = 'DEFINER'",
        "definer, trigger_schema, trigger_name FROM information_schema.triggers",
        "definer, event_schema, event_name FROM information_schema.events",
    )
    found = (row for row in sql([f"SELECT {source};" for source in sources]) if len(row) == 3)
    return {(definer.removesuffix("@%"), database): name for definer, database, name in found if definer.endswith("@%")}


def database_changes(name: str, wanted: dict[str, str], found: list[str] | None) -> Iterator[Change]:
    """`found` is its character set and its collation."""
    words = {"character_set": "CHARACTER SET", "collation": "COLLATE"}
    clauses = " ".join(f"{word} {backquoted(wanted[key])}" for key, word in words.items() if key in wanted)
    if found is None:
        create = f"CREATE DATABASE IF NOT EXISTS {backquoted(name)} {clauses or 'CHARACTER SET utf8mb4'};"
        yield Change(f"+ database {name}", [create])
        return
    # MariaDB takes "utf8" for "utf8mb3".
    spelt = {key: re.sub(r"^utf8(?=_|$)", "utf8mb3", wanted[key]) for key in words if key in wanted}
    if any(spelt.get(key, value) != value for key, value in zip(words, found, strict=True)):
        line = f"~ database {name}: {found[1]} -> {wanted.get('collation') or wanted['character_set']}"
        yield Change(line, [f"ALTER DATABASE {backquoted(name)} {clauses};"])


def user_changes(name: str, password: str, found: dict[str, Any] | None) -> Iterator[Change]:
    identified = f"IDENTIFIED VIA mysql_native_password USING '{native_hash(password)}'"
    mark = [f"CREATE ROLE IF NOT EXISTS {_OURS};", f"GRANT {_OURS} TO {account(name)};"]
    if not found:
        yield Change(f"+ user {name}", [f"CREATE USER IF NOT EXISTS {account(name)} {identified};", *mark])
        return
    if not found["ours"]:
        yield Change(f"~ adopt user {name}", mark)
    if found.get("account_locked"):
        yield Change(f"~ unlock user {name}", [f"ALTER USER {account(name)} ACCOUNT UNLOCK;"])
    if found.get("authentication_string") != native_hash(password) or "auth_or" in found:
        yield Change(f"~ password of {name}", [f"ALTER USER {account(name)} {identified};"])


def grant_changes(user: str, levels: dict[str, str], held: dict[str, set[str]]) -> Iterator[Change]:
    """What is granted comes first, so that a user whose grant is only spelt anew is never without it."""
    wanted = {as_pattern(database): _PRIVILEGES[level] for database, level in levels.items()}
    for database, level in levels.items():
        has = held.get(as_pattern(database), set())
        on = f"ON {backquoted(as_pattern(database))}.*"
        grant = f"GRANT {', '.join(sorted(_PRIVILEGES[level]))} {on} TO {account(user)};"
        if level != "all" and has - _PRIVILEGES[level]:
            yield Change(
                f"- all but {level} on {database} for {user}", [f"REVOKE ALL {on} FROM {account(user)};", grant]
            )
        elif has != _PRIVILEGES[level]:
            yield Change(f"+ {level} on {database} for {user}", [grant])
    for pattern in sorted(held.keys() - wanted.keys()):
        if held[pattern] != {"USAGE"}:
            line = "- access to {} for {}".format(pattern.replace("\\", ""), user)
            yield Change(line, [f"REVOKE ALL ON {backquoted(pattern)}.* FROM {account(user)};"])


def removal(user: str, found: dict[str, Any], definitions: dict[tuple[str, str], str]) -> Iterator[Change]:
    """What a user has defined stops working if that user is dropped."""
    end_sessions = f"KILL USER {account(user)};"
    defined = sorted(f"{database}.{name}" for (definer, database), name in definitions.items() if definer == user)
    if not defined:
        yield Change(f"- user {user}", [f"DROP USER IF EXISTS {account(user)};", end_sessions])
    elif not found.get("account_locked"):
        line = f"- user {user} (only locked, since {defined[0]} runs with its rights)"
        yield Change(line, [f"ALTER USER {account(user)} ACCOUNT LOCK;", end_sessions])


def check_definitions(user: str, losing: set[str], definitions: dict[tuple[str, str], str]) -> None:
    for database in sorted(losing):
        if name := definitions.get((user, database)):
            cure = f"give {user} the grant {{{database}: all}} until the owner has made that and its like anew"
            sys.exit(f"{database}.{name} runs with the rights of {user}, who would lose them; {cure}")


def changes(declared: dict[str, Any]) -> Iterator[Change]:
    schemata = (
        "SELECT schema_name, default_character_set_name, default_collation_name FROM information_schema.schemata;"
    )
    databases = {name: rest for name, *rest in sql([schemata])}
    for name, wanted in declared["databases"].items():
        yield from database_changes(name, wanted, databases.get(name))
    users = read_users()
    definitions = read_definitions()
    for name, password in declared["passwords"]:
        yield from user_changes(name, password, users.get(name))
        owned = [
            database for database, wanted in declared["databases"].items() if wanted.get("owner", database) == name
        ]
        levels = declared["users"][name].get("grants", {}) | dict.fromkeys(owned, "all")
        held = users[name]["grants"] if name in users else {}
        losing = {database for database in declared["databases"].keys() - levels if as_pattern(database) in held}
        check_definitions(name, losing, definitions)
        yield from grant_changes(name, levels, held)
    for name in sorted(users.keys() - declared["users"].keys()):
        if users[name]["ours"]:
            yield from removal(name, users[name], definitions)


def main(verb: str) -> None:
    declared = json.load(sys.stdin)
    if verb == "apply":
        sql([statement for change in changes(declared) for statement in change.statements])
    lines = [change.line for change in changes(declared)]
    if verb == "plan":
        print("\n".join(lines))
    elif lines:
        sys.exit(f"MariaDB did not make these changes: {', '.join(lines)}")


if __name__ == "__main__":
    main(sys.argv[1])
