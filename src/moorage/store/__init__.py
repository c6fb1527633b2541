"""Revisions, the ledger and observations, written once above the drivers."""
