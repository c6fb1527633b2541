"""Give a running tgtd its CHAP accounts. This file runs as a program, from the target's unit.

`tgtadm` takes a password only as an argument, where every user of the host could read it. So this sends the requests
that `tgtadm` would, over tgtd's own socket.
"""

from __future__ import annotations

import json
import socket
import struct
import sys

# Mode, operation, driver, length, target, session, LUN, connection, host, device type, direction, and two flags.
_REQUEST = struct.Struct("=II64sIiQQIIIIII")
_ANSWER = struct.Struct("=II")
_ACCOUNT = 7
_NEW = 0
_BIND = 3
_TARGET = 1
_NO_LUN = (1 << 64) - 1
_DIRECTIONS = {"chap": 0, "mutual_chap": 1}


def _ask(path: str, operation: int, direction: int, parameters: str) -> None:
    body = parameters.encode() + b"\0"
    length = _REQUEST.size + len(body)
    head = _REQUEST.pack(_ACCOUNT, operation, b"iscsi", length, _TARGET, 0, _NO_LUN, 0, 0, 0, direction, 0, 0)
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(30)
        channel.connect(path)
        channel.sendall(head + body)
        with channel.makefile("rb") as answer:
            error, _ = _ANSWER.unpack(answer.read(_ANSWER.size))
    if error:
        sys.exit(f"tgtd refuses a CHAP account, with its error {error}")


def main(path: str, accounts_file: str) -> None:
    with open(accounts_file, encoding="utf-8") as file:
        accounts = json.load(file)
    for kind, account in accounts.items():
        if not account["password"]:
            sys.exit(f"{accounts_file} lacks a password; run `moorage apply`")
        _ask(path, _NEW, 0, f"user={account['user']},password={account['password']}")
        _ask(path, _BIND, _DIRECTIONS[kind], f"user={account['user']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
