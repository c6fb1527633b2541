"""Keystone's identity providers, their protocols, and mappings. Each has the id that its maker chose, and no name."""

import copy
import dataclasses
from typing import Any, Self

from moorage.cloud.core.collection import Collection, without
from moorage.cloud.core.records import R, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi, segment

_PROVIDERS = "/OS-FEDERATION/identity_providers"


class IdentityProvider(Record, frozen=True, kw_only=True):
    description: str = ""
    domain_id: str = ""
    enabled: bool = False
    remote_ids: tuple[str, ...] = ()


class FederationMapping(Record, frozen=True, kw_only=True):
    rules: tuple[Any, ...] = ()


class Protocol(Record, frozen=True, kw_only=True):
    mapping_id: str = ""


def _federation(record: Any, one: str, path: str, fixed: str = "", **rest: Any) -> ResourceApi[Any]:
    return ResourceApi(
        record, one.replace("_", " "), "identity", path, one, f"{one}s",
        wire={"name": "id"}, fixed=f"name {fixed}", queries="", found_by_name=True, update="PATCH", **rest,
    )  # fmt: skip


class _Chosen(Collection[R]):
    def _submit(self, wanted: Fields, mark: str) -> R:
        body = self._api.wrap(self._body(without(wanted, "name"), mark))
        reply = self._send("PUT", self._api.item(wanted["name"]), json=body, repeatable=False)
        return self._records([self._unwrap(reply)])[0]


class IdentityProviders(_Chosen[IdentityProvider]):
    _declared = _federation(
        IdentityProvider,
        "identity_provider",
        _PROVIDERS,
        "domain_id",
        refs={"domain": "domains"},
        editable="description enabled remote_ids",
    )


class Mappings(_Chosen[FederationMapping]):
    _declared = _federation(
        FederationMapping,
        "mapping",
        "/OS-FEDERATION/mappings",
        # Unlike other lists, this one's order matters.
        canonical={"rules": tuple},
        editable="rules",
        required="name rules",
    )


class Protocols(_Chosen[Protocol]):
    """Keystone keeps them below their provider, so use `of`."""

    _declared = _federation(Protocol, "protocol", "", editable="mapping_id", required="name mapping_id")

    def of(self, provider: IdentityProvider) -> Self:
        below = copy.copy(self)
        below._declared = dataclasses.replace(self._declared, path=f"{_PROVIDERS}/{segment(provider.id)}/protocols")
        return below
