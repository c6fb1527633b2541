"""What the `secret` commands print."""

from typing import Any

from moorage.base.results import Result


class MadeKey(Result):
    recipient: str
    path: str
    created: bool


class Reencrypted(Result):
    secrets: int
    files: list[str]
    recipients: list[str]


class EncryptedValue(Result):
    value: str


class EncryptedFile(Result):
    file: str


class Decrypted(Result):
    value: Any
