"""The OpenStack lab behind `lab/cloud`. It needs only the standard library, so it runs before `make setup`."""
