"""The services that only some clouds have."""
