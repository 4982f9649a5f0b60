"""Read a recipe, build its steps and check their wiring."""
