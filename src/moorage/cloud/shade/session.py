"""Who is logged in, and where."""

import pprint
from collections.abc import Mapping
from typing import Any, Self

from moorage.cloud import Cloud, configured, connect
from moorage.cloud.core.records import plain
from moorage.cloud.errors import NotOffered
from moorage.cloud.settings import keywords, services
from moorage.cloud.shade.layer import Layer, given
from moorage.cloud.shade.results import Munch, munched


class CloudConfig:
    """The part of os-client-config's class that scripts read. Secrets are masked."""

    def __init__(self, cloud: Cloud) -> None:
        self.name = cloud.name
        self.region = cloud.region
        self.config = {each.key: plain(each.value) for each in cloud.settings()}

    def get_api_version(self, service_type: str) -> str:
        return services.describe(services.official(service_type)).root.removeprefix("/v").partition("/")[0]


class Session(Layer):
    def __init__(
        self,
        cloud: Cloud | str | None = None,
        *,
        cloud_config: Any = None,
        app_name: str | None = None,
        app_version: str | None = None,
        strict: bool = False,
        use_direct_get: bool = False,
        **settings: Any,
    ) -> None:
        """`cloud` is a cloud's name, or the library's own object. `cloud_config` is os-client-config's."""
        if cloud_config is not None:
            cloud = cloud_config.name if cloud_config.name in configured() else None
            settings = keywords.taken(cloud_config.config) | settings
        self.cloud = cloud if isinstance(cloud, Cloud) else connect(cloud, **given(**settings))
        self.cloud_config = cloud_config or CloudConfig(self.cloud)
        self.name = self.cloud_config.name
        self.region_name = self.cloud.region
        if app_name:
            self.cloud._transport.introduce("/".join(filter(None, (app_name, app_version))))

    def connect_as(self, **auth: Any) -> Self:
        """Another connection to this cloud, with these keys of `auth` in place of their like."""
        return type(self)(self.cloud._logged_in_with(given(**auth)))

    def connect_as_project(self, project: Any) -> Self:
        if isinstance(project, Mapping):
            return self.connect_as(project_id=project["id"])
        return self.connect_as(project_name=project)

    def get_name(self) -> str:
        return self.name

    def get_region(self) -> str:
        return self.region_name

    @property
    def current_user_id(self) -> str:
        return self.cloud._transport.identity().user_id

    @property
    def current_project_id(self) -> str:
        return self.cloud.project_id

    @property
    def current_project(self) -> Munch:
        return Munch(self.current_location.project)

    @property
    def keystone_session(self) -> Any:
        return self.cloud._transport.session

    @property
    def auth_token(self) -> str | None:
        return self.cloud._transport.auth_headers().get("X-Auth-Token")

    @property
    def service_catalog(self) -> Any:
        return munched(self.cloud._transport.catalog())

    def has_service(self, service_key: str) -> bool:
        return self.cloud.offers(service_key)

    def get_session_endpoint(self, service_key: str) -> str | None:
        try:
            return self.cloud._transport.endpoint(services.official(service_key)).url
        except NotOffered:
            return None

    def endpoint_for(self, service_type: str, interface: str = "public") -> str | None:
        listed = (
            each for service in self.service_catalog if service.type == service_type for each in service.endpoints
        )
        regional = (each for each in listed if self.region_name in ("", each.get("region")))
        return next((each.url for each in regional if each.interface == interface), None)

    def pformat(self, resource: Any) -> str:
        return pprint.pformat(plain(resource))

    def pprint(self, resource: Any) -> None:
        print(self.pformat(resource))
