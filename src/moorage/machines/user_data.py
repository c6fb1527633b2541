"""A server's user data: the group's own, followed by our part, which cloud-init merges into it."""

import email
import json
from email.message import EmailMessage, Message
from typing import Any

import yaml

from moorage.hosts.keys import KeyPair

_CONFIG = "#cloud-config"
_TYPES = {
    "#!": "x-shellscript",
    "#cloud-boothook": "cloud-boothook",
    "#include": "x-include-url",
    "## template: jinja": "jinja2",
    _CONFIG: "cloud-config",
}
# Lists are joined. Where both parts give one value, the group's stands.
_MERGING = "list(append)+dict(no_replace,recurse_list)+str()"
_OURS = ("ssh_keys", "hostname")
# Nova takes 48 KiB once compressed, and our part needs some of that.
_LARGEST = 45_000


def parts(given: Any) -> list[tuple[str, str]]:
    """The parts of user data, each with its MIME subtype. A `ValueError` says what is wrong, and quotes nothing."""
    if isinstance(given, dict):
        return [("cloud-config", f"{_CONFIG}\n{yaml.safe_dump(given, sort_keys=False)}")]
    if not isinstance(given, str):
        raise ValueError("it must be text, or a mapping of cloud-init's settings")
    text = given.removeprefix("\ufeff").replace("\r\n", "\n").lstrip()
    if text.lower().startswith(("content-type:", "mime-version:")):
        return [_unpacked(part) for part in email.message_from_bytes(text.encode()).walk() if not part.is_multipart()]
    if subtype := next((subtype for start, subtype in _TYPES.items() if text.startswith(start)), ""):
        return [(subtype, text)]
    if text:
        raise ValueError(f"it must start with {_CONFIG} or #!, or cloud-init would ignore it")
    return []


def _unpacked(part: Message) -> tuple[str, str]:
    payload = part.get_payload(decode=True)
    try:
        return part.get_content_subtype(), payload.decode() if isinstance(payload, bytes) else ""
    except UnicodeDecodeError:
        raise ValueError("each of its parts must be text") from None


def problem(given: Any) -> str:
    import gzip

    try:
        found = parts(given)
        configs = _configs(found)
    except ValueError as error:
        return str(error)
    if taken := [key for config in configs for key in _OURS if key in config]:
        return f"it sets '{taken[0]}', which Moorage sets itself"
    if any(not isinstance(config.get("users", []), list) for config in configs):
        return "its 'users' must be a list"
    too_large = len(gzip.compress("".join(text for _, text in found).encode())) > _LARGEST
    return f"it is over {_LARGEST:,} bytes even when compressed" if too_large else ""


def _configs(found: list[tuple[str, str]]) -> list[dict[str, Any]]:
    try:
        # As cloud-init reads it, which is not as a site file is read.
        configs = [yaml.safe_load(text) or {} for subtype, text in found if subtype == "cloud-config"]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is not YAML{f', at its line {mark.line + 1}' if mark else ''}") from None
    if not all(isinstance(config, dict) for config in configs):
        raise ValueError(f"a mapping must follow {_CONFIG}")
    return configs


def merged(given: Any, host: str, user: str, authorized: list[str], host_key: KeyPair) -> str:
    theirs = parts(given)
    account = {"name": user, "ssh_authorized_keys": authorized}
    if user != "root":
        account |= {"shell": "/bin/sh", "sudo": "ALL=(ALL) NOPASSWD:ALL"}
    # A list of users replaces the image's default user, unless it names "default".
    usual = [] if any("users" in config for config in _configs(theirs)) else ["default"]
    ours = {
        "merge_how": _MERGING,
        "hostname": host,
        "users": [*usual, account],
        "ssh_keys": {"ed25519_private": host_key.private, "ed25519_public": host_key.public},
    } | ({"disable_root": False} if user == "root" else {})
    message = EmailMessage()
    message["MIME-Version"] = "1.0"
    for subtype, text in (*theirs, ("cloud-config", f"{_CONFIG}\n{json.dumps(ours)}\n")):
        message.add_attachment(text, subtype=subtype, cte="7bit" if _is_plain(text) else "base64")
    return message.as_string()


def _is_plain(text: str) -> bool:
    return text.isascii() and text.replace("\n", "").replace("\t", "").isprintable()
