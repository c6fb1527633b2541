"""shade's names for this library's errors."""

from moorage.base.errors import MoorageError
from moorage.cloud import errors

OpenStackCloudException = MoorageError
OpenStackCloudHTTPError = errors.CloudError
OpenStackCloudBadRequest = errors.Rejected
OpenStackCloudURINotFound = errors.NotFound
OpenStackCloudResourceNotFound = errors.NotFound
OpenStackCloudCreateException = errors.Failed
OpenStackCloudTimeout = errors.TimedOut
OpenStackCloudUnavailableExtension = errors.NotOffered
OpenStackCloudUnavailableFeature = errors.NotOffered
