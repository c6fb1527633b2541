"""A server's tokens."""

from moorage.base.results import Result
from moorage.results import Time


class ShownToken(Result, schema_name="Token"):
    id: str
    name: str
    role: str
    created: Time | None
    expires: Time | None
    secrets: list[str]


class NewToken(ShownToken):
    """A token with its text, which cannot be shown again."""

    token: str


class CallersToken(ShownToken, schema_name="Caller"):
    """The caller's token, with the site's name and the server's version."""

    site: str
    version: str
