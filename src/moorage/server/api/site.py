"""The site as a whole: its past, its files and its store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from moorage.results.api import CheckedFiles, Page, Unanswered
from moorage.results.revisions import CommitReport, Diff, Pruned, ShownRevision
from moorage.results.views import Rendered
from moorage.server.api.hosts import Reading
from moorage.server.api.values import Conditional
from moorage.server.supplied import Questions, Supplied
from moorage.server.web.paging import Paged, Whole, page, paged_changes
from moorage.server.web.routes import ADMINS, OPERATORS, READERS, Call, Fields, Name, Number, route
from moorage.server.web.uploads import LARGEST_UPLOAD, Upload, unpacked
from moorage.site.files import ask_sources
from moorage.site.workspace import Json, operation


class Between(Whole, frozen=True, kw_only=True):
    first: Number = msgspec.field(name="from")
    second: Number | None = msgspec.field(default=None, name="to")
    reveal: bool = False
    grouped: bool = False


class Revert(Conditional, frozen=True, kw_only=True):
    dry_run: bool = False
    hold: bool = False
    reveal: bool = False


class Export(Reading, frozen=True):
    translator: Name | None = None


class Check(Fields, frozen=True):
    files: Upload
    secrets: bool = True


class Render(Fields, frozen=True):
    files: Upload
    host: Name | None = None
    reveal: bool = False


class Commit(Conditional, frozen=True, kw_only=True):
    files: Upload
    message: Annotated[str, Meta(max_length=10_000)] = ""
    hold: bool = False
    reveal: bool = False


class Prune(Fields, frozen=True):
    keep: Number


@route("GET", "/v1/revisions", READERS, query=Paged, gives=Page[ShownRevision])
def history(call: Call) -> Page[ShownRevision]:
    """The revisions, the newest first."""
    query = call.query
    root = call.state.root
    if query.q:
        return page(call.site.history(), query)
    total = root.head - root.first + 1
    end = query.offset + query.limit
    return Page(items_=call.site.history(end)[query.offset :], total=total, next=end if end < total else None)


@route("GET", "/v1/diff", READERS, query=Between, gives=Diff)
def diff(call: Call) -> Diff:
    """What changed in the views from one revision to another, by default the newest."""
    query = call.query
    return paged_changes(call.site.diff(query.first, query.second, reveal=query.reveal, grouped=query.grouped), query)


@route("POST", "/v1/revisions/{revision}/revert", OPERATORS, query=Whole, body=Revert, gives=CommitReport)
def revert(call: Call) -> CommitReport:
    """Make a new revision with an old one's intent."""
    return paged_changes(call.site.revert(call.revision_number(), **asdict(call.body)), call.query)


@route("GET", "/v1/export", READERS, query=Export, gives=Json)
def export(call: Call) -> Json:
    """The overrides as a site file, or the results of the translator COMPONENT.NAME by host."""
    return call.site.export(**asdict(call.query))


@contextmanager
def _sent(call: Call) -> Iterator[Json]:
    """Give the site the files of the request for a while, and yield the request's other options."""
    options = asdict(call.body)
    call.workspace.supplied = Supplied(call.body.files.sources)
    with unpacked(options.pop("files")) as call.workspace.files:
        yield options


@route("POST", "/v1/files/sources", ADMINS, body=Check, largest=LARGEST_UPLOAD, gives=Unanswered)
def list_questions(call: Call) -> Unanswered:
    """The env, file and command sources that the sender of these files has yet to ask. Repeat it until none is left."""
    questions = call.workspace.supplied = Questions(call.body.files.sources)
    with unpacked(call.body.files) as call.workspace.files, operation():
        ask_sources(call.workspace, call.body.secrets)
    return Unanswered(questions=questions.open)


@route("POST", "/v1/files/check", ADMINS, body=Check, largest=LARGEST_UPLOAD, gives=CheckedFiles)
def check(call: Call) -> CheckedFiles:
    """Report every fault in a site's files."""
    with _sent(call) as options:
        return CheckedFiles(warnings=call.site.check(**options))


@route("POST", "/v1/files/render", ADMINS, body=Render, largest=LARGEST_UPLOAD, gives=Rendered)
def render(call: Call) -> Rendered:
    """The views that a site's files and the stored layers give. Nothing is stored."""
    with _sent(call) as options:
        return call.site.render(**options)


@route("POST", "/v1/files/commit", ADMINS, query=Whole, body=Commit, largest=LARGEST_UPLOAD, gives=CommitReport)
def commit(call: Call) -> CommitReport:
    """Store a site's files as a revision."""
    with _sent(call) as options:
        return paged_changes(call.site.commit(**options), call.query)


@route("POST", "/v1/store/prune", ADMINS, body=Prune, gives=Pruned)
def prune(call: Call) -> Pruned:
    """Forget all but the newest revisions."""
    return call.site.prune(call.body.keep)
