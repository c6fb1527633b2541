"""Collections that only the Ansible modules have."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from moorage.cloud.compute.server_groups import ServerGroups
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Record, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi

_WITH_RULES = (2, 64)


class ShareType(Record, frozen=True, kw_only=True):
    description: str = ""
    public: bool = True
    extra_specs: Mapping[str, str] = empty()


class DeployTemplate(Record, frozen=True, kw_only=True):
    steps: tuple[Any, ...] = ()
    extra: Mapping[str, Any] = empty()


class ShareTypes(Collection[ShareType]):
    _declared = ResourceApi(
        ShareType, "share type", "shared-file-system", "/types", "share_type", "share_types",
        wire={"public": "share_type_access:is_public"},
        maps={"extra_specs": "extra_specs"},
        editable="name description public extra_specs",
        queries="",
    )  # fmt: skip

    def _query(self, wanted: Fields) -> Raw:
        return {"is_public": "all"}


class DeployTemplates(Collection[DeployTemplate]):
    _declared = ResourceApi(
        DeployTemplate, "deploy template", "baremetal", "/deploy_templates", "", "deploy_templates",
        wire={"id": "uuid"},
        editable="name steps extra",
        required="name steps",
        found_by_name=True,
        queries="",
        update="json-patch",
    )  # fmt: skip

    def _query(self, wanted: Fields) -> Raw:
        return {"detail": "true"}


class RuledServerGroups(ServerGroups):
    """Server groups in the form that has `rules`, where nova knows it."""

    _declared = dataclasses.replace(
        ServerGroups._declared,
        version=_WITH_RULES,
        derived={"policy": lambda raw: raw.get("policy") or raw["policies"][0]},
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        if self._transport.version("compute") < _WITH_RULES:
            return super()._body(wanted, mark)
        return {"name": wanted["name"], "policy": wanted["policy"]}
