"""The content that comes with a task item: in its arguments, or block by block from the controller."""

from __future__ import annotations

import base64
import hashlib
from typing import Iterator

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.file_state import chunks_of
from moorage.tasks.remote.task_item import TaskItem


def content_of(task_item: TaskItem) -> Iterator[bytes]:
    """`spooled` is a file on the host that holds it already."""
    args = task_item.args
    if "spooled" in args:
        yield from chunks_of(args["spooled"])
    elif "blocks" in args:
        digest = hashlib.sha256()
        for number in range(args["blocks"]):
            block = task_item.context.fetch(f"{number} {args['attachment']}")
            digest.update(block)
            yield block
        if digest.hexdigest() != args["sha256"]:
            raise Failure(f"the source of {task_item.label} was damaged on its way to the host; run this again")
    elif "bytes" in args:
        yield base64.b64decode(args["bytes"])
    else:
        yield args.get("content", "").encode()
