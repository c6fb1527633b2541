"""Nova's resources."""
