"""The loop: look, plan, apply what is safe, and again until nothing is left."""
