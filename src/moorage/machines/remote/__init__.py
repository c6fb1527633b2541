"""Code that is sent to new servers. It needs Python 3.8 and its standard library."""
