"""A file's extended attributes, among which are its ACL, its SELinux label and its capabilities."""

from __future__ import annotations

import errno
import os
import stat

_ACL = "system.posix_acl_access"
_OF_THE_CONTENT = ("security.ima", "security.evm")
_ACL_HEADER, _ACL_ENTRY = 4, 8
_MASK, _OTHERS = 0x10, 0x20


def attributes_of(path: str) -> dict[str, bytes] | None:
    """None if there is no regular file at the path, or its system has no such attributes."""
    try:
        if not hasattr(os, "listxattr") or not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        return {name: os.getxattr(path, name) for name in os.listxattr(path) if name not in _OF_THE_CONTENT}
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENOTSUP):
            return None
        raise


def give_attributes(descriptor: int, attributes: dict[str, bytes]) -> None:
    """Call this after a change of content or owner, which drops capabilities, and set the mode afterwards."""
    present = {name: os.getxattr(descriptor, name) for name in os.listxattr(descriptor)}
    if _ACL in present and _ACL not in attributes:
        # It came from the directory's default.
        os.removexattr(descriptor, _ACL)
    # The ACL comes last, since it may take away the right to set the others.
    for name in sorted(attributes, key=lambda name: name == _ACL):
        if present.get(name) != attributes[name]:
            os.setxattr(descriptor, name, _closed(attributes[name]) if name == _ACL else attributes[name])


def _closed(acl: bytes) -> bytes:
    """An ACL that admits only the owner, until a mode sets its mask and the rights of others."""
    entries = bytearray(acl)
    for start in range(_ACL_HEADER, len(entries), _ACL_ENTRY):
        if entries[start] in (_MASK, _OTHERS):
            entries[start + 2] = 0
    return bytes(entries)
