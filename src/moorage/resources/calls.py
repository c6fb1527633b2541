"""What is asked of clouds, and done in them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from moorage.base.errors import InputError
from moorage.cloud import Forbidden, NotFound, NotOffered
from moorage.cloud.declared import changing
from moorage.cloud.declared.comparing import Comparison
from moorage.cloud.declared.data import Unwanted, Wish
from moorage.cloud.declared.shapes import shape_of
from moorage.hosts.calls import Here
from moorage.resources.clouds import Login, connection, outdate_tokens
from moorage.resources.state import Seen

_IN_A_TOKEN = ("services", "endpoints", "grants")


def look(here: Here, login: Login, wishes: dict[str, Wish], unwanted: dict[str, Unwanted]) -> Seen:
    try:
        cloud = connection(here, login)
        project = cloud.project_id
    except InputError as error:
        if login.account.project:
            raise
        return Seen(unknown=str(error))
    wishes = {address: _with_paths(here, wish) for address, wish in wishes.items()}
    comparison = Comparison(cloud, wishes, here.memory.setdefault("resources' digests", {}))
    findings = comparison.findings()
    remains = {address: comparison.remains(each) for address, each in unwanted.items()}
    room: dict[str, int] = {}
    for service in sorted({quota.partition(".")[0] for it in findings.values() for quota in it.needs}):
        # Where quotas cannot be read, the cloud's refusal will tell.
        with suppress(Forbidden, NotFound, NotOffered):
            room |= {it.name: max(it.limit - it.used, 0) for it in cloud.quotas.list(service=service) if it.limit >= 0}
    return Seen(project, cloud.region or "", findings, remains, room)


def greet(here: Here, login: Login) -> str:
    return f"project {connection(here, login).project_id}"


def create(here: Here, login: Login, wish: Wish) -> bool:
    with _changing(here, wish.collection):
        return changing.create(connection(here, login), _with_paths(here, wish))


def update(here: Here, login: Login, wish: Wish, may_destroy: bool) -> bool:
    with _changing(here, wish.collection):
        return changing.update(connection(here, login), _with_paths(here, wish), may_destroy=may_destroy)


def delete(here: Here, login: Login, collection: str, identifier: str) -> bool:
    with _changing(here, collection):
        return changing.delete(connection(here, login), collection, identifier)


def take_over(here: Here, identifier: str) -> bool:
    """Do nothing: once the step has run, the ledger notes the resource as ours."""
    return True


@contextmanager
def _changing(here: Here, collection: str) -> Iterator[None]:
    try:
        yield
    finally:
        if collection in _IN_A_TOKEN:
            outdate_tokens(here)


def _with_paths(here: Here, wish: Wish) -> Wish:
    files = (field for field in shape_of(wish.collection).files if isinstance(wish.fields.get(field), str))
    return replace(wish, fields=wish.fields | {field: str(here.base / wish.fields[field]) for field in files})
