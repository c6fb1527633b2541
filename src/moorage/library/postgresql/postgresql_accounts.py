#!/usr/bin/python3 -I
"""Brings PostgreSQL's databases, users and grants to what standard input declares, as JSON.

`plan` prints the changes, and `apply` makes them. The line of one that takes access away starts with "-".
"""

import base64
import hashlib
import hmac
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

_OURS = "Managed by Moorage"
"""The comment on the users that have been declared. No other user is ever dropped."""
_SUPERUSER = "postgres"
_KEEPER = "moorage_keeper"
"""The role that gets what a dropped user owned. As the superuser's, that user's functions would have every right."""
_ON_TABLES = {"read": ["SELECT"], "write": ["SELECT", "INSERT", "UPDATE", "DELETE"]}
_ON_SEQUENCES = {"read": "SELECT", "write": "SELECT, USAGE"}
_ITERATIONS = 4096
_SCRAM = re.compile(r"SCRAM-SHA-256\$(\d+):([^$]+)\$.*")
_USERS_SCHEMAS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"

# These win over whatever a database's owner has set, and keep a password's hash out of the server's log.
_SESSION = (
    "search_path=pg_catalog",
    "role=none",
    "standard_conforming_strings=on",
    "default_transaction_read_only=off",
    "statement_timeout=0",
    "lock_timeout=60s",
    "log_statement=none",
    "log_min_duration_statement=-1",
    "log_min_duration_sample=-1",
    "log_transaction_sample_rate=0",
    "log_min_error_statement=panic",
)


class Change(NamedTuple):
    line: str
    statements: list[str]
    database: str = "postgres"


def psql(text: str, database: str) -> str:
    options = " ".join(f"-c {setting}" for setting in _SESSION)
    environment = os.environ | {"PGDATABASE": database, "PGOPTIONS": options, "PGCLIENTENCODING": "UTF8"}
    command = ["psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
    ran = subprocess.run(command, input=text, env=environment, capture_output=True, encoding="utf-8")
    if ran.returncode:
        sys.exit(f"in the database {database}: {ran.stderr.strip()}")
    return ran.stdout


def rows(query: str, database: str = "postgres") -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = json.loads(psql(f"SELECT coalesce(json_agg(r), '[]') FROM ({query}) r;", database))
    return found


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def verifier(password: str, salt: bytes, iterations: int = _ITERATIONS) -> str:
    """What PostgreSQL stores for a password (RFC 5803). The server never sees the password itself."""
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, iterations)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    return "SCRAM-SHA-256${}:{}${}:{}".format(
        iterations, *(base64.b64encode(part).decode() for part in (salt, stored_key, server_key))
    )


def has_password(stored: str | None, password: str) -> bool:
    match = _SCRAM.fullmatch(stored or "")
    return match is not None and stored == verifier(password, base64.b64decode(match[2]), int(match[1]))


def read_users() -> dict[str, dict[str, Any]]:
    query = f"""
        SELECT rolname, rolpassword, rolcanlogin AND coalesce(rolvaliduntil, 'infinity') = 'infinity' AS can_log_in,
            shobj_description(oid, 'pg_authid') IS NOT DISTINCT FROM {literal(_OURS)} AS ours
        FROM pg_authid"""
    return {row["rolname"]: row for row in rows(query)}


def read_databases() -> dict[str, dict[str, Any]]:
    """Each one's `guests` are those who may connect to it, with "" for everybody."""
    query = """
        SELECT datname, datallowconn AND datconnlimit <> -2 AS open, datcollate, pg_get_userbyid(datdba) AS owner,
            ARRAY(
                SELECT CASE grantee WHEN 0 THEN '' ELSE pg_get_userbyid(grantee)::text END
                FROM aclexplode(coalesce(datacl, acldefault('d', datdba))) WHERE privilege_type = 'CONNECT'
            ) AS guests
        FROM pg_database"""
    return {row["datname"]: row for row in rows(query)}


