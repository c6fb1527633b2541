"""A site from afar: `Site`'s twin, over a server's API."""

from moorage.client.site import RemoteSite
from moorage.client.transport import Unreachable

__all__ = ["RemoteSite", "Unreachable"]
