"""The files that a task takes to its host as they are."""

import base64
import hashlib
import os
import posixpath
import stat
from collections.abc import Iterator

from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.values import Secret
from moorage.store.blobs import Ref
from moorage.tasks.model import Attachment
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.secrecy import holds_a_private_key


def read_attachments(fields: Fields, driver: TaskDriver, folder: Folder) -> Iterator[tuple[str, Attachment]]:
    """The attachments, each by its path from the directory of the file that the task names."""
    if not driver.attached or not (main := fields.text(driver.attached.key)):
        return
    home = folder.beside(folder.locate(main))
    names = {posixpath.basename(main): fields.place(driver.attached.key)}
    for pattern in fields.names("files") if driver.attached.with_files else ():
        for found in folder.tree(pattern, fields.place("files")):
            if (name := posixpath.relpath(found, home.name or ".")).startswith("../"):
                fields.fault("files", f"{found} is not beside or below {main}", "move it there")
            names[name] = fields.place("files")
    for name, at in names.items():
        if (data := home.bytes(name, at)) is not None:
            mode = os.stat(home.real(home.locate(name))).st_mode
            private = not mode & (stat.S_IRGRP | stat.S_IROTH) or holds_a_private_key(data)
            yield name, _attachment(data, fields.boolean("secret", private), bool(mode & stat.S_IXUSR))


def _attachment(data: bytes, secret: bool, executable: bool) -> Attachment:
    if secret:
        return Attachment("", Secret(base64.b64encode(data).decode()), executable)
    return Attachment(hashlib.sha256(data).hexdigest(), Ref(data), executable)


def content_of(attachment: Attachment) -> bytes:
    if attachment.secret:
        return base64.b64decode(attachment.content.reveal())
    return bytes(attachment.content.load())


def sha256_of(attachment: Attachment) -> str:
    return attachment.sha256 or hashlib.sha256(content_of(attachment)).hexdigest()