def user_changes(name: str, password: str, found: dict[str, Any] | None) -> Iterator[Change]:
    user = identifier(name)
    set_password = f"ALTER ROLE {user} PASSWORD {literal(verifier(password, os.urandom(16)))};"
    mark = f"COMMENT ON ROLE {user} IS {literal(_OURS)};"
    if not found:
        yield Change(f"+ user {name}", ["BEGIN;", f"CREATE ROLE {user} LOGIN;", mark, set_password, "COMMIT;"])
        return
    if not found["ours"]:
        yield Change(f"~ adopt user {name}", [mark])
    if not found["can_log_in"]:
        yield Change(f"~ let {name} log in", [f"ALTER ROLE {user} LOGIN VALID UNTIL 'infinity';"])
    if not has_password(found["rolpassword"], password):
        yield Change(f"~ password of {name}", [set_password])


def database_changes(name: str, wanted: dict[str, Any], owner: str, found: dict[str, Any] | None) -> Iterator[Change]:
    database = identifier(name)
    close = f"REVOKE ALL ON DATABASE {database} FROM PUBLIC;"
    # It takes connections only once it is closed to other users.
    finish = [close, f"ALTER DATABASE {database} ALLOW_CONNECTIONS true;"]
    if not found:
        locale = literal(wanted.get("locale", "C.UTF-8"))
        options = f"OWNER {identifier(owner)} TEMPLATE template0 ENCODING 'UTF8' LOCALE {locale}"
        yield Change(f"+ database {name}", [f"CREATE DATABASE {database} {options} ALLOW_CONNECTIONS false;", *finish])
        return
    if wanted.get("locale", found["datcollate"]) != found["datcollate"]:
        sys.exit(f"the database {name} has the locale {found['datcollate']}; to change it, dump and restore it")
    if not found["open"]:
        yield Change(f"~ open database {name}", finish)
    elif "" in found["guests"]:
        yield Change(f"- everybody's right to connect to {name}", [close])
    if owner != found["owner"]:
        sign = "~" if found["owner"] in (_SUPERUSER, _KEEPER) else "-"
        line = f"{sign} owner of {name}: {found['owner']} -> {owner}"
        itself = f"ALTER DATABASE {database} OWNER TO {identifier(owner)};"
        yield Change(line, ["BEGIN;", _handing_over(found["owner"], owner), itself, "COMMIT;"], name)


def _handing_over(former: str, owner: str) -> str:
    """The statement that gives away what a user has in this database. REASSIGN OWNED would take its other ones too.

    Sequences come last, since one that belongs to a table can only follow it.
    """
    return f"""
        SELECT format('ALTER %s %s OWNER TO %I', replace(type, 'statistics object', 'statistics'), identity,
            {literal(owner)})
        FROM pg_shdepend, pg_identify_object(classid, objid, 0)
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND deptype = 'o'
            AND pg_get_userbyid(refobjid) = {literal(former)}
            AND type NOT IN ('default acl', 'extension', 'user mapping')
            AND coalesce(schema, identity) !~ '^pg_(toast_)?temp'
        ORDER BY type = 'sequence' \\gexec"""


def extension_changes(database: str, wanted: list[str], can_look: bool) -> Iterator[Change]:
    found = rows("SELECT extname FROM pg_extension", database) if wanted and can_look else []
    for name in wanted:
        if {"extname": name} not in found:
            statements = ["SET search_path = public;", f"CREATE EXTENSION IF NOT EXISTS {identifier(name)} CASCADE;"]
            yield Change(f"+ extension {name} in {database}", statements, database)


def read_grant(user: str, database: str) -> dict[str, Any]:
    """A user's `future` privileges on new tables, and the levels that it is `lacking` on today's."""
    name = literal(user)
    lacks = {
        level: " OR ".join(f"NOT has_table_privilege({name}, c.oid, '{each}')" for each in privileges)
        for level, privileges in _ON_TABLES.items()
    }
    tables = f"pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE {_USERS_SCHEMAS} AND relkind IN ('r', 'p')"
    lacking = [f"(SELECT '{level}' FROM {tables} AND ({test}) LIMIT 1)" for level, test in lacks.items()]
    query = f"""
        SELECT ARRAY[{", ".join(lacking)}] AS lacking, ARRAY(
            SELECT privilege_type FROM pg_default_acl, aclexplode(defaclacl)
            WHERE defaclobjtype = 'r' AND defaclnamespace = 0 AND pg_get_userbyid(grantee) = {name}
                AND defaclrole = (SELECT datdba FROM pg_database WHERE datname = current_database())
        ) AS future"""
    return rows(query, database)[0]


