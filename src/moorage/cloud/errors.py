"""What can go wrong with a cloud, and the one place where its replies become errors."""

import re
from typing import Any

import msgspec

from moorage.base.errors import MoorageError


class CloudError(MoorageError):
    """The base of this library's errors. `status` and `request_id` are set when a reply was the cause."""

    def __init__(self, message: str, *, status: int | None = None, request_id: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.request_id = request_id

    def __str__(self) -> str:
        return self.message


class NotFound(CloudError):
    """Nothing has that name or id."""

    exit_status = 2


class Ambiguous(CloudError):
    """Several things have that name."""

    exit_status = 2
    ids: tuple[str, ...] = ()


class NotOffered(CloudError):
    """The cloud lacks the service or the feature."""


class LoginFailed(CloudError):
    """The cloud did not accept the credentials."""


class Forbidden(CloudError):
    """The cloud's policy does not let this user do that."""


class Rejected(CloudError):
    """The cloud found the request invalid."""


class Conflict(CloudError):
    """The request does not fit the state that the resource is in."""


class QuotaExceeded(CloudError):
    """A quota is used up. The same request is refused locally for the next `retry_after` seconds."""

    retry_after = 0.0


class Unavailable(CloudError):
    """No reply came, or the service failed. If `uncertain`, the request may have taken effect all the same."""

    uncertain = False


class Failed(CloudError):
    """The cloud accepted the work and then failed at it."""


class TimedOut(CloudError):
    """The deadline passed."""

    exit_status = 3


class CloudWarning(UserWarning):
    """Something works, but perhaps not as its user expects."""


# Services disagree on the status for a spent quota, and use the same ones for other refusals.
_QUOTA = re.compile(
    r"quota.{0,20}(exceeded|has been met)|exceed.{0,80}quota|over.?quota|limit.?exceeded|maximum number of"
    r"|is over a limit for",
    re.I | re.S,
)
_BY_STATUS: dict[int, type[CloudError]] = {
    401: LoginFailed,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: NotFound,
    412: Conflict,
    429: Unavailable,
    501: NotOffered,
}
_MESSAGE_KEYS = ("message", "faultstring", "detail", "error_message", "error", "errors")


def classify(status: int, explanation: str) -> type[CloudError]:
    if status in (400, 403, 409, 413) and _QUOTA.search(explanation):
        return QuotaExceeded
    return _BY_STATUS.get(status, Unavailable if status >= 500 else Rejected)


def explanation(body: bytes) -> str:
    """The sentence in an error's body, whichever way its service wraps it."""
    text = body[:65536].decode(errors="replace")
    text = _message(text) or text
    return " ".join(re.sub(r"<title>.*?</title>|</?(html|head|body|h1|p|br|hr|center)\b[^>]*>", " ", text).split())


def causes(error: BaseException) -> list[BaseException]:
    """The error and those that led to it, outermost first."""
    chain = [error]
    while len(chain) < 10 and (inner := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(inner)
    return chain


def network_failure(error: BaseException) -> str:
    """A few words on why no reply came. The HTTP library's own message is long, and quotes the whole URL."""
    chain = causes(error)
    if any(isinstance(each, TimeoutError) for each in chain):
        return "no reply in time"
    return getattr(chain[-1], "strerror", None) or type(chain[-1]).__name__


def _message(node: Any) -> str:
    if isinstance(node, str):
        try:
            return _message(msgspec.json.decode(node)) if node.startswith("{") else node
        except (msgspec.DecodeError, RecursionError):
            return node
    if isinstance(node, list):
        return _message(node[0]) if node else ""
    if not isinstance(node, dict):
        return ""
    inner = [node[key] for key in _MESSAGE_KEYS if node.get(key)] or [v for v in node.values() if isinstance(v, dict)]
    return _message(inner[0]) if inner else str(node.get("type") or "")
