"""`dialect: ansible`: templates that give the bytes that ansible-core gives.

`reading` stores a template with all that it includes. `inventory` says what its variables mean on each host.
`rendering` has Jinja itself render it, in `worker`, which runs in a process whose time and memory are limited.
"""
