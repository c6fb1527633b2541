"""Code that is sent to the hosts that are rebooted. It needs Python 3.8 and its standard library."""
