"""Story ratings from a model, and how far they agree with people."""
