"""Code that is sent to a cluster's hosts. It needs Python 3.8 and its standard library."""
