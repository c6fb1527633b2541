"""Filters and tests that behave as Ansible's do, for links and for templates in its dialect.

Each is a pure function, and its parameters have the names by which templates pass them. One that can make far more than
it is given charges for that with `spend`. Bad arguments raise `ValueError` or `TypeError`.
"""
