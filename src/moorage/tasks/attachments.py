"""The files that a task takes to its host as they are."""

import base64
import hashlib
import io
import os
import posixpath
import stat
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import InputError, Position, refusal
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.text import MAX_FILE_BYTES
from moorage.base.values import Secret, holds_a_private_key
from moorage.store.blobs import PIECE_BYTES, Ref
from moorage.tasks.model import Attachment
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.remote.file_access import withheld_below, withheld_by

TOP = "."
"""The name of a directory that is copied whole, among the names of all that is in it."""

_LARGEST = 2 << 30
_MOST_FILES = 2000
_PIECES_IN_A_BLOCK = 16
_NEVER_COPIED = (".git", ".moorage")
_NOTHING = Ref(b"")


def read_attachments(fields: Fields, driver: TaskDriver, folder: Folder) -> Iterator[tuple[str, Attachment]]:
    """The attachments, each by its path from the task's directory, or from that of the file that it names."""
    if not driver.attached or not (main := fields.text(driver.attached.key)):
        return
    at = fields.place(driver.attached.key)
    if driver.attached.may_be_directory and "\0" not in main and os.path.isdir(folder.site / folder.locate(main)):
        yield from _read_directory(fields, folder.beside(posixpath.join(folder.locate(main), "")), at)
        return
    home = folder.beside(folder.locate(main))
    names = {posixpath.basename(main): at}
    for pattern in fields.names("files") if driver.attached.with_files else ():
        for found in folder.tree(pattern, fields.place("files")):
            if (name := posixpath.relpath(found, home.name or ".")).startswith("../"):
                fields.fault("files", f"{found} is not beside or below {main}", "move it there")
            names[name] = fields.place("files")
    for name, place in names.items():
        if attachment := _read_file(fields, home, name, place):
            yield name, attachment


def _read_directory(fields: Fields, home: Folder, at: Position) -> Iterator[tuple[str, Attachment]]:
    if os.path.commonpath([home.real(home.name), home.real(at.file)]) == home.real(home.name):
        fields.faults.add(at, f"{fields.what} would copy the file that declares it", "name a directory below that")
        return
    try:
        entries = _entries_of(home.real(home.name), at)
    except InputError as error:
        fields.faults.extend(error.faults)
        return
    withheld = {"": withheld_by(os.stat(home.real(home.name)).st_mode)}
    yield TOP, Attachment("", _NOTHING, directory=True, withheld=withheld[""], origin=home.name)
    for name, entry in entries:
        inherited = withheld_below(withheld[posixpath.dirname(name)])
        mode = entry.stat(follow_symlinks=False).st_mode
        if entry.is_symlink():
            yield name, Attachment("", _NOTHING, link=os.readlink(entry))
        elif entry.is_dir():
            withheld[name] = inherited | withheld_by(mode)
            yield name, Attachment("", _NOTHING, directory=True, withheld=withheld[name])
        elif attachment := _read_file(fields, home, f"./{name}", at, streamed_from=0):
            # Whoever cannot read a file cannot run its copy either.
            unreadable = 0o044 & ~mode
            yield name, replace(attachment, withheld=inherited | unreadable | unreadable >> 2)


def _entries_of(top: str, at: Position) -> list[tuple[str, os.DirEntry[str]]]:
    """Each directory comes before what is in it."""
    entries = []
    waiting = [""]
    for below in waiting:
        try:
            found = sorted(os.scandir(os.path.join(top, below)), key=lambda entry: entry.name)
        except OSError as error:
            raise refusal(f"cannot read {error.filename}: {error.strerror}", "check its permissions", at) from None
        for entry in (entry for entry in found if entry.name not in _NEVER_COPIED):
            name = posixpath.join(below, entry.name)
            if not name.isprintable():
                raise refusal(f"{name!r} has a name that is not printable UTF-8", "rename it", at)
            entries.append((name, entry))
            if entry.is_dir(follow_symlinks=False):
                waiting.append(name)
        if len(entries) > _MOST_FILES:
            raise refusal(f"the directory has more than {_MOST_FILES:,} entries", "pack it, and use 'unarchive'", at)
    return entries


