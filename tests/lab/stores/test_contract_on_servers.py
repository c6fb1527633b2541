"""The contract suite, on this folder's `store_url`."""

from tests.store.test_contract import TestDriver, TestLeases, TestPruning, TestRevisions, TestTurns  # noqa: F401
