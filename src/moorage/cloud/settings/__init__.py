"""A cloud's settings, from its files and the environment."""
