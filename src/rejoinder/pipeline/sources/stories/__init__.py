"""Story dumps: tidy, prune, limit, clean and rate."""
