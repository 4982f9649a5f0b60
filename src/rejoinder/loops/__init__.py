"""Find where a model repeats itself, and rewrite that turn."""
