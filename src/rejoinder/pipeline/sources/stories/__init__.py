"""Story dumps: prune, limit, clean and rate."""
