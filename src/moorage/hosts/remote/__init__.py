"""Code that is sent to hosts. It needs Python 3.8 and its standard library, and imports only other `remote` modules."""