def _on_everything(verb: str, on: dict[str, str], user: str, database: str, owner: str) -> list[str]:
    """The statements that grant or revoke privileges on a database's objects, both present and future."""
    whom = f"{'TO' if verb == 'GRANT' else 'FROM'} {identifier(user)}"
    statements = ["BEGIN;", f"{verb} CONNECT ON DATABASE {identifier(database)} {whom};"]
    for kind, privileges in on.items():
        statements.append(
            f"ALTER DEFAULT PRIVILEGES FOR ROLE {identifier(owner)} {verb} {privileges} ON {kind} {whom};"
        )
        objects = "SCHEMA" if kind == "SCHEMAS" else f"ALL {kind} IN SCHEMA"
        each = f"{literal(f'{verb} {privileges} ON {objects} ')} || quote_ident(nspname) || {literal(f' {whom}')}"
        statements.append(f"SELECT {each} FROM pg_namespace WHERE {_USERS_SCHEMAS} \\gexec")
    return [*statements, "COMMIT;"]


def grant_changes(user: str, database: str, owner: str, level: str, found: dict[str, Any] | None) -> Iterator[Change]:
    """`level` is empty where no grant is declared. `found` is None unless the user may connect already."""
    held = ""
    for each, privileges in _ON_TABLES.items():
        if found and set(privileges) <= set(found["future"]):
            held = each
    if held and level not in (held, "write"):
        everything = dict.fromkeys(("SCHEMAS", "TABLES", "SEQUENCES"), "ALL")
        statements = _on_everything("REVOKE", everything, user, database, owner)
        yield Change(f"- {held} on {database} for {user}", statements, database)
    if level and (not found or level != held or level in found["lacking"]):
        on = {"SCHEMAS": "USAGE", "TABLES": ", ".join(_ON_TABLES[level]), "SEQUENCES": _ON_SEQUENCES[level]}
        yield Change(
            f"+ {level} on {database} for {user}", _on_everything("GRANT", on, user, database, owner), database
        )


def drop_user(name: str, databases: dict[str, dict[str, Any]]) -> Iterator[Change]:
    """Once its objects are the keeper's, DROP OWNED takes away only its privileges."""
    user, line = identifier(name), f"- user {name}"
    end_sessions = f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = {literal(name)};"
    keeper = f"SELECT 'CREATE ROLE {_KEEPER} NOLOGIN' WHERE to_regrole('{_KEEPER}') IS NULL \\gexec"
    yield Change(line, [f"ALTER ROLE {user} NOLOGIN;", end_sessions, keeper])
    for database in (each for each, found in databases.items() if found["open"]):
        hand_over = f"REASSIGN OWNED BY {user} TO {_KEEPER};"
        yield Change(line, ["BEGIN;", hand_over, f"DROP OWNED BY {user};", "COMMIT;"], database)
    yield Change(line, [f"DROP ROLE {user};"])


def changes(declared: dict[str, Any]) -> Iterator[Change]:
    users = read_users()
    databases = read_databases()
    for name, password in declared["passwords"]:
        yield from user_changes(name, password, users.get(name))
    owners = {name: found["owner"] for name, found in databases.items()}
    reachable = {name for name, found in databases.items() if found["open"]}
    for name, wanted in declared["databases"].items():
        owners[name] = wanted.get("owner", name if name in declared["users"] else owners.get(name, _SUPERUSER))
        yield from database_changes(name, wanted, owners[name], databases.get(name))
        yield from extension_changes(name, wanted.get("extensions", []), name in reachable)
    for user, wanted in declared["users"].items():
        for name in (name for name, owner in owners.items() if owner != user):
            is_guest = name in reachable and user in databases[name]["guests"]
            grant = read_grant(user, name) if is_guest else None
            yield from grant_changes(user, name, owners[name], wanted.get("grants", {}).get(name, ""), grant)
    for name in sorted(users.keys() - declared["users"].keys()):
        if users[name]["ours"]:
            yield from drop_user(name, databases)


def main(verb: str) -> None:
    declared = json.load(sys.stdin)
    if verb == "apply":
        # A database's new owner changes what the grants on it need.
        for _ in range(2):
            for change in list(changes(declared)):
                psql("\n".join(change.statements), change.database)
    left = dict.fromkeys(change.line for change in changes(declared))
    if left and verb == "apply":
        sys.exit(f"these changes did not take effect: {', '.join(left)}")
    print(*left, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