def _read_file(
    fields: Fields, home: Folder, name: str, at: Position, streamed_from: int = 1 << 20
) -> Attachment | None:
    path = "" if "\0" in name else home.real(home.locate(name))
    if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) > streamed_from:
        home.named.add(path)
        home.read.add(home.locate(name))
        try:
            if streamed := _streamed(fields, path, home.locate(name), at):
                return streamed
        except InputError as error:
            fields.faults.extend(error.faults)
            return None
    if (data := home.bytes(name, at)) is None:
        return None
    if fields.boolean("secret", _is_private(path) or holds_a_private_key(data)):
        return Attachment("", Secret(base64.b64encode(data).decode()), _is_executable(path))
    return Attachment(hashlib.sha256(data).hexdigest(), Ref(data), _is_executable(path))


def _is_private(path: str) -> bool:
    return not os.stat(path).st_mode & (stat.S_IRGRP | stat.S_IROTH)


def _is_executable(path: str) -> bool:
    return bool(os.stat(path).st_mode & stat.S_IXUSR)


def _streamed(fields: Fields, path: str, name: str, at: Position) -> Attachment | None:
    """A file as pieces that stay on the disk until they are stored or sent. None if it is a secret."""
    size = os.path.getsize(path)
    if size > _LARGEST:
        raise refusal(f"{name} is larger than {_LARGEST >> 30} GiB", "serve it over HTTP, and use 'download'", at)
    whole = hashlib.sha256()
    pieces = []
    private = _is_private(path)
    overlap = b""
    for start in range(0, size, PIECE_BYTES):
        data = _read_piece(path, name, start)
        whole.update(data)
        private = private or holds_a_private_key(overlap + data)
        overlap = data[-100:]
        pieces.append(Ref.deferred(data, partial(_read_piece, path, name, start)))
    if not fields.boolean("secret", private):
        return Attachment(whole.hexdigest(), pieces, _is_executable(path))
    if size > MAX_FILE_BYTES:
        message = f"{name} counts as a secret, and a secret can have at most {MAX_FILE_BYTES >> 20} MiB"
        raise refusal(message, "add 'secret: false' if it is none", at)
    return None


def _read_piece(path: str, name: str, start: int) -> bytes:
    try:
        with open(path, "rb", 0) as file:
            return os.pread(file.fileno(), PIECE_BYTES, start)
    except OSError as error:
        raise refusal(f"cannot read {name}: {error.strerror}", "check the path and its permissions") from None


def blocks_in(attachment: Attachment) -> int:
    """In how many parts a host fetches it."""
    return -(-len(attachment.content) // _PIECES_IN_A_BLOCK) if attachment.streamed else 1


def content_of(attachment: Attachment) -> bytes:
    if attachment.secret:
        return base64.b64decode(attachment.content.reveal())
    if attachment.streamed:
        return b"".join(piece.peek() for piece in attachment.content)
    return bytes(attachment.content.load())


def sha256_of(attachment: Attachment) -> str:
    return attachment.sha256 or hashlib.sha256(content_of(attachment)).hexdigest()


class Blocks(Struct, frozen=True):
    """Answers a host that asks for a part of a task's attachment, as `NUMBER NAME`."""

    attachments: dict[str, Attachment]

    def __call__(self, question: str) -> bytes:
        number, _, name = question.partition(" ")
        attachment = self.attachments[name]
        if not attachment.streamed:
            return content_of(attachment)
        start = int(number) * _PIECES_IN_A_BLOCK
        # Joining the pieces would hold the block twice, for each host at work.
        block = io.BytesIO()
        block.writelines(piece.peek() for piece in attachment.content[start : start + _PIECES_IN_A_BLOCK])
        return block.getvalue()
