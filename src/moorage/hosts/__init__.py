"""Running functions on hosts: this machine, or others through the system's `ssh`."""
