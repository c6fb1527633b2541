"""The language of links and templates: Jinja's syntax, evaluated strictly and within bounds."""
