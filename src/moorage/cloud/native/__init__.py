"""A cloud in its services' own words, for the Ansible modules: the JSON behind records, and keys that have no field."""

import builtins
import copy
from collections.abc import Callable, Iterable
from typing import Any

from moorage.cloud import marks
from moorage.cloud.cloud import Cloud
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.amended import Amended
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Change, Raw, Record
from moorage.cloud.native.federation import IdentityProviders, Mappings, Protocols
from moorage.cloud.native.further import DeployTemplates, RuledServerGroups, ShareTypes
from moorage.cloud.settings.services import Version
from moorage.cloud.storage.swift import HEADERS_KEY

_FURTHER: dict[str, type[Collection[Any]]] = {
    "deploy_templates": DeployTemplates,
    "identity_providers": IdentityProviders,
    "mappings": Mappings,
    "protocols": Protocols,
    "server_groups": RuledServerGroups,
    "share_types": ShareTypes,
}


class Native:
    """From now on the cloud keeps the JSON of each record that it reads, so make one only for a short task."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._transport = cloud._transport
        self._kept: dict[tuple[type, str], Raw] = {}
        cloud._kept_json = self._kept

    def collection(self, name: str) -> Any:
        """One of the library's, or of those that only the modules have."""
        return self._cloud._of(_FURTHER[name]) if name in _FURTHER else getattr(self._cloud, name)

    def record_class(self, collection: Collection[Any]) -> Any:
        return collection._declared.record

    @property
    def is_admin(self) -> bool:
        return "admin" in self._transport.identity().roles

    @property
    def token(self) -> str | None:
        return self._transport.auth_headers().get("X-Auth-Token")

    # Reading.

    def json_of(self, record: Record) -> Raw:
        """What the service last sent for it. Swift's headers count as keys."""
        raw = self._kept.get((type(record), record.id), {})
        return {**raw[HEADERS_KEY], **raw} if HEADERS_KEY in raw else raw

    def own(self, collection: Collection[Any], ref: str) -> Any:
        """The one with that id, or the project's own of that name, or None."""
        with self._transport.bounded():
            return collection._find(ref, own=True)

    def listed(self, collection: Collection[Any], query: Raw) -> builtins.list[Any]:
        """The records that the service gives for a query in its own words."""
        with self._transport.bounded():
            return collection._records(collection._pages({**collection._query({}), **query}))

    def pages(self, collection: Collection[Any], path: str, many: str) -> builtins.list[Raw]:
        """Any list of the collection's service."""
        with self._transport.bounded():
            return collection._pages({}, path, many)

    # Writing.

    def send(
        self, collection: Collection[Any], method: str, path: str, *, version: Version | None = None, **options: Any
    ) -> Reply:
        """Any request to the collection's service, with the agreed microversion, or at most `version`."""
        return collection._send(method, path, version=version, **options)

    def request(self, service: str, method: str, path: str, **options: Any) -> Reply:
        """The same for a service that has no collection."""
        return self._transport.request(service, method, path, **options)

    def path(self, collection: Collection[Any], record: Record) -> str:
        return collection._item(record)

    def amended(
        self,
        collection: Collection[Any],
        inside: Raw,
        beside: Raw | None = None,
        *,
        optional: Iterable[str] = (),
        also: Callable[[str, Any], bool] = lambda method, body: False,
    ) -> Any:
        return Amended(collection, inside, beside, optional=optional, also=also).collection

    def create(self, collection: Collection[Any], body: Raw, *, wait: bool, then: Any = None) -> Any:
        """Make one from the service's own keys alone. As ever, a lost reply makes no duplicate.

        `then` is called with the new record. If it fails, or the resource does, nothing is left.
        """
        api = collection._api
        mark = marks.new(self._cloud.owner)
        known_by = {name: body[name] for name in body.keys() & api.converters.keys() & {"name", "project_id"}}
        # What a create counts against a quota is worked out from the library's fields, and there are none.
        poster = copy.copy(collection)
        vars(poster).update(_size=lambda wanted: None)

        def submit() -> Any:
            reply = collection._send("POST", api.path, json=api.wrap(_marked(collection, body, mark)))
            return collection._by_id(str(collection._unwrap(reply)[api.wire.get("id", "id")]))

        with self._transport.bounded():
            record = poster._post(known_by, mark, submit)
            with collection._undoing(record):
                if then:
                    then(record)
                return collection.wait(record) if wait else record

    def update(self, collection: Collection[Any], record: Record, changes: Raw, *, wait: bool) -> Any:
        """Set some of the service's own keys."""
        api = collection._api
        with self._transport.bounded():
            if api.update == "json-patch" or api.service == "image":
                collection._apply(record, {key: Change(None, value) for key, value in changes.items()})
            else:
                marked = _marked(collection, changes, getattr(record, "mark", ""))
                body = api.wrap({key: marked[key] for key in changes})
                collection._send(api.update, collection._item(record), json=body, repeatable=True)
            return collection.wait(record) if wait else collection.get(record)

    def act(self, collection: Collection[Any], record: Record, action: str, arguments: Any, began: Any) -> None:
        """Ask for an action, at most once. If the reply is lost, `began` tells from the record whether it arrived."""
        with self._transport.bounded():
            collection._action(record, action, arguments, began)

    def watch(self, collection: Collection[Any], record: Record, done: Callable[[Any], bool], goal: str) -> Any:
        """Wait until `done` accepts its record, which is None once it is gone."""
        with self._transport.bounded():
            return collection._watch(record, done, goal)


def _marked(collection: Collection[Any], body: Raw, mark: str) -> Raw:
    place = collection._api.marked_in
    if not (mark and place):
        return body
    if place == "metadata":
        return {**body, "metadata": {**(body.get("metadata") or {}), marks.KEY: mark}}
    if place == "properties":
        return {**body, marks.KEY: mark}
    return {**body, "description": marks.into_description(body.get("description") or "", mark)}
