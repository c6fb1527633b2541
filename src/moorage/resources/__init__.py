"""The kind that keeps the resources of clouds as a site declares them."""
