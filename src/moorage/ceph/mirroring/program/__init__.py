"""The program that reads and changes mirroring on a host. It needs Ceph's bindings, so the system's Python runs it.

Its modules and its request, with every key, come on standard input. Ceph's own commands for peers take a token as an
argument, which the managers write to the audit log.
"""
