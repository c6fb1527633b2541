"""The shapes of what the routes give, for the OpenAPI document. Tests hold real answers to them."""

from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from msgspec import Meta

from moorage.server.problems import Problem
from moorage.server.supplied import Question
from moorage.site.workspace import Json

T = TypeVar("T")

Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Value = Annotated[Any, Meta(description='A masked secret is "<secret>", and what is pending {"pending": PRODUCER}')]
View = dict[str, Value]


class Page(TypedDict, Generic[T]):
    """`next` is the offset of the next page, if there is one."""

    items: list[T]
    total: int
    next: int | None


class PageOfRevision(Page[T]):
    revision: int


class PagedOnDemand(TypedDict, total=False):
    """A list within a result has these only if a `limit` was given."""

    total: int
    next: int | None


class Remarks(TypedDict):
    waiting: list[str]
    warnings: list[str]


# Hosts and components


class Host(TypedDict):
    name: str
    address: str
    addresses: dict[str, str]
    labels: list[str]
    location: dict[str, str]


class HostViews(TypedDict):
    """Both mappings are by component."""

    host: str
    revision: int
    views: dict[str, View]
    versions: dict[str, int]


class HostTranslations(TypedDict):
    host: str
    revision: int
    translations: dict[str, dict[str, Value]]


class Ssh(TypedDict):
    user: str
    port: int
    config: str
    host_key: str


class DeclaredHost(Host):
    local: bool
    sudo: bool
    python: str
    ssh: Ssh
    group: str


class InventoryViews(TypedDict):
    """What is pending or masked is left out, and `missing` says why, by key."""

    views: dict[str, Json]
    translations: dict[str, Json]
    secret: list[str]
    missing: dict[str, str]


class InventoryHost(InventoryViews):
    host: DeclaredHost


class Inventory(TypedDict):
    format: int
    revision: int
    site: InventoryViews | None
    hosts: dict[str, InventoryHost]
    total: int
    next: int | None


class Component(TypedDict):
    name: str
    version: str
    placed: bool
    registered: bool
    hosts: int
    settings: list[str]
    translators: list[str]


# Values


class Versioned(TypedDict):
    """The version is that of the view which holds the value."""

    revision: int
    version: int
    value: Value


class Given(TypedDict):
    """A value as it was given: in which layer, for whom and where."""

    layer: str
    key: NotRequired[str]
    scope: NotRequired[str]
    priority: NotRequired[int]
    value: NotRequired[Value]
    link: NotRequired[Any]
    file: NotRequired[str]
    line: NotRequired[int]


class Provenance(TypedDict):
    key: str
    has_value: NotRequired[bool]
    host: str | None
    value: Value
    version: int
    origin: Given
    hidden: NotRequired[list[Given]]
    merged: NotRequired[list[Given]]
    links: NotRequired[list["Provenance"]]


class UsingView(TypedDict):
    key: str
    hosts: list[str]


class UsingTask(TypedDict):
    task: str
    hosts: list[str]
    file: str
    line: int


class Users(TypedDict):
    views: list[UsingView]
    tasks: list[UsingTask]


class Explanation(Provenance):
    revision: int
    used_by: Users


class ChangedView(TypedDict):
    host: str | None
    version: int
    removed: bool
    settings: dict[str, Literal["link", "own", "overrides", "files", "outside"]]


class Watched(TypedDict):
    revision: int
    views: list[ChangedView]


class Rendered(TypedDict):
    site: dict[str, View]
    hosts: dict[str, dict[str, View]]


class Checked(TypedDict):
    warnings: list[str]


# Revisions


class Change(TypedDict):
    component: str
    host: str | None
    setting: str
    old: Value
    new: Value


class Changes(PagedOnDemand):
    """With a `limit`, `hosts` counts those that the changes reach."""

    changes: list[Change]
    hosts: NotRequired[int]


class Unanswered(TypedDict):
    questions: list[Question]


class Committed(Changes):
    revision: int
    hides: NotRequired[list[Given]]


_Span = TypedDict("_Span", {"from": int, "to": int})


class Diff(_Span, Changes):
    pass


class Revision(TypedDict):
    revision: int
    time: Time
    author: str
    message: str
    held: bool


class Pruned(TypedDict):
    blobs: int
    first: int


# Runs


class Step(TypedDict):
    component: str
    host: str
    task: str
    action: str
    state: Literal["ready", "deferred", "blocked", "running", "changed", "unchanged", "failed"]
    summary: NotRequired[str]
    diff: NotRequired[str]
    reason: NotRequired[str]
    output: NotRequired[str]
    destroys: NotRequired[str]


class Override(Given):
    hides: list[Given]


class Plan(Remarks):
    hash: str
    steps: list[Step]
    overrides: list[Override]


class Applied(Remarks):
    revision: int
    changed: int
    failed: int
    blocked: int
    deferred: int
    steps: list[Step]


class StatusItem(TypedDict):
    component: str
    host: str
    name: str
    state: str
    detail: str


class Status(Remarks):
    revision: int
    drifted: int
    items: list[StatusItem]
    unreachable: dict[str, str]


RunState = Literal["queued", "asking", "running", "done", "error", "interrupted"]


class Run(TypedDict):
    """`summary` is its result, or until it has one its plan, without the steps."""

    id: str
    kind: Literal["plan", "apply", "status", "destroy", "reconcile"]
    author: str
    server: str
    state: RunState
    revision: int | None
    began: Time
    ended: Time | None
    events: int
    summary: Json | None
    error: Problem | None


class Event(TypedDict):
    event: Literal["planned", "began", "ended", "waiting"]
    step: NotRequired[Step]
    reasons: NotRequired[list[str]]


class Events(TypedDict):
    items: list[Event]
    next: int
    state: RunState


class Pause(TypedDict):
    by: str
    time: Time


class Reconciler(TypedDict):
    """`applied` is the newest revision that the whole site was seen to match. `left` counts steps by state."""

    revision: int
    state: Literal["idle", "running", "failing", "held", "paused", "absent"]
    held: list[int]
    paused: Pause | None
    server: str | None
    checked: Time | None
    next: Time | None
    applied: int | None
    error: str
    run: str | None
    left: dict[str, int]
    waiting: list[str]


# The server itself


class Health(TypedDict):
    status: Literal["ok"]


class Cursor(TypedDict):
    cursor: str
    revision: int


class Token(TypedDict):
    id: str
    name: str
    role: str
    created: Time | None
    expires: Time | None
    secrets: list[str]


class NewToken(Token):
    token: str


class Caller(Token):
    site: str
    version: str
