"""The commands over a site. `main` knows which module has which."""
