"""One site, with all that the command line offers."""

from moorage.site.facade import Site

__all__ = ["Site"]
