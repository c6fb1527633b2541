"""A cloud's settings, from its files and the environment, and the services that they can name."""
