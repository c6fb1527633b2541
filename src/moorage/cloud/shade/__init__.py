"""shade's flat names and dict-like results, for a program that is moving over from shade or openstacksdk."""

import logging

from moorage.cloud.shade import exc, inventory, meta
from moorage.cloud.shade.exc import (
    OpenStackCloudBadRequest,
    OpenStackCloudCreateException,
    OpenStackCloudException,
    OpenStackCloudHTTPError,
    OpenStackCloudResourceNotFound,
    OpenStackCloudTimeout,
    OpenStackCloudUnavailableExtension,
    OpenStackCloudUnavailableFeature,
    OpenStackCloudURINotFound,
)
from moorage.cloud.shade.openstackcloud import OpenStackCloud, openstack_cloud, openstack_clouds

__all__ = [
    "OpenStackCloud",
    "OpenStackCloudBadRequest",
    "OpenStackCloudCreateException",
    "OpenStackCloudException",
    "OpenStackCloudHTTPError",
    "OpenStackCloudResourceNotFound",
    "OpenStackCloudTimeout",
    "OpenStackCloudURINotFound",
    "OpenStackCloudUnavailableExtension",
    "OpenStackCloudUnavailableFeature",
    "OperatorCloud",
    "exc",
    "inventory",
    "meta",
    "openstack_cloud",
    "openstack_clouds",
    "operator_cloud",
    "simple_logging",
]

OperatorCloud = OpenStackCloud
operator_cloud = openstack_cloud


def simple_logging(debug: bool = False, http_debug: bool = False) -> None:
    """Log to standard error. With either flag, each request is a line, without its headers or body."""
    log = logging.getLogger("moorage.cloud")
    log.setLevel(logging.DEBUG if debug or http_debug else logging.INFO)
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
