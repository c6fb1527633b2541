"""What runs on hosts for tasks. It needs only the standard library of Python 3.8."""
